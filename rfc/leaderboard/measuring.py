"""One method on one data set: three attacks, the smallest coalition and leakage, each a run of its own."""

import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from rfc import checks
from rfc._util.errors import Refusal
from rfc._util.threads import limit_threads
from rfc.clustering import GroupBlindKMeans
from rfc.datasets import Dataset
from rfc.engine import Stage, run_alone, within
from rfc.judging.runs import Run
from rfc.leaderboard.definition import Form, signature
from rfc.metrics.costs import kmeans_cost
from rfc.poisoning import attack, smallest_coalition
from rfc.reconstruction import reconstruct
from rfc.results.states import Condition, TrialStatus
from rfc.spec import RunSpec
from rfc.victims import Victim, as_victim


def measure(
    form: Form, name: str, data: Dataset, victim: Victim, where: RunSpec, progress: Stage | None
) -> pd.DataFrame:
    """A row for each seed. They are empty if the method refuses the data."""
    k = form.data[name]["k"]
    about = {"form": form.name, "method": victim.name, "dataset": name, "data": signature(data), "k": k}
    found = pd.DataFrame(about | {"refused": False, "failed": 0}, pd.RangeIndex(form.seeds, name="seed"))
    try:
        victim.model.check_groups(checks.groups(data.groups))
    except Refusal:
        return found.assign(refused=True).reset_index()

    def keywords(part: str) -> dict[str, Any]:
        return {
            "X": data.X,
            "sensitive_features": data.groups,
            "dataset": data,
            "where": within(where, part),
            "progress": partial(progress, f"{victim.name} on {name}, {part}") if progress else None,
        }

    attacks = {}
    for threat, options in form.threats.items():
        settings = form.attack | options | keywords(threat)
        attacks[threat] = attack(victim, threat=threat, seeds=form.seeds, only_objective=True, **settings)
    settings = form.coalition | keywords("coalition")
    coalition = smallest_coalition(victim, floor=form.floor, only_objective=True, **settings)
    leakage = reconstruct(clusterer=victim, seeds=form.seeds, **keywords("leakage"))
    unit, reference = run_alone(partial(_plain_kmeans, data.X, k), as_victim(GroupBlindKMeans(k)), where)
    fits = attacks["features"].queries.groupby("seed").seconds.median()  # a query that changes features is a whole fit
    found = found.assign(
        **_clean(attacks["groups"], data.X, reference),
        **{threat: _attacked(run) for threat, run in attacks.items()},
        coalition=np.nan if coalition.liars is None else coalition.liars,
        coalition_status=coalition.status.value,
        leakage=leakage.trials.set_index("seed").balanced_gain,
        time=fits / unit,
    )
    trials = pd.concat([run.trials for run in [*attacks.values(), coalition.run]])
    errors = trials.error[trials.status == TrialStatus.FAILED]
    if len(errors):
        found = found.assign(failed=len(errors), error=errors.iloc[0])
    return found.reset_index()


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
