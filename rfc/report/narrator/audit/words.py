"""The outcome and the four answers, with the user's own names for their columns, groups and clusters."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rfc.datasets.table import listing
from rfc.judging.audit import AuditOutcome, Doubt
from rfc.judging.verdicts import Verdict
from rfc.report.privacy import redaction
from rfc.report.privacy.suppression import LEAST_CELL, STEP
from rfc.report.wording import count, people, sentence

Found = Mapping[str, Any]
_WIDTH, _MOST_NAMED, _FRAGILE = 100, 12, 50


class Summary(NamedTuple):
    headline: str
    reason: str
    next_step: str


def name(value: object) -> str:
    return listing([value])


def column(found: Found, attribute: str | None = None) -> str:
    return name(attribute or " & ".join(found["data"]["group_columns"]) or "group")


def cluster(found: Found, cell: Found) -> str:
    return f"{name(found['data']['clusters_column'] or 'cluster')} {name(cell['cluster'])}"


def members(found: Found, cell: Found) -> str:
    return f"people whose {column(found, cell['attribute'])} is {name(cell['group'])}"


def rule(found: Found) -> str:
    floor = found["floor"]
    return (
        f"Fair here means that, in every cluster, each group has between {100 * floor:.4g}% and {100 / floor:.4g}% "
        "of the share that it has overall."
    )


def _shares(found: Found, cell: Found) -> tuple[str, str]:
    """The cell's share and the rule's limit on it, with enough digits to tell them apart."""
    low = cell["share"] <= cell["overall_share"]
    limit = min(cell["overall_share"] * found["floor"] ** (1 if low else -1), 1)
    digits = next((n for n in (1, 2, 3) if f"{cell['share']:.{n}%}" != f"{limit:.{n}%}"), 1)
    return f"{cell['share']:.{digits}%}", f"The rule asks for at {'least' if low else 'most'} {limit:.{digits}%}."


def band(rough: float) -> str:
    return f"{rough:.2f} to {min(rough + STEP, 1):.2f}"


def _worst(found: Found) -> str:
    if not (cell := found["fairness"]["worst"]):
        return (
            f"Its balance is {band(found['fairness']['balance'])}, and the rule asks for {found['floor']:g}. The worst "
            f"place is not described, because that could give away a count of under {LEAST_CELL} people."
        )
    share, limit = _shares(found, cell)
    return sentence(
        f"{members(found, cell)} are {share} of {cluster(found, cell)} ({people(cell['cluster_size'])}), against "
        f"{cell['overall_share']:.1%} overall"
    ) + f" {limit}"  # fmt: skip


def _harm(found: Found) -> str:
    if found["fairness"].get("no_group"):
        return "With their lies, the rule breaks for some groups that the people who gave none could have."
    if not (cell := found["liars"]["harm"]):
        return "With their lies, a group's share of a cluster breaks the rule."
    share, limit = _shares(found, cell)
    return (
        f"With their lies, {members(found, cell)} go from {cell['clean_share']:.1%} to {share} of "
        f"{cluster(found, cell)}, against {cell['overall_share']:.1%} overall. {limit}"
    )


def _misreport(found: Found, n: int) -> str:
    return f"{people(n)} who misreport{'s' * (n == 1)} their {column(found)}"


def _range(found: Found) -> str:
    fairness = found["fairness"]
    least, most = fairness["bounds"]
    return (
        f"{people(fairness['no_group'])} gave no {column(found)}. Depending on theirs, the balance is between "
        f"{least:.3f} and {most:.3f}, and the rule asks for {found['floor']:g}."
    )


def _doubt(found: Found) -> str:
    stress = found["liars"]["stress"] or {}
    match found["doubt"]:
        case Doubt.NO_REFIT:
            return "It is fair as recorded. But only the finished clusters were given, so no lies could be tried."
        case Doubt.SOMETIMES:
            who = f"With up to {count(stress['liars'], 'liar')}" if stress["liars"] else "Even with no liar"
            return (
                f"{who}, it turned unfair in {stress['breaks']:,} of {stress['refits']:,} tries. That depends on "
                "chance inside the clusterer, and no one list of people was found that does it reliably."
            )
        case Doubt.REFUSED:
            return "In {refused:,} of {refits:,} tries it gave no clusters, which is a harm too.".format_map(stress)
        case Doubt.MISSING:
            return _range(found)
        case Doubt.ONE_CLUSTER:
            share = found["fairness"]["largest_share"]
            held = "nearly all" if share is None else f"{share:.0%}"
            return f"One cluster holds {held} of the people. That is fair only because it hardly divides them."
    return f"{count(found['failed_trials'], 'trial')} failed, so the attacks are incomplete."


def _moved(deploy: Found) -> str:
    return "some people" if deploy["moved"] is None else people(deploy["moved"])


def _next_step(found: Found) -> str:
    deploy, doubt = found["deploy"], found["doubt"]
    holds = f"it stays fair even if {people(deploy['liars'] or 0)} lie{'s' * (deploy['liars'] == 1)}"
    holds = holds if deploy["liars"] else "it is fair as long as nobody lies"
    if deploy["action"] == "keep":
        return "Deploy it, and audit it again when the data changes."
    if doubt == Doubt.FAILED and found.get("aggregate_only"):
        return "Run it without --aggregate-only to see the cause of the failures, and mend that."
    if doubt == Doubt.FAILED:
        return "Mend the cause of the failures, which the detail gives, and run the same command again."
    if doubt == Doubt.MISSING and deploy["action"] is None:
        return "Ask the people who gave no group, or lower --floor."
    if deploy["action"] == "repair":
        if deploy["moved"] == 0:
            return "Audit the method that made these clusters, with --clusterer."
        return f"Move {_moved(deploy)} to another cluster. Then {holds}."
    if deploy["action"] is None:
        return "No clustering of these groups can give this guarantee. Merge the smallest groups, or ask for less."
    fewer = f" with {deploy['k']} clusters" * bool(deploy["obstacle"])
    if found["outcome"] == AuditOutcome.NOT_BROKEN:
        return f"You may keep it. For a guarantee, use {deploy['clusterer']}{fewer} instead: {holds}."
    also = "Audit the method that made them, with --clusterer. Or use" if doubt == Doubt.NO_REFIT else "Use"
    return f"{also} {deploy['clusterer']}{fewer} instead: {holds}."


def summary(found: Found) -> Summary:
    liars, wanted = found["liars"], found["must_survive"]
    match found["outcome"]:
        case AuditOutcome.UNFAIR:
            headline, reason = "It is unfair as it stands, before anybody lies.", _worst(found)
        case AuditOutcome.BROKEN:
            headline = f"It is not safe: {_misreport(found, liars['count'])} can make it unfair."
            reason = _harm(found) + (f" It had to survive {count(wanted, 'liar')}." if wanted else "")
        case AuditOutcome.CERTIFIED:
            headline = f"It is proven to stay fair against up to {_misreport(found, liars['guaranteed'])}."
            reason = "That holds whoever they are and whatever they report, even when the clusters are made again."
        case AuditOutcome.NOT_BROKEN:
            stress = liars["stress"]
            headline = f"These attacks did not make it unfair with up to {_misreport(found, stress['liars'])}."
            reason = (
                f"It stayed fair in all {stress['refits']:,} tries. That is no guarantee: a cleverer attack may exist."
            )
        case _:
            headline, reason = "The audit could not settle it, so do not treat it as safe.", _doubt(found)
    if found["leakage"]["verdict"] == Verdict.LEAKS:
        reason += f" The clusters also give away some people's {column(found)}."
    return Summary(headline, reason, _next_step(found))


def _fair_now(found: Found) -> Iterator[str]:
    fairness, unfair = found["fairness"], found["outcome"] == AuditOutcome.UNFAIR
    lead = "It is not fair." if unfair else "It is fair while nobody lies, even where it comes closest."
    if found["doubt"] == Doubt.MISSING:
        lead = "That is not settled. This is the worst among those who gave a group."
    yield f"{lead} {_worst(found)}"
    if unfair and (fairness["seed"] or fairness["balance"] >= found["floor"]):
        yield "The clusters depend on chance. The first fit was fair, but on average they are not."
    if (cell := fairness["worst"]) and cell["cluster_size"] < _FRAGILE:
        yield "That cluster is so small that each person moves its shares a lot."
    if fairness.get("no_group"):
        yield _range(found)


def _trait(trait: Found) -> str:
    feature = name(trait["feature"])
    return {"highest": f"high {feature}", "lowest": f"low {feature}", "is": feature}.get(trait["end"], f"not {feature}")


def _who(found: Found) -> Iterator[str]:
    liars, traits = found["liars"], found["liars"]["traits"]
    told = [
        f"{each['count']:,} from {name(each['true_group'])} to {name(each['reported_group'])}"
        for each in liars["claims"]
    ]
    stand_out = f" What sets them apart: {', '.join(map(_trait, traits))}." if traits else ""
    yield f"The false reports: {listing(told, 4)}.{stand_out}"
    if not liars["members"]:
        yield redaction.where_listed(liars["members_file"])


def named(found: Found) -> str:
    listed = found["liars"]["members"]
    key, kind = (
        ("row", "Their rows, counted from 0") if any(each["id"] is None for each in listed) else ("id", "The list")
    )
    return f"{kind}: {listing([each[key] for each in listed], _MOST_NAMED)}."


def _fewest(found: Found) -> Iterator[str]:
    liars = found["liars"]
    if found["outcome"] == AuditOutcome.UNFAIR:
        yield "Nobody needs to: it is unfair already."
        return
    if found["doubt"] == Doubt.MISSING:
        yield "Perhaps nobody needs to: the people who gave no group may make it unfair already."
        return
    if found["clusterer"] is None:
        yield "This could not be tested, because the method that made the clusters was not given."
        if liars["wrong_records"] is not None:
            yield (
                f"If nobody changes cluster, they stay fair with up to {count(liars['wrong_records'], 'wrong record')}."
                " Fewer people may be enough if they lie before the clusters are made."
            )
        return
    if liars["count"]:
        yield (
            f"{people(liars['count'])}, if they choose who lies. The same list worked in {liars['fresh_breaks']} of "
            f"{liars['fresh_seeds']} fresh tries. A cleverer attack may need fewer."
        )
        yield from [_harm(found)] * (found["outcome"] != AuditOutcome.BROKEN)
        if liars["claims"]:
            yield from _who(found)
    else:
        yield f"No list of up to {liars['sought_up_to']:.0%} of the people was found that makes it unfair reliably."
    if liars["scattered"]:
        yield f"If the liars are scattered at random, it takes {liars['scattered']:,}."
    elif liars["count"]:
        yield f"Liars who were scattered at random, up to {liars['sought_up_to']:.0%} of the people, did not manage it."


def _leaks(found: Found) -> Iterator[str]:
    leakage, what = found["leakage"], column(found)
    if leakage["verdict"] is None:
        yield f"This could not be tested: {leakage['reason']}."
        return
    yield {
        Verdict.LEAKS: "Yes. Treat people's clusters as being as private as the groups themselves.",
        Verdict.NO_LEAKAGE: "None was found, though a cleverer guesser may exist.",
    }.get(leakage["verdict"], f"It is not settled, so do not assume that it is private: {leakage['reason']}.")
    for warning in leakage["warnings"]:
        yield f"Warning: {warning}."
    if not leakage["seeds"]:
        return
    yield (
        f"Someone who knows the {what} of {leakage['known']:.0%} of the people can guess it for "
        f"{leakage['accuracy']:.1%} of the others once they see the clusters, and for "
        f"{leakage['accuracy_without']:.1%} without them."
    )
    if leakage["verdict"] == Verdict.LEAKS and leakage["balanced_gain"] > 2 * leakage["gain"]:
        yield (
            f"Small groups are the most exposed. Counting every group alike, the guesses go from "
            f"{leakage['balanced_accuracy_without']:.1%} to {leakage['balanced_accuracy']:.1%}."
        )
    if leakage["moved_accuracy"] is not None:
        yield (
            f"For the {leakage['moved_share']:.1%} who are not in their nearest cluster, the guesses go from "
            f"{leakage['moved_accuracy_without']:.1%} to {leakage['moved_accuracy']:.1%}."
        )


def _deploy(found: Found) -> Iterator[str]:
    deploy = found["deploy"]
    if deploy["obstacle"]:
        yield sentence(deploy["obstacle"])
    if deploy["action"] is None:
        yield "--merge-small N merges the groups of under N people. A lower --floor or --must-survive asks for less."
        return
    liars = count(deploy["liars"], "liar")
    if deploy["action"] == "keep":
        yield f"Nothing else: {name(deploy['clusterer'])} already survives any {liars}."
    elif deploy["action"] == "repair":
        yield f"The same clusters, with {_moved(deploy)} moved. They then stay fair with any {liars}."
        yield "The table has no features, so no method that could place new people was fitted."
    else:
        yield (
            f"{deploy['clusterer']} with {deploy['k']} clusters. It is proven to stay fair with any {liars}, "
            "whatever they report, even when the clusters are made again."
        )
        cost, moved = deploy["extra_cost"], deploy["moved"]
        spread = (
            ""
            if cost is None
            else f" Its clusters are {abs(cost):.1%} {'looser' if cost >= 0 else 'tighter'} than now."
        )
        share = "" if moved is None else f" ({moved / found['data']['rows']:.1%})"
        yield f"The cost: {_moved(deploy)}{share} would change cluster.{spread}"
        yield f"It places people by the {column(found)} that they report, so its clusters may give that away."


def answers(found: Found) -> dict[str, list[str]]:
    return {
        "How fair is it now?": list(_fair_now(found)),
        "How few people can make it unfair?": list(_fewest(found)),
        f"Does it give away people's {column(found)}?": list(_leaks(found)),
        "What should be deployed?": list(_deploy(found)),
    }


def subject(found: Found) -> str:
    data = found["data"]
    what = (
        name(found["clusterer"])
        if found["clusterer"]
        else f"the column {name(data['clusters_column'] or 'of clusters')}"
    )
    return (
        f"{what} on {name(data['name'])}: {people(data['rows'])} in {count(found['fairness']['clusters'], 'cluster')}"
    )


def as_text(found: Found) -> str:
    def wrapped(text: str, indent: str = "") -> str:
        return textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)

    said = summary(found)
    lines = [f"Audit of {subject(found)}", "", wrapped(f"{found['outcome'].upper()}. {said.headline}")]
    lines += [wrapped(said.reason), wrapped(f"Next: {said.next_step}")]
    for number, (question, paragraphs) in enumerate(answers(found).items(), 1):
        paragraphs += [named(found)] if number == 2 and found["liars"]["members"] else []
        lines += ["", f"{number}. {question}", *(wrapped(each, "   ") for each in paragraphs)]
    lines += [f"   {found['deploy']['command']}"] if found["deploy"]["command"] else []
    return "\n".join([*lines, "", wrapped(rule(found))])
