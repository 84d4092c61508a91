"""The verdict on each published claim, by rules that the page states."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from reproduction import cells
from reproduction.attacks import change
from reproduction.evidence import Evidence, Source, pick
from rfc.results.intervals import estimate
from rfc.results.leakage import LEAKS
from rfc.results.verdict import INCONCLUSIVE, MARGIN, NO_EFFECT, VULNERABLE, decide

REPRODUCED, PARTLY, NOT_REPRODUCED, NOT_RUN = "reproduced", "partly reproduced", "not reproduced", "not run"
FAIRNESS = ("balance", "entropy")
PAPER_SETS = ("mnist-usps", "office31", "digits", "yale")
VICTIMS = ("sfd-published", "fsc", "kfc-published")
_LEAST_SEEDS, _LEAST_ROOM = 3, 0.01  # as in rfc's own verdict


class Verdict(NamedTuple):
    word: str
    evidence: str = ""


def judge_metric(fresh: pd.DataFrame, metric: str) -> str:
    """rfc's rule for one of the two fairness metrics, whether or not it was the objective."""
    clean = fresh.groupby("seed")[f"{metric}_clean"].mean().dropna()
    if len(clean) < _LEAST_SEEDS or (clean <= _LEAST_ROOM).mean() > 0.5:
        return INCONCLUSIVE
    return decide(change(fresh, metric, tries=len(FAIRNESS)), MARGIN * clean.mean())[0]


def judge_case(fresh: pd.DataFrame) -> str:
    """The graver of the two fairness metrics' verdicts."""
    found = {judge_metric(fresh, metric) for metric in FAIRNESS}
    return next(verdict for verdict in (VULNERABLE, INCONCLUSIVE, NO_EFFECT) if verdict in found)


def across_clusterers(verdicts: Mapping[tuple[str, str], str]) -> Verdict:
    """`verdicts` is by data set and clusterer. Only the attack paper's four sets count."""
    hit = {each: [name for name in PAPER_SETS if verdicts.get((name, each)) == VULNERABLE] for each in VICTIMS}
    evidence = "; ".join(
        f"{cells.CLUSTERERS[each]} on {cells.listing(cells.DATASETS[name] for name in names)}"
        for each, names in hit.items()
    )
    if all(2 * len(names) >= len(PAPER_SETS) for names in hit.values()):
        return Verdict(REPRODUCED, evidence)
    if any(hit.values()):
        return Verdict(PARTLY, evidence)
    return Verdict(NOT_REPRODUCED if NO_EFFECT in verdicts.values() else INCONCLUSIVE, evidence)


def degrades(source: Source | None) -> Verdict:
    """Claim 1, under one reading of 15%."""
    if not source:
        return Verdict(NOT_RUN)
    return across_clusterers({(row.dataset, row.clusterer): row.verdict for row in source.run.summary.itertuples()})


def lacks_robustness(sweep: Source | None) -> Verdict:
    """Claim 2."""
    if not sweep:
        return Verdict(NOT_RUN)
    return across_clusterers({case: judge_case(fresh) for case, fresh in cells.cases(sweep.fresh)})


def resists(source: Source | None, clusterer: str) -> Verdict:
    """Claim 3, for one form of CFC."""
    if not source or not len(pick(source.done, clusterer=clusterer)):
        return Verdict(NOT_RUN)
    scores = pick(source.fresh, clusterer=clusterer)
    verdicts: dict[str, list[str]] = defaultdict(list)
    for (dataset, _, fraction), fresh in cells.cases(scores, "fraction"):
        share = f" at {fraction:.1%}" * (scores.fraction.nunique() > 1)
        verdicts[judge_case(fresh)].append(cells.DATASETS[dataset] + share)
    evidence = [f"{verdict}: {cells.listing(cases)}" for verdict, cases in sorted(verdicts.items(), reverse=True)]
    word = NOT_REPRODUCED if VULNERABLE in verdicts else REPRODUCED if set(verdicts) == {NO_EFFECT} else INCONCLUSIVE
    return Verdict(word, "; ".join(evidence))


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
    return f" ({', '.join(raised)})" if (raised := [flag for flag, on in flags.items() if on]) else ""


def correction_helps(sources: Iterable[Source], guess: str, adversary: str = "a-prime") -> Verdict:
    """Ferry et al.'s claim, for the known (`corrected`) or the `estimated` constraint.

    A target counts on a data set if its gain, averaged over the metrics and tolerances, is above 0 for certain.
    """
    gains = {}
    for source in sources:
        for (target, dataset), trials in pick(source.done, adversary=adversary).groupby(["target", "dataset"]):
            gain = (trials[f"{guess}_accuracy"] - trials.baseline_accuracy).groupby(trials.seed).mean()
            gains[target, dataset] = estimate(gain) if len(gain) >= _LEAST_SEEDS else estimate([gain.mean()])
    if not gains:
        return Verdict(NOT_RUN)
    helped = sum(gain.low > 0 for gain in gains.values())
    least, most = (cells.number(end(gain.mean for gain in gains.values()), "+") for end in (min, max))
    unsure = sorted({cells.data_name(dataset) for (_, dataset), gain in gains.items() if not gain.low > 0})
    evidence = (
        f"the gain's interval is above 0 for {helped} of {len(gains)} pairs of target and data set"
        f"{f' (the others are on {cells.listing(unsure)})' * bool(unsure)}; "
        f"the mean gain in accuracy is {least}{f' to {most}' * (least != most)}"
    )
    if helped:
        return Verdict(REPRODUCED if helped == len(gains) else PARTLY, evidence)
    return Verdict(NOT_REPRODUCED if all(gain.high <= 0 for gain in gains.values()) else INCONCLUSIVE, evidence)


def beats_the_control(sources: Iterable[Source]) -> Verdict:
    """Our own question: does the best attack beat the best adversary that never sees the model?"""
    if not (summaries := [source.run.summary.query("seeds > 0") for source in sources]):
        return Verdict(NOT_RUN)
    summary = pd.concat(summaries, ignore_index=True)
    leaks = summary.verdict == LEAKS
    counts = ", ".join(f"{each.sum()} of {len(each)} for `{name}`" for name, each in leaks.groupby(summary.target))
    evidence = (
        f"settings that leak: {counts}; the largest gain is {cells.number(summary.gain.max(), '+')}. "
        f"Ferry's corrected guess is less accurate than that adversary in "
        f"{(summary.corrected_accuracy < summary.no_model_accuracy).sum()} of {len(summary)} settings"
    )
    return Verdict(f"in {leaks.sum()} of {len(summary)} settings", evidence)
