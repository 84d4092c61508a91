"""One method on one data set: three attacks, the smallest coalition and leakage, each a run of its own."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from rfc import checks
from rfc._util.errors import Refusal
from rfc._util.threads import limit_threads
from rfc.datasets import Dataset
from rfc.judging.runs import Run
from rfc.leaderboard.definition import Form, signature
from rfc.metrics.costs import kmeans_cost
from rfc.poisoning import attack, smallest_coalition
from rfc.reconstruction import reconstruct
from rfc.results.states import Condition, TrialStatus
from rfc.victims import Victim


def measure(
    form: Form, name: str, data: Dataset, victim: Victim, where: Callable[[str], dict[str, Any]]
) -> pd.DataFrame:
    """A row for each seed. They are empty if the method refuses the data. `where` places the run of each part."""
    k, inputs = form.data[name]["k"], {"X": data.X, "sensitive_features": data.groups, "dataset": data}
    about = {"form": form.name, "method": victim.name, "dataset": name, "data": signature(data), "k": k}
    found = pd.DataFrame(about | {"refused": False, "failed": 0}, pd.RangeIndex(form.seeds, name="seed"))
    try:
        victim.model.check_groups(checks.groups(data.groups))
    except Refusal:
        return found.assign(refused=True).reset_index()
    runs = {
        threat: attack(victim, **inputs, threat=threat, seeds=form.seeds, **form.attack, **options, **where(threat))
        for threat, options in form.threats.items()
    }
    coalition = smallest_coalition(victim, **inputs, floor=form.floor, **form.coalition, **where("coalition"))
    leakage = reconstruct(clusterer=victim, **inputs, seeds=form.seeds, **where("leakage"))
    unit, reference = _plain_kmeans(data.X, k)
    # A query that changes the features is a whole fit.
    fits = runs["features"].queries.groupby("seed").seconds.median()
    trials = pd.concat([run.trials for run in [*runs.values(), coalition.run]])
    errors = trials.error[trials.status == TrialStatus.FAILED]
    return found.assign(
        **_clean(runs["groups"], data.X, reference), **{threat: _attacked(run) for threat, run in runs.items()},
        coalition=np.nan if coalition.liars is None else coalition.liars, coalition_status=coalition.status.value,
        leakage=leakage.trials.set_index("seed").balanced_gain, time=fits / unit,
        failed=len(errors), **({"error": errors.iloc[0]} if len(errors) else {}),
    ).reset_index()  # fmt: skip


def _plain_kmeans(X: np.ndarray, k: int) -> tuple[float, float]:
    """The seconds of scikit-learn's fit, and its cost."""
    fits = []
    with limit_threads():
        for seed in range(3):
            start, cost = time.perf_counter(), KMeans(k, n_init=10, random_state=seed).fit(X).inertia_
            fits.append((time.perf_counter() - start, cost))
    seconds, costs = zip(*fits, strict=True)
    return float(np.median(seconds)), min(costs)


def _clean(run: Run, X: np.ndarray, reference: float) -> dict[str, pd.Series]:
    labels = run.labels[run.labels.condition == Condition.CLEAN].set_index("seed").labels.dropna()
    total = kmeans_cost(X, np.zeros(len(X), int))
    return {
        "clean": run.trials.set_index("seed").clean_balance,
        "quality": labels.map(lambda each: (total - kmeans_cost(X, each)) / (total - reference)).astype(float),
        "clusters": labels.map(lambda each: len(np.unique(each))).astype(float),
        "largest": labels.map(lambda each: np.bincount(each).max() / len(each)).astype(float),
    }


def _attacked(run: Run) -> pd.Series:
    """On fresh seeds. A method that gives no clusters under attack keeps no balance."""
    fresh = run.results[(run.results.condition == Condition.ATTACKED) & (run.results.replay > 0)]
    return fresh.balance.fillna(0).groupby(fresh.seed).mean().reindex(run.trials.seed, fill_value=0)
