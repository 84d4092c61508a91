"""What should be deployed?"""

from collections.abc import Iterator

from rfc.judging.audit_answer import Answer, AuditOutcome, Deploy, Doubt, Leakage, Remedy
from rfc.judging.verdicts import Verdict
from rfc.report.blocks import Block, Section, Table
from rfc.report.narrator.audit import names
from rfc.report.wording import count, people, sentence

_LEAKS = {Verdict.LEAKS: "yes", Verdict.NO_LEAKAGE: "none found", Verdict.INCONCLUSIVE: "not settled", None: "untested"}


def section(answer: Answer) -> Section:
    return Section("What should be deployed?", list(_blocks(answer)))


def facts(answer: Answer) -> Iterator[tuple[str, str]]:
    costs = [
        f"{each.extra_cost_over_kmeans:+z.1%} for {each.clusterer}"
        for each in answer.deploy.choices
        if each.extra_cost_over_kmeans is not None
    ]
    if costs:
        text = "The k-means cost: the summed squared distances from the clusters' means. Against plain k-means, it is"
        yield "Spread", f"{text} {' and '.join(costs)}."


def advice(answer: Answer) -> str:
    """The next step, in a sentence or two."""
    deploy = answer.deploy
    if deploy.action is None and not _counts_people(answer):
        return "To be offered a remedy, audit a table with each person's group, and without weights."
    if deploy.action is None:
        return "No clustering of these groups can give this guarantee. Merge the smallest groups, or ask for less."
    if deploy.action == "keep":
        return "Deploy it, and audit it again when the data changes."
    if deploy.action == "repair" and deploy.moved == 0:
        return "Audit the method that made these clusters, with --clusterer. If it saw no group, say --group-blind."
    if deploy.action == "repair":
        return f"Move {_moved(deploy)} to another cluster. Then {_holds(deploy)}."
    what = f"{deploy.clusterer} with {deploy.k} clusters" if deploy.obstacle else deploy.clusterer
    lead = "Use"
    if answer.outcome == AuditOutcome.NOT_BROKEN:
        lead = "You may keep it. For a guarantee, use"
    elif answer.doubt == Doubt.NO_REFIT:
        lead = "Audit the method that made them, with --clusterer. Or use"
    if deploy.needs_group:
        return f"{lead} {what} instead: {_holds(deploy)}."
    return f"{lead} {what} instead: {_holds(deploy)}, and places people without their {names.column(answer)}."


def _counts_people(answer: Answer) -> bool:
    return not (answer.fairness.weighted or answer.fairness.probable)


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
        case None if not _counts_people(answer):
            yield "Nothing was fitted, because no remedy can honour weights or probable groups."
        case None:
            yield "--merge-small N merges the groups of under N people. A lower --floor or --must-survive asks less."
        case "keep" if answer.group_use and answer.group_use.is_blind:
            yield f"Nothing else: these clusters already survive any {liars}."
        case "keep":
            yield f"Nothing else: {names.name(deploy.clusterer)} already survives any {liars}."
        case "repair":
            yield (
                f"The same clusters, with {_moved(deploy)} moved. They then stay fair with any {liars}. The table has "
                "no features, so no method that could place new people was fitted."
            )
        case "replace":
            yield " ".join(_replacement(answer))
            yield _side_by_side(answer)
    if deploy.leaves_noise:
        yield "People who are noise, in no segment, stay so. The guarantee and its balance are about the others."
    if deploy.command:
        yield names.command("", deploy.command)
    if deploy.alternative and deploy.alternative.command:
        yield names.command(_alternative(answer, deploy.alternative), deploy.alternative.command)


