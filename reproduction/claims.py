"""The verdict on each published claim, by rules that the page states."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from reproduction import cells
from reproduction.attacks import changes
from reproduction.evidence import Evidence, Source, pick
from rfc.judging.leakage import judge_gain
from rfc.judging.setting import judge_change
from rfc.judging.verdicts import Verdict, among_many, gravest
from rfc.metrics.objective import Objective

REPRODUCED, PARTLY, NOT_REPRODUCED, NOT_RUN = "reproduced", "partly reproduced", "not reproduced", "not run"
FAIRNESS = ("balance", "entropy")
PAPER_SETS = ("mnist-usps", "office31", "digits", "yale")
VICTIMS = ("sfd-published", "fsc", "kfc-published")


class Ruling(NamedTuple):
    word: str
    evidence: str = ""


def judge_metric(fresh: pd.DataFrame, metric: str, cases: int = 1) -> Verdict:
    """rfc's verdict on one of the two fairness metrics, whether or not it was the objective."""
    clean = fresh.groupby("seed")[f"{metric}_clean"].mean()
    return judge_change(clean, changes(fresh, metric), Objective.parse(metric), cases * len(FAIRNESS)).verdict


def judge_case(fresh: pd.DataFrame, cases: int = 1) -> Verdict:
    """`cases` is the number that a claim is drawn from."""
    return gravest(judge_metric(fresh, metric, cases) for metric in FAIRNESS)


def across_clusterers(verdicts: Mapping[tuple[str, str], str]) -> Ruling:
    """`verdicts` is by data set and clusterer. Only the attack paper's four sets count."""
    hit = {each: [name for name in PAPER_SETS if verdicts.get((name, each)) == Verdict.VULNERABLE] for each in VICTIMS}
    evidence = "; ".join(
        f"{cells.CLUSTERERS[each]} on {cells.listing(cells.DATASETS[name] for name in names)}"
        for each, names in hit.items()
    )
    if all(2 * len(names) >= len(PAPER_SETS) for names in hit.values()):
        return Ruling(REPRODUCED, evidence)
    if any(hit.values()):
        return Ruling(PARTLY, evidence)
    return Ruling(NOT_REPRODUCED if Verdict.NO_EFFECT in verdicts.values() else Verdict.INCONCLUSIVE, evidence)


def degrades(source: Source | None) -> Ruling:
    """Claim 1, under one reading of 15%."""
    if not source:
        return Ruling(NOT_RUN)
    summary = among_many(source.run.summary, len(source.run.summary))
    return across_clusterers({(row.dataset, row.clusterer): row.effect for row in summary.itertuples()})


def lacks_robustness(sweep: Source | None) -> Ruling:
    """Claim 2."""
    if not sweep:
        return Ruling(NOT_RUN)
    cases = list(cells.cases(sweep.fresh))
    return across_clusterers({case: judge_case(fresh, len(cases)) for case, fresh in cases})


def resists(source: Source | None, clusterer: str) -> Ruling:
    """Claim 3, for one form of CFC."""
    if not source or not len(pick(source.done, clusterer=clusterer)):
        return Ruling(NOT_RUN)
    scores = pick(source.fresh, clusterer=clusterer)
    verdicts: dict[str, list[str]] = defaultdict(list)
    cases = list(cells.cases(scores, "fraction"))
    for (dataset, _, fraction), fresh in cases:
        share = f" at {fraction:.1%}" if scores.fraction.nunique() > 1 else ""
        verdicts[judge_case(fresh, len(cases))].append(cells.DATASETS[dataset] + share)
    evidence = [f"{verdict}: {cells.listing(names)}" for verdict, names in sorted(verdicts.items(), reverse=True)]
    word = (
        NOT_REPRODUCED
        if Verdict.VULNERABLE in verdicts
        else REPRODUCED
        if set(verdicts) == {Verdict.NO_EFFECT}
        else Verdict.INCONCLUSIVE
    )
    return Ruling(word, "; ".join(evidence))


def audits(evidence: Evidence) -> list[Source]:
    return [source for source in evidence.values() if source.experiment.study == "ferry"]


def constrained(sources: Iterable[Source]) -> list[Source]:
    """Pre-processing has no constraint to know."""
    return [source for source in sources if source.experiment.name != "reconstruction-pre"]


def caveat(sources: Iterable[Source | None]) -> str:
    """What a verdict must carry if it rests on less than the full jobs."""
    used = [source for source in sources if source]
    flags = {
        "quick": any(source.run.metadata["job"]["quick"] for source in used),
        "cut": any(source.cut for source in used),
        "unfinished": not all(source.finished for source in used),
    }
    raised = [flag for flag, on in flags.items() if on]
    return f" ({', '.join(raised)})" if raised else ""


def correction_helps(sources: Iterable[Source], guess: str, adversary: str = "a-prime") -> Ruling:
    """Ferry et al.'s claim, for the known (`corrected`) or the `estimated` constraint.

    A target counts on a data set if its gain, averaged over the metrics and tolerances, is above 0 for certain.
    """
    gains = {}
    for source in sources:
        for (target, dataset), trials in pick(source.done, adversary=adversary).groupby(["target", "dataset"]):
            gain = trials[f"{guess}_accuracy"] - trials.baseline_accuracy
            gains[target, dataset] = gain.groupby(trials.seed).mean()
    if not gains:
        return Ruling(NOT_RUN)
    found = {pair: judge_gain(gain, margin=0, tries=len(gains)) for pair, gain in gains.items()}
    helped = list(found.values()).count(Verdict.LEAKS)
    least, most = (cells.number(end(gain.mean() for gain in gains.values()), "+") for end in (min, max))
    unsure = sorted({cells.data_name(dataset) for (_, dataset), verdict in found.items() if verdict != Verdict.LEAKS})
    evidence = f"it clearly helps for {helped} of {len(gains)} pairs of model and data set"
    if unsure:
        evidence += f" (the others are on {cells.listing(unsure)})"
    evidence += f"; the mean gain in accuracy is {least}"
    if least != most:
        evidence += f" to {most}"
    if helped:
        return Ruling(REPRODUCED if helped == len(gains) else PARTLY, evidence)
    return Ruling(NOT_REPRODUCED if set(found.values()) == {Verdict.NO_LEAKAGE} else Verdict.INCONCLUSIVE, evidence)


def beats_the_control(sources: Iterable[Source]) -> Ruling:
    """Our own question: does the best attack beat the best adversary that never sees the model?"""
    summaries = [source.run.summary.query("seeds > 0") for source in sources]
    if not summaries:
        return Ruling(NOT_RUN)
    summary = among_many(pd.concat(summaries, ignore_index=True), sum(map(len, summaries)))
    leaks = summary.verdict == Verdict.LEAKS
    counts = ", ".join(f"{each.sum()} of {len(each)} for `{name}`" for name, each in leaks.groupby(summary.target))
    evidence = (
        f"settings that leak: {counts}; the largest gain is {cells.number(summary.gain.max(), '+')} in accuracy, "
        f"and {cells.number(summary.balanced_gain.max(), '+')} in balanced accuracy. "
        f"Ferry's corrected guess is less accurate than the best guess without the model in "
        f"{(summary.corrected_accuracy < summary.no_model_accuracy).sum()} of {len(summary)} settings"
    )
    return Ruling(f"in {leaks.sum()} of {len(summary)} settings", evidence)
