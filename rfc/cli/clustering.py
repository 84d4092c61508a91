"""How one clustering is printed: its table, its scores, and what it guarantees."""

import math
import sys
from typing import Any

import numpy as np

from rfc import checks, metrics
from rfc.cli.display import print_table
from rfc.clustering import CertifiedKMeans
from rfc.clustering.certified import promise_of
from rfc.datasets import Dataset
from rfc.datasets.table import listing
from rfc.metrics import cells
from rfc.metrics.counts import count_table, entropy_caveats, ratio_direction
from rfc.report.wording import count, number

_MOST_CLUSTERS = 60
_LEAST_CELL = 10  # rows. In a smaller one, each person moves the balance by over 0.1


def show_clustering(data: Dataset, labels: np.ndarray, with_features: bool) -> dict[str, Any]:
    """Every score, the counts behind them, and the cell that sets the balance. Returns the same for --json."""
    groups = checks.groups(data.sensitive_features)
    scores = metrics.score(labels, sensitive_features=groups, X=data.X if with_features else None, y=data.labels)
    fields = {"scores": dict(scores)}
    entropies = zip(groups.names.tolist(), scores.pop("group_entropy"), strict=True)
    scores |= {f"group_entropy of {listing([group])}": value for group, value in entropies if groups.plain}
    print_table([[name, number(value)] for name, value in scores.items()])
    direction = ", or ".join(ratio_direction(each.labels) for each in groups.each)
    print(f"min_cluster_ratio is that of {direction}. Higher need not be fairer.")
    fields |= show_batch(data, labels)
    for caveat in {text for each in groups.each for text in entropy_caveats(groups.counts @ each.members)}:
        print(f"warning: {caveat}", file=sys.stderr)
    return fields


def show_batch(data: Dataset, labels: np.ndarray) -> dict[str, Any]:
    """The rows of each cluster and group, and the balance."""
    groups, clusters = checks.sensitive(data.sensitive_features), checks.categories(labels, "labels")
    counts, names = count_table(clusters.codes, groups.codes, len(groups.names)), clusters.names.tolist()
    for attribute in groups.each:
        _show_counts(names, attribute.labels, counts @ attribute.members, counts.sum(axis=1))
    if max(len(each.names) for each in groups.each) < 2:
        print("\nThese rows hold only one group, so they have no balance.")
        return {"rows": len(labels), "balance": None, "bounds": None, "worst": None, "cells": []}
    cell = "cluster {cluster!r} for group {group!r}: {count:,} of its {cluster_size:,} rows ({share:.1%})"
    worst = metrics.worst_cell(labels, sensitive_features=groups)
    print(f"\nThe balance is {metrics.balance(labels, sensitive_features=groups):.3f}.", end=" ")
    print(f"The worst is {cell.format_map(worst)}, against {worst['overall_share']:.1%} of all rows.", flush=True)
    described = cells.describe(clusters, groups)
    everyone, their_groups = data.with_dropped(labels)
    least, most = metrics.balance_bounds(everyone, sensitive_features=their_groups)
    if their_groups.has_gaps:
        print(
            f"That leaves out {count(their_groups.ungrouped, 'row')} with no group. With them, the true balance is "
            f"between {least:.3f} and {most:.3f}."
        )
    return {
        "rows": len(labels),
        "bounds": [least, most],
        **{key: described[key] for key in ("balance", "worst", "cells")},
    }


def _show_counts(clusters: list[Any], groups: list[Any], table: np.ndarray, sizes: np.ndarray) -> None:
    given = table.sum(axis=1)
    small = np.outer(given, table.sum(axis=0)) < _LEAST_CELL * table.sum()
    lines = [["cluster", *(listing([name]) for name in groups), "no group", "rows"]]
    whole = ("all", table.sum(axis=0), sizes.sum(), small[0] & False)
    for name, held, size, marks in [*list(zip(clusters, table, sizes, small, strict=True))[:_MOST_CLUSTERS], whole]:
        shown = [
            f"{n:,} ({n / max(held.sum(), 1):.1%}){' *' * mark}" for n, mark in zip(held, marks.tolist(), strict=True)
        ]
        lines.append([listing([name]), *shown, f"{size - held.sum():,}", f"{size:,}"])
    missing = int((sizes - given).sum())
    print()
    print_table([line if missing else [*line[:-2], line[-1]] for line in lines])
    if len(clusters) > _MOST_CLUSTERS:
        print(f"Only the first {_MOST_CLUSTERS} of {len(clusters):,} clusters are listed.")
    if missing:
        print(f"{count(missing, 'row')} gave no group.")
    if small.any():
        print(
            f"* Too small to mean much: {count(int(small.sum()), 'cell')} would hold under {_LEAST_CELL} people even "
            "at the overall share, so one person more or less changes the balance a lot."
        )


def show_promise(model: object, data: Dataset, labels: np.ndarray) -> dict[str, Any] | None:
    """Only if the model has a proof, and these labels pass its check."""
    groups = checks.sensitive(data.sensitive_features)
    promise = promise_of(model, groups)
    if promise is None or not promise.kept_by(labels):
        print("\nNothing is guaranteed against liars.")
        return None
    names = listing([label for each in groups.each for label in each.labels])
    print(
        f"\nGuaranteed: the true balance is at least {promise.floor:g}, whoever lies and whatever they report, as "
        f"long as at most {promise.liars:,} do. That covers a refit too.\nIt is about the groups {names}."
    )
    if groups.has_gaps:
        print(f"It holds whatever the groups are of the {count(groups.ungrouped, 'row')} that gave none.")
    return {"liars": promise.liars, "floor": promise.floor}


def show_price(model: CertifiedKMeans) -> None:
    moved = listing([f"{people:,} of group {listing([group])}" for group, people in model.moved_.items()], 50)
    print(f"Against group-blind k-means, its cost changes by {model.extra_cost_:+z.1%}, and it moves {moved}.")


def show_certificate(data: Dataset, labels: np.ndarray, liars: int | None, floor: float) -> dict[str, Any]:
    liars = math.ceil(len(labels) / 100) if liars is None else liars
    labels, groups = data.with_dropped(labels)
    rows = [["", f"least balance if {liars:,} are wrong", f"most that may be wrong for {floor:g}"]]
    fields: dict[str, Any] = {"liars": liars, "floor": floor}
    below = "may be below it already" if groups.has_gaps else "below it already"
    for scored, who in [("everyone", "among everyone"), ("others", "among those recorded rightly")]:
        most = metrics.certified_liars(labels, sensitive_features=groups, floor=floor, scored=scored)
        least = metrics.certified_balance(labels, sensitive_features=groups, liars=liars, scored=scored)
        fields[scored] = {"least_balance": least, "most_liars": most}
        rows.append([who, f"{least:.3f}", below if most is None else f"{most:,}"])
    print("\nCertificate for these fixed clusters, if some recorded groups are wrong and nobody is moved:")
    print_table(rows)
    print("This does not cover a refit: fewer people may break the floor by lying before the clusters are made.")
    print("rfc coalition finds how few.")
    return fields
