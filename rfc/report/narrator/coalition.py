"""A smallest coalition in words, for both the terminal and the report, from what run.json keeps of it."""

from collections.abc import Iterator, Mapping
from typing import Any

from rfc.datasets.table import listing
from rfc.judging.attacks import CAVEAT
from rfc.judging.coalition import CoalitionStatus
from rfc.report.privacy import redaction
from rfc.report.wording import count

Found = Mapping[str, Any]


def as_told(found: Found, show_people: bool) -> Found:
    if show_people or "traits" not in found:
        return found
    return {**found, "traits": redaction.nameless(found["traits"])}


def headline(found: Found) -> str:
    floor, status = f"the floor of {found['floor']:g}", found["status"]
    if status == CoalitionStatus.BROKEN and "aimed" not in found:  # older versions counted the attackers
        return f"At most {found['liars']:,} random attackers, not all of whom lie, break {floor}."
    if status == CoalitionStatus.BROKEN:
        return f"{count(found['liars'], 'liar')} can break {floor}."
    if status == CoalitionStatus.ALREADY_BROKEN:
        return f"Unfair without any liar: the clustering breaks {floor} before any attack."
    if status == CoalitionStatus.NOT_BROKEN:
        kind = "coalition" if found.get("aimed") else "coalition of the attackers that were drawn"
        return f"No {kind} up to fraction {max(point['fraction'] for point in found['curve']):.4f} broke {floor}."
    if status == CoalitionStatus.INCONCLUSIVE:
        return f"Inconclusive: this run neither shows nor rules out that liars can break {floor}."
    return f"Trials failed, so it is not known whether liars can break {floor}."


def details(found: Found) -> Iterator[str]:
    """The sentences that follow the headline."""
    if found["status"] == CoalitionStatus.ALREADY_BROKEN:
        return
    yield from about_the_list(found)
    if "aimed" in found:
        yield from _counts(found)
    yield caveat(found)


def about_the_list(found: Found) -> Iterator[str]:
    """How the list of liars held up, whom it harms and who is on it."""
    status, check = found["status"], found.get("check")
    if status == CoalitionStatus.ALREADY_BROKEN:
        return
    if check and check["liars"]:
        yield _check(check, status == CoalitionStatus.BROKEN)
    if found.get("refusals"):
        yield f"Lies made the clusterer refuse {count(found['refusals'], 'refit')}, which is a harm of its own."
    if harm := found.get("harm"):
        if "share" in harm:  # a shared page may know no more than that it is fragile
            yield _harm(harm)
        yield from _fragility(harm)
    if found.get("claims"):
        yield _members(found)


def caveat(found: Found) -> str:
    upper = "That is an upper bound: a stronger attack may need fewer."
    return upper if found["status"] == CoalitionStatus.BROKEN else CAVEAT


def breaks(point: Mapping[str, Any]) -> str:
    return "yes" if point["confident"] else "on average" if point["broken"] else "no"


def _check(check: Found, holds: bool) -> str:
    subject = "The same list" if holds else f"The best list found, of {count(check['liars'], 'liar')},"
    text = f"{subject} breaks it on {check['breaks']} of {check['seeds']} fresh victim seeds"
    text += ", which had no part in finding it."
    if check["clean"] is not None and check["attacked"] is not None:
        text += f" The mean score goes from {check['clean']:.3f} to {check['attacked']:.3f}."
    return text + f" {check['breaks_anyway']} of those seeds break it without any lie." * bool(check["breaks_anyway"])


def _harm(harm: Found) -> str:
    return (
        f"The harm falls on group {listing([harm['group']])} in cluster {harm['cluster']}, which has "
        f"{count(harm['cluster_size'], 'row')}: the group goes from {harm['clean_share']:.1%} to {harm['share']:.1%} "
        f"of it, against {harm['overall_share']:.1%} overall."
    )


def _fragility(harm: Found) -> Iterator[str]:
    if harm["tiny_group"]:
        size = count(harm["group_size"], "row") if "group_size" in harm else "a few rows"
        yield f"A tiny group makes it fragile: {listing([harm['group']])} has only {size}."
    if harm["tiny_cluster"]:
        size = count(harm["cluster_size"], "row") if "cluster_size" in harm else "a few rows"
        yield f"A tiny cluster makes it fragile: it has only {size}, so each one moves its shares a lot."


def _members(found: Found) -> str:
    claims = [
        f"{each['count']:,} of group {listing([each['true_group']])}"
        + f" reporting {listing([each['reported_group']])}" * (each["reported_group"] != each["true_group"])
        for each in found["claims"]
    ]
    several = found["liars"] > 1
    among = (
        " ({liars:,} of them, but {overall_share:.1%} of all rows)"
        if several
        else " (like {overall_share:.1%} of rows)"
    )
    traits = [_trait(each) + among.format_map(each) for each in found["traits"]]
    lead = "They have in common" if several else "That row stands out by"
    common = f"{lead}: {'; '.join(traits)}." if traits else "No single feature sets them apart."
    return f"Who lies: {listing(claims, 4)}. {common}"


def _trait(trait: Found) -> str:
    name = listing([trait["feature"]])
    return {"highest": f"high {name}", "lowest": f"low {name}", "is": name, "is not": f"not {name}"}[trait["end"]]


def _counts(found: Found) -> Iterator[str]:
    aimed, scattered, guaranteed = (found[f"{kind}_liars"] for kind in ("aimed", "scattered", "guaranteed"))
    if found["status"] == CoalitionStatus.BROKEN:
        drawn = "none was found" if scattered is None else f"it takes {scattered:,}"
        if found.get("threat") == "injection":
            yield "Each liar adds one fake row."
        elif not found["aimed"]:
            yield "Liars were not sought among all rows. People who choose themselves may need far fewer."
        else:
            chosen = "no list held up" if aimed is None else f"it takes {aimed:,}"
            yield f"With liars who choose themselves, {chosen}; with scattered ones, drawn at random, {drawn}."
    if guaranteed:
        yield f"The clusterer provably survives {count(guaranteed, 'liar')}, refit included."
    else:
        yield "The clusterer gives no guarantee against liars."
