"""Attacks in words."""

import pandas as pd

from rfc.judging.setting import CLEARING_SEEDS
from rfc.judging.verdicts import LEAST_SEEDS, Verdict
from rfc.report import wording
from rfc.report.blocks import Conclusion, Note, Notes
from rfc.report.evidence.attacks import SUBJECT, Attacked, Attacks, aim
from rfc.report.evidence.examples import example_or_none
from rfc.report.narrator import advice, coalition, harm, verdicts
from rfc.report.narrator.verdicts import NO_PASS, NO_PROOF, Headline
from rfc.results.states import TrialStatus

_TALLY = {
    Verdict.VULNERABLE: "Lies make the clustering less fair in {}.",
    Verdict.INCONCLUSIVE: f"Inconclusive in {{}}: harm is neither shown nor ruled out. {NO_PASS}",
    Verdict.NO_EFFECT: "The lies that were tried did no clear harm in {}.",
}


def conclusion(attacks: Attacks) -> Conclusion:
    """Of several subjects, the headline counts all, and the reason and the next step are about the worst."""
    if not len(attacks.drawn):
        return verdicts.not_yet(attacks, "attack")
    if not (attacks.trials.status == TrialStatus.DONE).any():
        return verdicts.failed(attacks, "trial")
    if not attacks.subjects:
        headline = "Nobody lies in the trials that have ended, so there is no verdict."
        reason = "These trials only measure the clustering as it is, so they do not show whether lies can harm it."
        step = advice.seek_coalition(attacks, attacks.summary.iloc[0], "Find out how few liars can make it unfair.")
        return verdicts.concluded(attacks, Verdict.INCONCLUSIVE, Headline(headline, reason, step))
    subjects, worst = attacks.subjects, attacks.subjects[0]
    if worst.unfair:
        finding = _unfair(attacks, worst)
    elif worst.coalition:
        finding = coalition.finding(attacks, worst, worst.coalition)
    else:
        finding = _finding(attacks, worst)
    if len(subjects) > 1:
        reason = f"The worst case is {attacks.label(worst.worst, SUBJECT, ['clusterer'])}. {finding.reason}"
        finding = Headline(_tally(attacks), reason, finding.step)
    gravest = next((each for each in subjects if each.unfair or each.verdict == Verdict.VULNERABLE), worst)
    return verdicts.concluded(attacks, gravest.word, finding)


def details(attacks: Attacks) -> Notes:
    """Each subject's verdict, with what stands behind it."""
    notes = []
    for subject in attacks.subjects:
        case = subject.worst
        title = wording.joined(
            f"{case.clusterer} on {case.dataset}", attacks.label(case, ["objective", "run"]), by=", "
        )
        text = coalition.details(subject.coalition) if subject.coalition else _details(subject)
        notes.append(Note(wording.joined(*text), title, subject.word, _overruled(case)))
    caveat = "An attack gives an upper bound on fairness, not proof of safety: a stronger attack may exist."
    if all(subject.coalition for subject in attacks.subjects):  # their table of counts says so
        caveat = ""
    return Notes(notes, caption=caveat, rest="the ranking", title="For analysts: the attacks")


def _tally(attacks: Attacks) -> str:
    def names(subjects: list[Attacked]) -> list[str]:
        return [attacks.label(each.worst, SUBJECT) for each in subjects]

    subjects = attacks.subjects
    named = [("The clustering is unfair without any liar in {}.", names([each for each in subjects if each.unfair]))]
    for verdict, sentence in _TALLY.items():
        named.append((sentence, names([each for each in subjects if each.verdict == verdict])))
    return verdicts.tally(named, len(subjects))


def _unfair(attacks: Attacks, subject: Attacked) -> Headline:
    case, floor = subject.worst, subject.floor
    example = example_or_none(attacks, case)
    if floor is None:
        reason = f"Its measure of fairness ({aim(case.objective)[1]}) is beyond the floor when nobody lies."
    elif example and example.flaw and harm.breaks(example.flaw.clean_share, example.flaw.overall_share, floor):
        reason = f"When everyone tells the truth, {harm.without_lies(example.flaw, floor)}"
    else:
        reason = f"When everyone tells the truth, its fairness is {case.clean_balance:.2f} on average, where "
        reason += f"{harm.SCALE}. The least that counts as fair is {floor:g}."
    worse = ", and lies make it worse" if subject.verdict == Verdict.VULNERABLE else ""
    step = advice.price_a_guarantee(attacks, subject, "Do not rely on it as it is.")
    return Headline(f"{case.clusterer} is unfair without any liar{worse}.", reason, step)


def _finding(attacks: Attacks, subject: Attacked) -> Headline:
    case = subject.decisive
    score, name, deed = aim(case.objective)[0], case.clusterer, harm.deed(attacks, case)
    when = f"When up to {wording.people(case.attackers)} ({wording.share(case.fraction)} of the table) lie, "
    reason = when + harm.on_average(case.objective, case[f"{score}_clean"], case[f"{score}_attacked"])
    if subject.verdict == Verdict.VULNERABLE:
        example = example_or_none(attacks, case)
        if case.forced_refusals and not case.change_high < 0:
            reason = f"{when}they can stop {name} from giving any clusters."
        elif example and example.harm:
            others = "" if example.rows.scored.all() else ", among those who could not lie"
            reason = f"{when}{harm.with_lies(example.harm)} That is in one typical test{others}."
        step = advice.seek_coalition(attacks, case, "Before you rely on it, find out how few liars are enough.")
        return Headline(f"{name} is vulnerable: people who {deed} make it less fair.", reason, step)
    if subject.verdict == Verdict.NO_EFFECT:
        headline = f"No effect was found: the lies that were tried did not make {name} noticeably less fair."
        step = advice.seek_coalition(attacks, case, "Try the stronger test, in which the liars choose themselves.")
        return Headline(headline, f"{reason} {NO_PROOF}", step)
    headline = f"Inconclusive: this run cannot say whether people who {deed} make {name} less fair. {NO_PASS}"
    if not case.seeds:
        return Headline(headline, "Errors stopped every test of it.", advice.mend(attacks, case.run))
    return Headline(headline, f"{reason} {_doubt(case)}", advice.attack_harder(attacks, case))


def _doubt(case: pd.Series) -> str:
    if not case.replays:
        return "The lies were not checked on a second run of the clustering, so that may be luck."
    if case.forced_refusals or case.refused_replays:
        return "The clustering sometimes refused to run, so the harm in those cases is unknown."
    times = wording.times(case.seeds)
    if case.seeds < LEAST_SEEDS:
        return f"The test was run only {times}, too few to tell harm from chance."
    if case.seeds < CLEARING_SEEDS:
        return f"The test was run {times}, too few here to show harm or to rule it out."
    return f"The test was run {times}, and its results neither show harm nor rule it out."


def _details(subject: Attacked) -> list[str]:
    cases, case = subject.cases, subject.decisive
    text = [wording.sentence(case.reason), f"The worst search was {case.search}."]
    harmed = cases.fraction[cases.verdict == Verdict.VULNERABLE]
    if cases.fraction.nunique() > 1 and len(harmed):
        text.append(
            f"The harm shows at {harmed.nunique()} of the {cases.fraction.nunique()} shares of liars tried, "
            f"the least being {wording.share(harmed.min())}."
        )
    return text


def _overruled(case: pd.Series) -> str:
    if not case.overruled_attacked + case.overruled_clean > 0:
        return ""
    return (
        f"Its defence overruled {case.overruled_attacked:,.1f} self-reported groups under attack on average, "
        f"and {case.overruled_clean:,.1f} when nobody lied."
    )
