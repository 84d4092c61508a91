"""The search for the smallest coalition, in words."""

from collections.abc import Iterator

from rfc.datasets.table import listing
from rfc.report import wording
from rfc.report.evidence.attacks import Attacked, Attacks
from rfc.report.evidence.examples import example_or_none
from rfc.report.narrator import advice, harm, sentences
from rfc.report.narrator.advice import Step
from rfc.report.narrator.verdicts import NO_PASS, NO_PROOF, Headline
from rfc.results.coalition import CoalitionRecord
from rfc.results.states import CoalitionStatus


def finding(attacks: Attacks, subject: Attacked, found: CoalitionRecord) -> Headline:
    """For a clustering that is fair without any liar."""
    case = subject.worst
    if found.status == CoalitionStatus.BROKEN:
        return _broken(attacks, subject, found)
    question = f"whether people who {harm.deed(attacks, case)} can make {case.clusterer} unfair"
    if found.status == CoalitionStatus.FAILED:
        headline = f"Errors stopped the test, so it is not known {question}. {NO_PASS}"
        reason = "Some trials failed, and the others found no coalition."
        return Headline(headline, reason, advice.mend(attacks, case.run))
    if found.status == CoalitionStatus.INCONCLUSIVE:
        headline = f"Inconclusive: this run cannot say {question}. {NO_PASS}"
        reason = "Some lies broke the fairness floor, but none did so reliably when the clustering was run again."
        if found.refusals:
            reason = "Some lies stopped it from giving any clusters, so the harm that they would do is unknown."
        return Headline(headline, reason, advice.attack_harder(attacks, case))
    most = wording.share(found.sought_up_to or max(point.fraction for point in found.curve))
    headline = f"No coalition was found that makes {case.clusterer} unfair."
    reason = f"Lies by up to {most} of the people were tried, and none broke the fairness floor ({found.floor:g})."
    if found.guaranteed_liars:
        reason += f" It is proven to withstand any {wording.count(found.guaranteed_liars, 'liar')}."
        return Headline(headline, reason, Step("Check that no more people than that could plausibly lie together."))
    step = advice.price_a_guarantee(attacks, subject, "If you need proof, use a guarantee.")
    return Headline(headline, f"{reason} {NO_PROOF}", step)


def _broken(attacks: Attacks, subject: Attacked, found: CoalitionRecord) -> Headline:
    case, example = subject.worst, example_or_none(attacks, subject.worst)
    assert found.liars
    who = f"{wording.people(found.liars)} who {harm.deed(attacks, case, found.liars != 1)}"
    if found.counts_attackers:
        who = f"At most {wording.people(found.liars)}, drawn at random,"
    if example and example.harm:
        reason = f"When they lie, {harm.with_lies(example.harm, subject.floor)}"
    else:
        scored = found.check or next(point for point in found.curve if point.broken)
        reason = f"When they lie, {harm.on_average(case.objective, scored.clean, scored.attacked)} "
        reason += f"The fairness floor is {found.floor:g}."
    if found.check:
        reason += f" {sentences.held_up(found.check.breaks, found.check.seeds)}"
    step = advice.price_a_guarantee(attacks, subject, "Do not rely on it where people could lie unchecked.")
    return Headline(f"{who} can make {case.clusterer} unfair.", reason, step)


def details(found: CoalitionRecord) -> Iterator[str]:
    """Who is on the list of liars, and what qualifies it."""
    if found.status == CoalitionStatus.ALREADY_BROKEN:
        yield f"It is beyond the floor of {found.floor:g} before any attack."
        return
    if found.claims:
        yield sentences.who_lies(found.claims, found.traits)
    check = found.check
    if check and check.liars and found.status != CoalitionStatus.BROKEN:
        yield f"The best list had {wording.count(check.liars, 'liar')}. {sentences.held_up(check.breaks, check.seeds)}"
    if check and check.breaks_anyway:
        yield f"In {check.breaks_anyway} of the {check.seeds} further tests, the floor breaks without any lie."
    if found.refusals:
        yield f"Lies made the clusterer refuse {wording.count(found.refusals, 'refit')}, which is a harm of its own."
    if found.harm and found.harm.tiny_group:
        yield f"A tiny group makes it fragile: {listing([found.harm.group])} has few people."
    if found.harm and found.harm.tiny_cluster:
        yield "A tiny cluster makes it fragile: each of its people moves its shares a lot."
