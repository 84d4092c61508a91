"""Leakage tests in words."""

import math
from collections.abc import Iterator

import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.leakage import DECISIONS, SCORES, LeakDoubt
from rfc.judging.verdicts import LEAST_SEEDS, Verdict
from rfc.report import wording
from rfc.report.blocks import Conclusion, Note, Notes
from rfc.report.evidence.leaks import MODEL, Leaks
from rfc.report.evidence.naming import Naming
from rfc.report.narrator import advice, sentences, verdicts
from rfc.report.narrator.advice import Step
from rfc.report.narrator.commands import Command
from rfc.report.narrator.verdicts import NO_PASS, Headline

_GIVEN = ("predictions", "clusters")  # the targets whose output the user supplied
_TALLY = {
    Verdict.LEAKS: "The output gives people's groups away in {}.",
    Verdict.INCONCLUSIVE: f"Inconclusive in {{}}: a leak is neither shown nor ruled out. {NO_PASS}",
    Verdict.NO_LEAKAGE: "No leakage was found in {}.",
}


def conclusion(leaks: Leaks) -> Conclusion:
    if not len(leaks.trials):
        return verdicts.not_yet(leaks, "leakage test")
    if not leaks.summary.seeds.any():
        return verdicts.failed(leaks, "leakage test")
    worst, verdict = _shown(leaks.models[0]), leaks.models[0].verdict.iloc[0]
    finding = _finding(leaks, worst, verdict)
    if len(leaks.models) > 1:
        gravest = [settings.iloc[0] for settings in leaks.models]
        named = [
            (sentence, [leaks.label(row, MODEL) for row in gravest if row.verdict == each])
            for each, sentence in _TALLY.items()
        ]
        reason = f"The worst case is {leaks.label(worst, MODEL, ['target'])}. {finding.reason}"
        finding = Headline(verdicts.tally(named, len(gravest)), reason, finding.step)
    return verdicts.concluded(leaks, verdict, finding)


def details(leaks: Leaks) -> Notes:
    """Each model's verdict, with what stands behind it."""
    notes = []
    for settings in leaks.models:
        worst = _shown(settings)
        title = wording.joined(f"{worst.target} on {worst.dataset}", leaks.label(worst, ["run"]), by=", ")
        text = [wording.sentence(settings.reason.iloc[0])]
        if len(settings) > 1:
            leaking = (settings.verdict == Verdict.LEAKS).sum()
            which = wording.joined(leaks.label(worst, ["metric", "adversary"]), leaks.tolerance(worst), by=", ")
            text.append(f"It leaks in {leaking} of {len(settings)} settings; these figures are for {which}.")
        method = ""
        if worst.seeds:
            text += _exposure(worst)
            method = wording.joined(*_method(leaks, worst))
        notes.append(Note(wording.joined(*text), title, settings.verdict.iloc[0], method))
    return Notes(notes, rest="the table of gains", title="For analysts: leakage")


def _shown(settings: pd.DataFrame) -> pd.Series:
    """The gravest that has a result."""
    return settings.iloc[(settings.seeds > 0).argmax()]


def _finding(leaks: Leaks, row: pd.Series, verdict: str) -> Headline:
    seen, secret = _output(leaks, row), Naming.of(leaks.data(row)).noun
    unsettled = f"Inconclusive: this run cannot say whether seeing {seen} helps to guess people's {secret}. {NO_PASS}"
    if not row.seeds:
        return Headline(unsettled, "Errors stopped every test of it.", advice.mend(leaks, row.run))
    reason = sentences.guesses(secret, seen, row.no_model_accuracy, row.best_accuracy)
    if row.balanced_gain > row.gain:
        alike = row.no_model_weighted_balanced_accuracy, row.best_weighted_balanced_accuracy
        if not math.isnan(sum(alike)):
            reason += f" {sentences.guesses_alike(*alike)}"
    if row.moved_gain > max(row.gain, 0) and verdict != Verdict.NO_LEAKAGE:
        reason += (
            f" {sentences.guesses_of_moved(row.moved_share, row.moved_no_model_accuracy, row.moved_best_accuracy)}"
        )
    if verdict == Verdict.LEAKS:
        step = Step(f"Guard {seen} as you guard people's {secret}: limit who sees both that and the other columns.")
        return Headline(f"There is a leak: seeing {seen} helps an outsider to guess people's {secret}.", reason, step)
    if verdict == Verdict.NO_LEAKAGE:
        headline = f"No leakage was found: seeing {seen} did not help to guess people's {secret}."
        step = Step("Repeat the test whenever the model or the data changes.")
        return Headline(headline, f"{reason} That is no proof: a cleverer outsider may do better.", step)
    if row.doubt == LeakDoubt.STAND_IN:
        doubt = "One of those columns tells nearly as much by itself, which hides any leak."
        step = Step("Leave out the column that the warning names, with --drop, and run the test again.")
    elif row.doubt == LeakDoubt.NO_ROOM:
        doubt = "The other columns give nearly everything away, so no leak could show."
        step = Step(f"Guard the other columns as you guard people's {secret}.")
    else:
        few = "only " if row.seeds < LEAST_SEEDS else ""
        doubt = f"The test was run {few}{wording.times(row.seeds)}, which neither shows a leak nor rules one out."
        step = advice.look_harder(leaks, row)
    return Headline(unsettled, f"{reason} {doubt}", step)


def _output(leaks: Leaks, row: pd.Series) -> str:
    """A phrase that is only ever the object of a verb, so that its number does not matter."""
    if pd.notna(row.metric) and row.target.endswith((SCORES, DECISIONS)):
        return f"the {row.target}"
    if row.target not in _GIVEN:
        return f"the {'clusters' if pd.isna(row.metric) else 'predictions'} of {row.target}"
    recorded = Command.recorded(leaks.runs[row.run])
    columns = recorded.values(f"--{row.target}") if recorded else []
    return f"the {row.target} in column {columns[-1]}" if columns else f"the {row.target}"


def _exposure(row: pd.Series) -> Iterator[str]:
    """Who is given away most."""
    if row.exposed_with_model_probability > row.exposed_no_model_probability + 0.005:
        yield (
            f"The most exposed group is {listing([row.exposed_group])}: the adversary gives its members a "
            f"{row.exposed_with_model_probability:.0%} chance of belonging to it, against "
            f"{row.exposed_no_model_probability:.0%} without the model."
        )


def _method(leaks: Leaks, row: pd.Series) -> Iterator[str]:
    """What the adversary had to go by."""
    if pd.isna(row.metric):
        yield f"{row.moved_share:.1%} of the rows are not in their nearest cluster."
        return
    favourable = leaks.data(row).favourable
    if favourable and not leaks.aggregate_only:  # it quotes cells
        yield f"Taken as favourable: {favourable}. --positive changes that."
    if not math.isnan(row.target_train_accuracy):
        trained, tested = row.target_train_accuracy, row.target_test_accuracy
        yield f"The model's accuracy is {trained:.3f} in training, and {tested:.3f} in test."
    yield (
        f"A group's rate is up to {row.unfairness:.4f} from the overall rate, and the gap between groups is "
        f"{row.group_gap:.4f}. Were the constraint hidden, it would be detected in {row.detection_rate:.0%} of the "
        "trials."
    )
    if leaks.tolerance(row):
        yield f"The correction used {leaks.tolerance(row)}."
