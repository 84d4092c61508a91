"""Watching a deployed model's balance, batch by batch."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks
from rfc._util.errors import InputError
from rfc._util.result import Name, Result
from rfc.clustering import BlindKMeans
from rfc.datasets import Dataset
from rfc.datasets.recognising import distinct, recognised
from rfc.deploy.alarm import RISK, Alarm
from rfc.deploy.saved import SavedModel, load_model
from rfc.metrics import counts
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, checked


class WatchedBatch(Result):
    """One batch of people."""

    name: str
    rows: int
    with_group: int
    balance: float | None
    """Of those with a group. In a small batch it is low by chance."""
    balance_so_far: float | None
    """Of all batches up to this one."""
    evidence: float
    """That the balance is below the floor. 20 raises the alarm."""


class Suspect(Result):
    """The cell with the most evidence when the alarm was raised."""

    batch: int
    """That raised it, from 0."""
    cluster: Name
    group: Name
    too_few: bool
    """Or else too many."""


class Monitoring(Result):
    """A model's balance over time."""

    floor: float
    alarm: bool
    """Whether there was evidence, after any batch, that the balance is below the floor."""
    suspect: Suspect | None
    batches: list[WatchedBatch]
    warnings: list[str]
    """How the batches differ from the fitted table."""


def monitor(
    model: SavedModel | str | PathLike[str], batches: Iterable[object], *, floor: float | None = None, **options: Any
) -> Monitoring:
    """Look for evidence that a saved model's balance is below the floor.

    Each person is placed by themselves. However many batches there are, and however often this is called with one
    more, a fair model raises the alarm in at most 5% of histories.

    Parameters
    ----------
    model : SavedModel, str or path
    batches : iterable of files or tables
        All since the model was fitted, in order, with nobody twice. Only the people who have a group count, so they
        must be typical of the others.
    floor : float, default=None
        The least balance. By default the model's own, or else 0.8.
    **options
        Those of `rfc.datasets.load`.

    Returns
    -------
    Monitoring
    """
    saved = model if isinstance(model, SavedModel) else load_model(model)
    clusterer, known = saved.clusterer, distinct(saved.clusterer.attributes_)
    floor = checked(BalanceFloor, clusterer.get_params().get("floor", FLOOR) if floor is None else floor, "floor")
    names = pd.Index(clusterer.rule_.names if isinstance(clusterer, BlindKMeans) else range(clusterer.n_clusters))
    alarm = Alarm(len(names), [len(each.names) for each in known], floor)
    totals = [np.zeros((len(names), len(each.names)), int) for each in known]
    watched, warnings, suspect = list[WatchedBatch](), list[str](), None
    for name, data in _read(saved, batches, options):
        warnings += [f"{name}: {line}" for line in data.surprises]
        clusters, groups = names.get_indexer(saved.place(data, row_by_row=True)), _groups(saved, data)
        alarm.update(clusters, groups)
        tables = [np.zeros_like(total) for total in totals]
        for table, total, own in zip(tables, totals, groups, strict=True):
            np.add.at(table, (clusters[own >= 0], own[own >= 0]), 1)
            total += table
        if suspect is None and alarm.evidence >= 1 / RISK:
            attribute, cluster, group, too_few = alarm.suspect
            label = known[attribute].labels[group]
            suspect = Suspect(batch=len(watched), cluster=names[cluster], group=label, too_few=too_few)
        batch = WatchedBatch(
            name=name,
            rows=len(clusters),
            with_group=int(np.count_nonzero(np.max(groups, axis=0) >= 0)),
            balance=_balance(tables),
            balance_so_far=_balance(totals),
            evidence=alarm.evidence,
        )
        watched.append(batch)
    if not any(batch.with_group for batch in watched):
        raise InputError("nobody in these batches has a group, so their balance is unknown; --group names the column")
    return Monitoring(floor=floor, alarm=suspect is not None, suspect=suspect, batches=watched, warnings=warnings)


def _read(saved: SavedModel, batches: Iterable[object], options: dict[str, Any]) -> Iterator[tuple[str, Dataset]]:
    """A batch that has drifted is taken, since that is when a model turns unfair."""
    if isinstance(batches, str | PathLike) or hasattr(batches, "columns"):
        batches = [batches]
    seen = set[Path]()
    for number, source in enumerate(batches, 1):
        name = f"batch {number}"
        if isinstance(source, str | PathLike):
            name, path = str(source), Path(source).expanduser().resolve()
            if path in seen:
                raise InputError(f"{name} is given twice, which would count its people twice")
            seen.add(path)
        keeping = {"keep_missing": not options.get("drop_missing")}
        yield name, saved.read(source, **options | keeping | {"accept_drift": True, "strict": True})


def _groups(saved: SavedModel, data: Dataset) -> list[np.ndarray]:
    """For each attribute, the place of each row's group among the model's, or -1."""
    known = distinct(saved.clusterer.attributes_)
    if not data.has_groups:
        return [np.full(len(data.X), -1) for _ in known]
    return [each.levels for each in recognised(checks.sensitive(data.sensitive_features), known, len(data.X))]


def _balance(tables: list[np.ndarray]) -> float | None:
    """None unless some attribute has two groups among these people."""
    held = [table[table.any(axis=1)][:, table.any(axis=0)] for table in tables]
    return min((counts.balance(table) for table in held if table.shape[1] > 1), default=None)
