"""rfc repair and rfc price"""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rfc
from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.cli import options
from rfc.cli.answering import Reply
from rfc.cli.cluster import FitSpec, fitted, only_model, with_warnings
from rfc.cli.flags import flag, with_flags
from rfc.spec import FLOOR, DataSpec, TableSpec
from rfc.spec.base import Many, option
from rfc.spec.values import Several

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from rfc.deploy.results import RepairResult
    from rfc.report.blocks import Block

_MOST_LINES = 20
_SAVE = "A new file for a model that places people without their group. Only moves that such a rule makes are used."
Floor = Annotated[float, flag("F", "The least balance.")]


class SegmenterSpec(options.ClustererSpec):
    clusterer: Several[str] | None = option(
        None, "NAME", str, "In place of --clusters, the clusterer whose fit with seed 0 is repaired.", Many.COMMAS
    )


@with_flags
def repair(
    data: options.Data,
    *,
    clusters: Annotated[str | None, flag("COL", DataSpec.options()["clusters"].help)] = None,
    out: Annotated[Path, flag("FILE", "A new .csv or .parquet file, a row for each person who moves.")],
    save: Annotated[Path | None, flag("MODEL", _SAVE)] = None,
    floor: Floor = FLOOR,
    liars: Annotated[float, flag("N", "Keep the floor even if this count or share of the reports is false.")] = 0,
    chosen: SegmenterSpec,
    fit: FitSpec,
    table: TableSpec,
) -> Reply:
    """Make a segmentation that exists fair, by moving as few people as possible."""
    from rfc import checks
    from rfc.cli import clustering, display, export, progress
    from rfc.deploy import describing
    from rfc.deploy.repairing import is_noise
    from rfc.deploy.results import RepairResult
    from rfc.report.render import terminal

    export.check_targets(out, save)
    if (clusters is None) == (chosen.clusterer is None) or (clusters and chosen.stated()):
        raise InputError("name the segments either with --clusters, or with --clusterer and its -k and --param")
    if clusters is None:
        dataset = rfc.datasets.load(data, **dict(table))
        before = fitted(only_model(chosen, dataset), dataset, 0, fit)[0].labels_
    else:
        # Whoever is in a segment counts towards its balance, so only those who have none are dropped.
        reading = dict(table) | {"keep_missing": table.keep_missing or table.drop_missing}
        dataset = rfc.datasets.load(data, **reading, clusters=clusters)
        assert dataset.clusters is not None
        before = dataset.clusters
    groups, X = checks.sensitive(dataset.sensitive_features), dataset.X if dataset.X.size else None
    with progress.of_fit():
        work = partial(rfc.repair, before, X, sensitive_features=groups, floor=floor, liars=liars, blind=bool(save))
        fixed, cautions = with_warnings(work)
    moves = fixed.moves.assign(row=dataset.rows[fixed.moves.row])
    if dataset.ids is not None:
        moves.insert(1, "id", dataset.ids[fixed.moves.row])
    display.show_notice(dataset)
    export.write_with_model(out, moves, save, fixed.model, dataset)
    noise = is_noise(checks.categories(before, "labels"))
    labels, among = fixed.labels[~noise], groups[~noise]
    found = RepairResult(
        **dict(describing.headcount(labels, among)),
        balance_before=rfc.metrics.balance(before[~noise], sensitive_features=among),
        moved=len(moves),
        fewest=fixed.fewest,
        noise=noise.sum(),
        out=out,
        model=save,
        guarantee=describing.promise(fixed.model, labels, among),
        future=describing.future(fixed.model),
        warnings=cautions,
    )
    blocks = [*_moves(found, moves, dataset.groups[noise]), *clustering.headcount(found)]
    if save:
        blocks += [clustering.promise(found.guarantee, found.no_group, "the segments"), clustering.future(found.future)]
    terminal.show(*blocks, export.written("The moves, nearest first, are", out, save))
    terminal.warn(found.warnings)
    return Reply(found)


def _moves(found: "RepairResult", moves: "pd.DataFrame", noise: "np.ndarray") -> "list[Block]":
    """`noise` has the groups of those who are in no segment."""
    from rfc.datasets.table import listing
    from rfc.report.blocks import Table

    least = "No fewer would do." if found.fewest else "It is not proven that no fewer would do."
    people = f"{found.moved:,} of {found.rows + found.noise:,} people move"
    counts = moves.value_counts(["group", "from", "to"])
    rows = [[*(listing([name]) for name in key), f"{count:,}"] for key, count in counts[:_MOST_LINES].items()]
    rest = f"There are {len(counts) - _MOST_LINES:,} rarer kinds of move." if len(counts) > _MOST_LINES else ""
    blocks: list[Block] = [
        f"The balance was {found.balance_before:.3f}. {people}. {least}",
        Table.of_text(["group", "from", "to", "people"], rows, caption=rest),
    ]
    if found.noise:
        whose = listing([f"{group} ({count:,})" for group, count in Counter(noise.tolist()).items()])
        blocks.append(
            f"{found.noise:,} people are noise, in no segment: {whose}. They stay so, and count in no figure."
        )
    return blocks


@with_flags
def price(
    data: options.Data,
    *,
    k: Annotated[int | None, flag("K", options.ClustererSpec.options()["k"].help, "-k")] = None,
    floor: Floor = FLOOR,
    figure: Annotated[Path | None, flag("FILE", "A new .png or .pdf file for the figure.")] = None,
    table: TableSpec,
) -> Reply:
    """Show what certified-kmeans costs, against the liars that it survives."""
    from rfc.cli import display, export
    from rfc.deploy.results import PriceResult
    from rfc.report.blocks import Table
    from rfc.report.figures import drawing
    from rfc.report.figures.price import chart
    from rfc.report.render import terminal

    if figure:
        export.check_target(figure, (".png", ".pdf"), "--figure")
    dataset = rfc.datasets.load(data, **dict(table))
    k = only_model(options.ClustererSpec(clusterer=["kmeans"], k=k), dataset).n_clusters
    groups = dataset.sensitive_features
    prices = rfc.deploy.price_of_guarantee(dataset.X, sensitive_features=groups, n_clusters=k, floor=floor)
    display.show_notice(dataset)
    rows = [
        [row.clusterer, row.survived, f"{row.balance:.3f}", f"{row.extra_cost:+z.1%}"]
        for row in prices.assign(survived=prices.liars.astype("string").fillna("no guarantee")).itertuples()
    ]
    if figure:
        title = f"{dataset.name}, k = {k}, floor {floor:g}"
        write_whole(figure, drawing.image(chart(prices, title), figure.suffix.lower()[1:]))
    headers = ["", f"liars survived at {floor:g}", "balance", "cost over kmeans"]
    terminal.show(Table.of_text(headers, rows), export.written("The figure is", figure) if figure else "")
    return Reply(PriceResult(floor=floor, prices=prices, figure=figure))
