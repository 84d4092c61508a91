"""The first screen of a page of leakage audits: the outcome, the reason and the next step, in a layman's words."""

import pandas as pd

from rfc.judging.leakage import DECISIONS, SCORES
from rfc.judging.verdicts import LEAST_SEEDS, Verdict
from rfc.report import wording
from rfc.report.blocks import Conclusion, Row
from rfc.report.evidence.naming import Naming
from rfc.report.evidence.trials import Evidence
from rfc.report.narrator import advice, guessing, outcome
from rfc.report.narrator.advice import Step
from rfc.report.narrator.commands import Command
from rfc.report.narrator.outcome import NO_PASS

_GIVEN = ("predictions", "clusters")  # the targets whose output the user supplied


def of_audits(audits: Evidence) -> Conclusion:
    if not len(audits.trials):
        return outcome.not_yet(audits, "No leakage audit has finished, so there is no verdict yet.")
    if not audits.summary.seeds.any():
        return outcome.failed(audits, "Every leakage audit failed, so there is no verdict.")
    models = guessing.models(audits)
    worst, verdict = guessing.shown_setting(models[0]), Verdict(models[0].verdict.iloc[0])
    seen, secret = _output(audits, worst), Naming.of(audits.runs[worst.run], worst.dataset).noun
    reason = _guesses(worst, seen, secret) if worst.seeds else "Errors stopped every test of it."
    if verdict == Verdict.LEAKS:
        headline = f"There is a leak: seeing {seen} helps an outsider to guess people's {secret}."
        step = Step(f"Guard {seen} as you guard people's {secret}: limit who sees both that and the other columns.")
    elif verdict == Verdict.NO_LEAKAGE:
        headline = f"No leakage was found: seeing {seen} did not help to guess people's {secret}."
        reason += " That is no proof: a cleverer outsider may do better."
        step = Step("Keep this page as the record, and repeat the test whenever the model or the data changes.")
    else:
        headline = (
            f"Inconclusive: this run cannot say whether seeing {seen} helps to guess people's {secret}. {NO_PASS}"
        )
        doubt, step = _doubt(audits, worst, secret)
        reason = f"{reason} {doubt}".rstrip()
    if len(models) > 1:
        headline = _tally(audits, models)
        reason = f"The gravest case is {audits.label(worst, guessing.SETTING[:3], ['target'])}. {reason}"
    return outcome.concluded(audits, verdict, headline, reason, step)


def _output(audits: Evidence, row: Row) -> str:
    """A phrase that is only ever the object of a verb, so that its number does not matter."""
    target = row["target"]
    if pd.notna(row["metric"]) and target.endswith((SCORES, DECISIONS)):
        return f"the {target}"
    if target not in _GIVEN:
        return f"the {'clusters' if pd.isna(row['metric']) else 'predictions'} of {target}"
    recorded = Command.recorded(audits.runs[row["run"]])
    columns = recorded.values(f"--{target}") if recorded else []
    return f"the {target}" + "".join(f" in column {column}" for column in columns[-1:])


def _guesses(row: Row, seen: str, secret: str) -> str:
    without, given, alike = row["no_model_accuracy"], row["best_accuracy"], ""
    if row["balanced_gain"] > row["gain"] and not pd.isna(row["best_weighted_balanced_accuracy"]):
        without, given = row["no_model_weighted_balanced_accuracy"], row["best_weighted_balanced_accuracy"]
        alike = ", counting small groups as much as large ones"
    before, after = wording.percentages(without, given)
    return (
        f"From the other columns, an outsider guesses a person's {secret} correctly {before} of the time{alike}. "
        f"With {seen} as well, it is {after}."
    )


def _doubt(audits: Evidence, row: Row, secret: str) -> tuple[str, Step]:
    if not row["seeds"]:
        return "", advice.mend(audits, row["run"])
    if "a feature hides" in row["reason"]:
        step = Step("Leave out the column that Warnings names, with --drop, and run the test again.")
        return "One of those columns tells nearly as much by itself, which hides any leak.", step
    if "the features alone" in row["reason"]:
        step = Step(f"Guard the other columns as you guard people's {secret}.")
        return "The other columns give nearly everything away, so no leak could show.", step
    few = "only " if row["seeds"] < LEAST_SEEDS else ""
    doubt = f"The test was run {few}{wording.times(row['seeds'])}, which neither shows a leak nor rules one out."
    return doubt, advice.look_harder(audits, row)


def _tally(audits: Evidence, models: list[pd.DataFrame]) -> str:
    phrases = {
        Verdict.LEAKS: "The output gives people's groups away in {}.",
        Verdict.INCONCLUSIVE: f"Inconclusive in {{}}: a leak is neither shown nor ruled out. {NO_PASS}",
        Verdict.NO_LEAKAGE: "No leakage was found in {}.",
    }
    named = {
        verdict: [
            audits.label(rows.iloc[0], guessing.SETTING[:3]) for rows in models if rows.verdict.iloc[0] == verdict
        ]
        for verdict in phrases
    }
    return " ".join(phrases[each].format(outcome.cases(names, len(models))) for each, names in named.items() if names)
