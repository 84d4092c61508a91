"""The run folders that the page rests on, with their scores by seed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rfc
from reproduction.experiments import EXPERIMENTS, Experiment
from rfc import Run
from rfc.judging.summary import SETTING

MAIN = ("balance", "entropy", "nmi", "acc")
FURTHER = (
    "min_cluster_ratio",
    "cluster_l1",
    "cluster_kl",
    "silhouette_diff",
    "group_entropy_a",
    "group_entropy_b",
    "ari",
    "silhouette",
)
CONDITIONS = ("clean", "random", "attacked")
_SCORES = [*MAIN, *FURTHER, "value", "occupied_clusters", "largest_cluster_share"]


@dataclass(frozen=True, eq=False)
class Source:
    """One experiment's run. `queried` and `fresh` have a row per trial, and the columns `SCORE_CONDITION`."""

    experiment: Experiment
    cut: bool
    run: Run

    @cached_property
    def done(self) -> pd.DataFrame:
        return self.run.trials[self.run.trials.status == "done"]

    @property
    def planned(self) -> int:
        return len(self.run.metadata["trials"])

    @property
    def finished(self) -> bool:
        return len(self.done) == self.planned

    @property
    def cpu_seconds(self) -> float:
        return sum(
            sitting["driver_cpu_seconds"] + sum(node["cpu_seconds"] for node in sitting["nodes"].values())
            for sitting in self.run.metadata.get("usage", [])
        )

    @cached_property
    def queried(self) -> pd.DataFrame:
        """On the victim seed that the search queried, which is what the papers report."""
        return self._by_trial("replay == 0")

    @cached_property
    def fresh(self) -> pd.DataFrame:
        """The mean over victim seeds that the search never saw. Empty without replays."""
        return self._by_trial("replay > 0")

    def _by_trial(self, which: str) -> pd.DataFrame:
        results = self.run.results.query(which)
        entropies = {f"group_entropy_{name}": results.group_entropy.str[place] for place, name in enumerate("ab")}
        pools = results.trial.map(self.run.trials.set_index("trial").pool).fillna(0)
        scores = results.assign(**entropies, pool=pools).astype(dict.fromkeys(_SCORES, float))
        wide = scores.groupby([*SETTING, "pool", "seed", "condition"], sort=False)[_SCORES].mean().unstack("condition")
        columns = pd.MultiIndex.from_product([_SCORES, CONDITIONS])
        return wide.reindex(columns=columns).set_axis(columns.map("_".join), axis=1).reset_index()


Evidence = dict[str, Source]


def gather(runs: Path) -> Evidence:
    """For each experiment that has results: its full run, unless that is unfinished and there is a cut one."""
    evidence = {}
    for experiment in EXPERIMENTS:
        folders = {cut: experiment.folder(runs, cut) for cut in (False, True)}
        found = [Source(experiment, cut, rfc.load_run(at)) for cut, at in folders.items() if (at / "run.json").exists()]
        found = [each for each in found if len(each.done)]
        if found:
            evidence[experiment.name] = found[0] if found[0].finished else found[-1]
    return evidence


def pick(table: pd.DataFrame, /, **equal: Any) -> pd.DataFrame:
    return table[np.logical_and.reduce([table[column].to_numpy() == value for column, value in equal.items()])]
