"""What should be deployed?"""

from collections.abc import Iterator

from rfc.judging.audit_answer import Answer, AuditOutcome, Deploy, Doubt
from rfc.report.blocks import Block, Code, Section
from rfc.report.narrator.audit import names
from rfc.report.wording import count, people, sentence


def section(answer: Answer) -> Section:
    return Section("What should be deployed?", list(_blocks(answer)))


def facts(answer: Answer) -> Iterator[tuple[str, str]]:
    deploy = answer.deploy
    if deploy.action == "replace" and deploy.balance is not None:
        text = (
            f"Its balance is {names.balance(deploy.balance, answer.aggregate_only)}. Looser and tighter refer to the "
            "k-means cost: the summed squared distances from the clusters' means."
        )
        if deploy.extra_cost_over_kmeans is not None:
            text += f" Against plain k-means, it changes by {deploy.extra_cost_over_kmeans:+z.1%}."
        yield "The replacement", text


def advice(answer: Answer) -> str:
    """The next step, in a sentence or two."""
    deploy = answer.deploy
    if deploy.action is None:
        return "No clustering of these groups can give this guarantee. Merge the smallest groups, or ask for less."
    if deploy.action == "keep":
        return "Deploy it, and audit it again when the data changes."
    if deploy.action == "repair" and deploy.moved == 0:
        return "Audit the method that made these clusters, with --clusterer."
    if deploy.action == "repair":
        return f"Move {_moved(deploy)} to another cluster. Then {_holds(deploy)}."
    what = f"{deploy.clusterer} with {deploy.k} clusters" if deploy.obstacle else deploy.clusterer
    lead = "Use"
    if answer.outcome == AuditOutcome.NOT_BROKEN:
        lead = "You may keep it. For a guarantee, use"
    elif answer.doubt == Doubt.NO_REFIT:
        lead = "Audit the method that made them, with --clusterer. Or use"
    return f"{lead} {what} instead: {_holds(deploy)}."


def _holds(deploy: Deploy) -> str:
    if not deploy.liars:
        return "it is fair as long as nobody lies"
    return f"it stays fair even if {people(deploy.liars)} {'lies' if deploy.liars == 1 else 'lie'}"


def _moved(deploy: Deploy) -> str:
    return "some people" if deploy.moved is None else people(deploy.moved)


def _blocks(answer: Answer) -> Iterator[Block]:
    deploy = answer.deploy
    liars = count(deploy.liars or 0, "liar")
    if deploy.obstacle:
        yield sentence(deploy.obstacle)
    match deploy.action:
        case None:
            yield "--merge-small N merges the groups of under N people. A lower --floor or --must-survive asks less."
        case "keep":
            yield f"Nothing else: {names.name(deploy.clusterer)} already survives any {liars}."
        case "repair":
            yield (
                f"The same clusters, with {_moved(deploy)} moved. They then stay fair with any {liars}. The table has "
                "no features, so no method that could place new people was fitted."
            )
        case "replace":
            yield (
                f"{deploy.clusterer} with {deploy.k} clusters. It is proven to stay fair with any {liars}, whatever "
                "they report, even when the clusters are made again. It places people by the "
                f"{names.column(answer)} that they report, so its clusters may give that away."
            )
            yield _cost(answer)
    if deploy.command:
        yield Code("", deploy.command)


def _cost(answer: Answer) -> str:
    deploy = answer.deploy
    moved = _moved(deploy)
    if deploy.moved is not None:
        moved += f" ({deploy.moved / answer.data.rows:.1%})"
    text = f"The cost: {moved} would change cluster."
    if deploy.extra_cost is not None:
        change = "looser" if deploy.extra_cost >= 0 else "tighter"
        text += f" Its clusters are {abs(deploy.extra_cost):.1%} {change} than now."
    return text