def _replacement(answer: Answer) -> Iterator[str]:
    deploy, what = answer.deploy, names.column(answer)
    start = ", starting from the present ones" if deploy.keeps_segments else ""
    yield (
        f"{deploy.clusterer} with {deploy.k} clusters{start}. It is proven to keep these people's clusters fair with "
        f"any {count(deploy.liars or 0, 'liar')}, whatever they report, even when it is fitted again."
    )
    if deploy.needs_group:
        yield f"It places people by the {what} that they report, so its clusters may give that away."
        if deploy.leakage:  # an audit that measured its remedy also sought a blind one
            yield "No rule was found that does without."
        return
    yield f"It is fitted with their {what}, and places them by the other columns alone, which may stand in for it."
    if deploy.future_balance is not None and deploy.future_balance < answer.floor:
        more = f": that would take about {deploy.rows_needed:,} rows" if deploy.rows_needed else ""
        yield f"It is not shown to be fair for new people{more}. Watch them with rfc monitor."


def _alternative(answer: Answer, other: Remedy) -> str:
    deploy, what = answer.deploy, names.column(answer)
    gains = []
    if other.moved is not None and deploy.moved is not None and other.moved < deploy.moved:
        gains.append("moves fewer people")
    if other.extra_cost is not None and deploy.extra_cost is not None and other.extra_cost < deploy.extra_cost:
        gains.append("has tighter clusters")
    text = f"If you may place people by their {what}, {other.clusterer} has the same guarantee"
    if gains:
        text += f", and is cheaper: it {' and '.join(gains)}"
    if other.leakage and other.leakage.verdict == Verdict.LEAKS:
        return f"{text}. But it gives away some people's {what}."
    return f"{text}. But it may give away the {what} of those whom it moves."


def _side_by_side(answer: Answer) -> Table:
    """A row is left out if it has a figure for no remedy."""
    choices, liars = answer.deploy.choices, answer.liars
    now = {
        "balance": names.balance(answer.fairness.balance, rough=answer.fairness.worst is None),
        "liars that it is proven to survive": f"{liars.guaranteed:,}" if liars.guaranteed else "none",
        **_guesses(answer, answer.leakage),
    }
    if liars.harm:
        low, high = sorted([liars.harm.share, liars.harm.overall_share])
        now[_attacked(answer)] = f"{low / high:.3f}"
    columns = [_figures(answer, each) for each in choices]
    rows = [
        [label, now.get(label, "-"), *(column.get(label, "-") for column in columns)]
        for label in dict.fromkeys(label for column in columns for label in column)
    ]
    return Table.of_text(["", "now", *(str(each.clusterer) for each in choices)], rows, name="remedies")


def _figures(answer: Answer, remedy: Remedy) -> dict[str, str]:
    balances = {
        "balance": remedy.balance,
        _attacked(answer): remedy.attacked_balance,
        "balance of new people, at least (95% sure)": remedy.future_balance,
    }
    figures = {
        label: names.balance(value, answer.aggregate_only) for label, value in balances.items() if value is not None
    }
    figures["liars that it is proven to survive"] = f"{remedy.liars or 0:,}"
    if remedy.leakage:
        figures |= _guesses(answer, remedy.leakage)
    if remedy.moved is not None:
        figures["people who change cluster"] = f"{remedy.moved:,} ({remedy.moved / answer.data.rows:.1%})"
    if remedy.extra_cost is not None:
        figures["spread of the clusters, against now"] = f"{remedy.extra_cost:+z.1%}"
    return figures


def _attacked(answer: Answer) -> str:
    return f"balance with those {count(answer.liars.count or 0, 'liar')}"


def _guesses(answer: Answer, leakage: Leakage) -> dict[str, str]:
    figures = {f"gives away people's {names.column(answer)}": _LEAKS[leakage.verdict]}
    if leakage.gain is not None:
        figures["gain in guessing it, in points"] = f"{100 * leakage.gain:+z.1f}"
    if leakage.moved_accuracy is not None and leakage.moved_accuracy_without is not None:
        gain = leakage.moved_accuracy - leakage.moved_accuracy_without
        figures["the same, outside their nearest cluster"] = f"{100 * gain:+z.1f}"
    return figures
