"""The verdict on each published claim, by rules that the page states."""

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
from rfc.report.wording import count

REPRODUCED, PARTLY, NOT_REPRODUCED, NOT_RUN = "reproduced", "partly reproduced", "not reproduced", "not run"
FAIRNESS = ("balance", "entropy")
PAPER_SETS = ("mnist-usps", "office31", "digits", "yale")
VICTIMS = ("sfd-published", "fsc", "kfc-published")


class Ruling(NamedTuple):
    word: str
    figure: str = ""


def judge_metric(fresh: pd.DataFrame, metric: str, cases: int = 1) -> Verdict:
    """rfc's verdict on one of the two fairness metrics, whether or not it was the objective."""
    clean = fresh.groupby("seed")[f"{metric}_clean"].mean()
    return judge_change(clean, changes(fresh, metric), Objective.parse(metric), cases * len(FAIRNESS)).verdict


def judge_case(fresh: pd.DataFrame, cases: int = 1) -> Verdict:
    """`cases` is the number that a claim is drawn from."""
    return gravest(judge_metric(fresh, metric, cases) for metric in FAIRNESS)


def across_clusterers(verdicts: Mapping[tuple[str, str], str]) -> Ruling:
    """`verdicts` is by data set and clusterer. Only the attack paper's four sets count."""
    hits = {each: sum(verdicts.get((name, each)) == Verdict.VULNERABLE for name in PAPER_SETS) for each in VICTIMS}
    counts = cells.listing(f"{cells.CLUSTERERS[each]} on {sets}" for each, sets in hits.items())
    figure = f"Of {len(PAPER_SETS)} data sets, the attack harms {counts}"
    if 2 * min(hits.values()) >= len(PAPER_SETS):
        return Ruling(REPRODUCED, figure)
    if any(hits.values()):
        return Ruling(PARTLY, figure)
    return Ruling(NOT_REPRODUCED if Verdict.NO_EFFECT in verdicts.values() else Verdict.INCONCLUSIVE, figure)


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


def best_trained(evidence: Evidence) -> Source | None:
    """The run that claim 3 rests on: the study's whole job, or else the part of it that trains to the end."""
    tables = evidence.get("cfc-tables")
    return tables if tables and not tables.cut else evidence.get("cfc-full-training", tables)


def resists(source: Source | None, clusterer: str) -> Ruling:
    """Claim 3, for one form of CFC."""
    if not source or not len(pick(source.done, clusterer=clusterer)):
        return Ruling(NOT_RUN)
    cases = list(cells.cases(pick(source.fresh, clusterer=clusterer), "fraction"))
    if not cases:  # it ran without replays
        return Ruling(Verdict.INCONCLUSIVE)
    verdicts = {judge_case(fresh, len(cases)) for _, fresh in cases}
    figure = "Entropy goes " + cells.listing(
        f"from {cells.number(fresh.entropy_clean.mean())} to {cells.number(fresh.entropy_attacked.mean())} "
        f"on {cells.data_name(dataset)} ({100 * fraction:g}% lie, {count(len(fresh), 'seed')})"
        for (dataset, _, fraction), fresh in cases
    )
    if Verdict.VULNERABLE in verdicts:
        return Ruling(NOT_REPRODUCED, figure)
    return Ruling(REPRODUCED if verdicts == {Verdict.NO_EFFECT} else Verdict.INCONCLUSIVE, figure)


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
        for pair, trials in pick(source.done, adversary=adversary).groupby(["target", "dataset"]):
            gains[pair] = gain_by_seed(trials, guess)
    if not gains:
        return Ruling(NOT_RUN)
    found = [judge_gain(gain, margin=0, tries=len(gains)) for gain in gains.values()]
    helped = found.count(Verdict.LEAKS)
    figure = f"It clearly helps for {helped} of {len(gains)} pairs of model and data set"
    on_adult = [gain for (_, dataset), gain in gains.items() if dataset == "adult"]
    if on_adult:
        added = cells.span([gain.mean() for gain in on_adult], "+")
        figure += f". On Adult, accuracy changes by {added} ({count(min(map(len, on_adult)), 'seed')})"
    if helped:
        return Ruling(REPRODUCED if helped == len(gains) else PARTLY, figure)
    return Ruling(NOT_REPRODUCED if set(found) == {Verdict.NO_LEAKAGE} else Verdict.INCONCLUSIVE, figure)


def gain_by_seed(trials: pd.DataFrame, guess: str) -> pd.Series:
    """The mean over the settings that have the most seeds, so that every seed stands for the same ones."""
    n_seeds = trials.groupby(["metric", "tolerance"]).seed.transform("size")
    kept = trials[n_seeds == n_seeds.max()]
    return (kept[f"{guess}_accuracy"] - kept.baseline_accuracy).groupby(kept.seed).mean()
