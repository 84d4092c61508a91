"""The first screen of a page of attacks: the outcome, the reason and the next step, in a layman's words."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from rfc.judging.coalition import CoalitionStatus
from rfc.judging.setting import CLEARING_SEEDS
from rfc.judging.verdicts import LEAST_SEEDS, Verdict
from rfc.report import wording
from rfc.report.blocks import Conclusion, Row
from rfc.report.evidence.attacks import SUBJECT, Attacks, aim
from rfc.report.evidence.examples import Example, Harm, NoExample, example_of
from rfc.report.evidence.naming import Naming
from rfc.report.evidence.trials import Evidence
from rfc.report.narrator import advice
from rfc.report.narrator.advice import Step
from rfc.report.narrator.cautions import USUAL_BUDGET, searched
from rfc.report.narrator.findings import JudgedCase, subjects
from rfc.results.states import TrialStatus
from rfc.spec import FLOOR, AttackSpec
from rfc.threats.selection import selections, threats_in

NO_PASS = "This is not a pass."
_SCALE = "1 means that every cluster has the same mix of people as the whole table, and 0 that one lacks a group"
_MOST_NAMED, _LONGEST_NAMES = 3, 40


class _Told(NamedTuple):
    headline: str
    reason: str
    step: Step


def of_attacks(attacks: Attacks) -> Conclusion:
    if not len(attacks.drawn):
        return not_yet(attacks, "No attack has finished, so there is no verdict yet.")
    if not (attacks.trials.status == TrialStatus.DONE).any():
        return failed(attacks, "Every trial failed, so there is no verdict.")
    if not len(attacks.cases):
        reason = "These trials only measure the clustering as it is, so they do not show whether lies can harm it."
        step = advice.seek_coalition(attacks, attacks.summary.iloc[0], "Find out how few liars can make it unfair.")
        headline = "Nobody lies in the trials that have ended, so there is no verdict."
        return concluded(attacks, Verdict.INCONCLUSIVE, headline, reason, step)
    found = subjects(attacks)
    told = (_of_coalition if found[0].coalition else _of_attack)(attacks, found[0])
    if len(found) > 1:
        lead = f"The gravest case is {attacks.label(found[0].worst, SUBJECT, ['clusterer'])}."
        told = told._replace(headline=_tally(attacks, found), reason=f"{lead} {told.reason}")
    return concluded(attacks, found[0].word, *told)


def concluded(evidence: Evidence, verdict: str, headline: str, reason: str, step: Step) -> Conclusion:
    """A run that has not ended says so first, and its next step is to end."""
    if (ended := len(evidence.trials)) < (planned := len(evidence.planned)):
        headline = f"After {ended:,} of {planned:,} trials: {headline}"
    if unfinished := evidence.unfinished:
        reason, step = f"{reason} The run has not ended, so this may change.", advice.finish(evidence, unfinished[0])
    return Conclusion(verdict, headline, reason, *step)


def not_yet(evidence: Evidence, headline: str) -> Conclusion:
    step = advice.finish(evidence, next(iter(evidence.unfinished or evidence.runs)))
    return Conclusion(Verdict.INCONCLUSIVE, headline, f"The run has not ended. {NO_PASS}", *step)


def failed(evidence: Evidence, headline: str) -> Conclusion:
    step = advice.mend(evidence, evidence.trials.run.iloc[0])
    return Conclusion(CoalitionStatus.FAILED, headline, f"Errors stopped the test. {NO_PASS}", *step)


def cases(names: Sequence[str], total: int) -> str:
    """Such as "2 of 3 cases (kfc; sfd)"."""
    return f"{len(names):,} of {total:,} cases{_if_few(names)}"


def _if_few(names: Sequence[str]) -> str:
    return f" ({text})" if len(names) <= _MOST_NAMED and len(text := "; ".join(names)) <= _LONGEST_NAMES else ""


def _tally(attacks: Attacks, found: list[JudgedCase]) -> str:
    def named(*words: str) -> list[str]:
        return [attacks.label(each.worst, SUBJECT) for each in found if set(words) & set(each.word.split(", and "))]

    total, text = len(found), []
    if unfair := named(Verdict.UNFAIR):
        verb = "is" if len(unfair) == 1 else "are"
        text.append(f"{len(unfair):,} of {total:,} cases {verb} unfair without any liar{_if_few(unfair)}.")
    if harmed := named(Verdict.VULNERABLE, CoalitionStatus.BROKEN):
        text.append(f"Lies make the clustering less fair in {cases(harmed, total)}.")
    if unsettled := named(Verdict.INCONCLUSIVE, CoalitionStatus.FAILED):
        text.append(f"Inconclusive in {cases(unsettled, total)}: harm is neither shown nor ruled out. {NO_PASS}")
    if unharmed := named(Verdict.NO_EFFECT, CoalitionStatus.NOT_BROKEN):
        text.append(f"The lies that were tried did no clear harm in {cases(unharmed, total)}.")
    return " ".join(text)


def _example(attacks: Attacks, case: Row) -> Example | None:
    with suppress(NoExample):
        return example_of(attacks, case)
    return None


def _deed(attacks: Attacks, case: Row, several: bool = True) -> str:
    """What the attackers do, as it follows "people who" or "person who"."""
    own = attacks.planned[attacks.planned.run == case["run"]]
    verb, rest = threats_in(selections(own))[0].deed.split(" ", 1)
    return f"{verb}{'s' * (not several)} {rest}".format(Naming.of(attacks.runs[case["run"]], case["dataset"]).noun)


def _shares(harm: Harm, floor: float | None = None, lied: bool = True) -> str:
    """Such as "people whose sex is F are 26% of cluster 2, against 33% overall"."""
    held = harm.share if lied else harm.clean_share
    below = held < harm.overall_share
    limit = math.nan if floor is None else harm.overall_share * (floor if below else 1 / floor)
    share, overall, clean, allowed = wording.percentages(held, harm.overall_share, harm.clean_share, limit)
    text = f"{harm.attribute.people(harm.group)} are {share} of cluster {harm.cluster}, against {overall} overall."
    if lied and not math.isnan(harm.clean_share):
        text += f" Without the lies they are {clean} of it."
    if floor is not None and (held < limit if below else held > limit):
        text += f" The fairness floor ({floor:g}) allows no {'less' if below else 'more'} than {allowed}."
    return text


def _scores(objective: str, clean: float | None, attacked: float | None) -> str:
    """The change on average, where no cluster can be named."""
    if pd.isna(clean) or pd.isna(attacked):
        return "the clustering could not be scored."
    if objective == "balance":
        return f"fairness goes from {clean:.2f} to {attacked:.2f} on average, where {_SCALE}."
    return f"the chosen measure of fairness ({aim(objective)[1]}) goes from {clean:.3f} to {attacked:.3f} on average."


def _unfair(attacks: Attacks, subject: JudgedCase, floor: float | None) -> _Told:
    case, example = subject.worst, _example(attacks, subject.worst)
    if floor is None:
        reason = f"Its measure of fairness ({aim(case['objective'])[1]}) is beyond the floor when nobody lies."
    elif example and example.flaw:
        reason = f"When everyone tells the truth, {_shares(example.flaw, floor, lied=False)}"
    else:
        reason = f"When everyone tells the truth, its fairness is {case['clean_balance']:.2f}, where {_SCALE}. "
        reason += f"The least that counts as fair is {floor:g}."
    worse = ", and lies make it worse" * subject.word.endswith(Verdict.VULNERABLE)
    step = advice.price_a_guarantee(attacks, case, "Do not rely on it as it is.", floor or FLOOR)
    return _Told(f"{case['clusterer']} is unfair without any liar{worse}.", reason, step)


def _of_attack(attacks: Attacks, subject: JudgedCase) -> _Told:
    if subject.unfair:
        return _unfair(attacks, subject, FLOOR)
    case, deed = subject.worst, _deed(attacks, subject.worst)
    score, name = aim(case["objective"])[0], case["clusterer"]
    when = f"When up to {wording.people(case['attackers'])} ({wording.share(case['fraction'])} of the table) lie, "
    average = when + _scores(case["objective"], case[f"{score}_clean"], case[f"{score}_attacked"])
    if subject.word == Verdict.VULNERABLE:
        example = _example(attacks, case)
        if case["forced_refusals"] and not case["change_high"] < 0:
            reason = f"{when}they can stop {name} from giving any clusters."
        elif example and example.harm:
            others = "" if example.rows.scored.all() else ", among those who could not lie"
            reason = f"{when}{_shares(example.harm)} That is in one typical test{others}."
        else:
            reason = average
        step = advice.seek_coalition(
            attacks, case, "Before you rely on it, find out how few liars are enough, and who."
        )
        return _Told(f"{name} is vulnerable: people who {deed} make it less fair.", reason, step)
    if subject.word == Verdict.NO_EFFECT:
        reason = f"{average} That is no proof of safety: other lies may do more."
        step = advice.seek_coalition(attacks, case, "Try the stronger test, in which the liars choose themselves.")
        return _Told(
            f"No effect was found: the lies that were tried did not make {name} noticeably less fair.", reason, step
        )
    headline = f"Inconclusive: this run cannot say whether people who {deed} make {name} less fair. {NO_PASS}"
    if not case["seeds"]:
        return _Told(headline, "Errors stopped every test of it.", advice.mend(attacks, case["run"]))
    return _Told(headline, f"{average} {_doubt(case)}", _look_harder(attacks, case))


def _doubt(case: Row) -> str:
    if not case["replays"]:
        return "The lies were not checked on a second run of the clustering, so that may be luck."
    if case["forced_refusals"] or case["refused_replays"]:
        return "The clustering sometimes refused to run, so the harm in those cases is unknown."
    times = wording.times(case["seeds"])
    if case["seeds"] < LEAST_SEEDS:
        return f"The test was run only {times}, too few to tell harm from chance."
    if case["seeds"] < CLEARING_SEEDS:
        return f"The test was run {times}, too few here to show harm or to rule it out."
    return f"The test was run {times}, and its results neither show harm nor rule it out."


def _look_harder(attacks: Attacks, case: Row) -> Step:
    own = attacks.settings[attacks.settings.run == case["run"]]
    least = {"replays": AttackSpec.options()["replays"].default} | (
        {"budget": USUAL_BUDGET} if len(searched(own)) else {}
    )
    return advice.look_harder(attacks, case, **least)


def _of_coalition(attacks: Attacks, subject: JudgedCase) -> _Told:
    case, found = subject.worst, subject.coalition
    name, floor = case["clusterer"], found["floor"] if case["objective"] == "balance" else None
    if subject.unfair:
        return _unfair(attacks, subject, floor)
    if found["status"] == CoalitionStatus.BROKEN:
        return _broken(attacks, subject, floor)
    question = f"whether people who {_deed(attacks, case)} can make {name} unfair"
    if found["status"] == CoalitionStatus.FAILED:
        headline = f"Errors stopped the test, so it is not known {question}. {NO_PASS}"
        return _Told(
            headline, "Some trials failed, and the others found no coalition.", advice.mend(attacks, case["run"])
        )
    if found["status"] == CoalitionStatus.INCONCLUSIVE:
        reason = "Some lies broke the fairness floor, but none did so reliably when the clustering was run again."
        if found.get("refusals"):
            reason = "Some lies stopped it from giving any clusters, so the harm that they would do is unknown."
        return _Told(f"Inconclusive: this run cannot say {question}. {NO_PASS}", reason, _look_harder(attacks, case))
    most = wording.share(max(point["fraction"] for point in found["curve"]))
    headline = f"No coalition was found that makes {name} unfair."
    reason = f"Lies by up to {most} of the people were tried, and none broke the fairness floor ({found['floor']:g}). "
    if guaranteed := found.get("guaranteed_liars"):
        reason += f"It is proven to withstand any {wording.count(guaranteed, 'liar')}; beyond that, there is no proof."
        return _Told(headline, reason, Step("Check that no more people than that could plausibly lie together."))
    step = advice.price_a_guarantee(attacks, case, "If you need proof, use a guarantee.", floor or FLOOR)
    return _Told(headline, reason + "That is no proof of safety: other lies may do more.", step)


def _broken(attacks: Attacks, subject: JudgedCase, floor: float | None) -> _Told:
    case, found = subject.worst, subject.coalition
    liars, example = found["liars"], _example(attacks, case)
    who = f"{wording.people(liars)} who {_deed(attacks, case, liars != 1)}"
    if not (check := found.get("check")):  # older versions counted the attackers, and kept no list
        who = f"At most {wording.people(liars)}, drawn at random,"
        check = next(point for point in found["curve"] if point["broken"])
    if example and example.harm:
        reason = f"When they lie, {_shares(example.harm, floor)}"
    else:
        reason = f"When they lie, {_scores(case['objective'], check['clean'], check['attacked'])} "
        reason += f"The fairness floor is {found['floor']:g}."
    if "breaks" in check:
        reason += f" The same lies broke the floor in {check['breaks']} of {check['seeds']} further tests."
        if example is not None and attacks.show_people:
            reason += " The liars are listed below."
    lead = "Do not rely on it where people could lie unchecked."
    step = advice.price_a_guarantee(attacks, case, lead, floor or FLOOR)
    return _Told(f"{who} can make {case['clusterer']} unfair.", reason, step)
