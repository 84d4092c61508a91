"""rfc assign, rfc repair and rfc price"""

import sys
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import rfc
from rfc._util.errors import InputError
from rfc.cli import options
from rfc.cli.answering import Reply
from rfc.cli.flags import flag, with_flags
from rfc.spec import FLOOR, DataSpec, TableSpec

_MOST_LINES = 20
Floor = Annotated[float, flag("F", "The least balance.")]


@with_flags
def assign(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that rfc cluster --save wrote.")],
    data: options.Data,
    *,
    out: Annotated[Path, flag("FILE", "A new .csv or .parquet file, a row for each input row.")],
    row_by_row: Annotated[
        bool, flag("", "Place each row by itself, without meeting the quotas on this batch.", "--row-by-row")
    ] = False,
    liars: Annotated[float | None, flag("N", "For certified-kmeans, another count or share for this batch.")] = None,
    accept_drift: options.AcceptDrift = False,
    table: TableSpec,
) -> Reply:
    """Place new people in the clusters of a saved model."""
    from rfc.cli import clustering, display, export

    export.check_target(out)
    saved = rfc.load_model(model)
    clusterer, dataset = saved.clusterer, saved.read(data, accept_drift=accept_drift, **table.stated())
    if liars is not None:
        if row_by_row or "liars" not in clusterer.get_params():
            raise InputError("--liars is for a batch of certified-kmeans; nothing else has a guarantee")
        clusterer.set_params(liars=liars).check(clusterer.cluster_centers_)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", rfc.ClusteringWarning)
            labels = saved.place(dataset, row_by_row)
    except rfc.Refusal as refusal:
        raise InputError(f"{refusal}. Use a larger batch, fewer --liars, or --row-by-row with no guarantee") from None
    display.show_notice(dataset)
    export.write_table(out, dataset.per_row(cluster=labels))
    fields = clustering.show_batch(dataset, labels) | {"out": out, "guarantee": None}
    if row_by_row:
        print("Each row was placed by itself, so no quota or guarantee was enforced.")
    elif isinstance(clusterer, rfc.clustering.CertifiedKMeans):
        fields["guarantee"] = clustering.show_promise(clusterer, dataset, labels)
    cautions = [str(each.message) for each in caught]
    for caution in cautions:
        print(f"warning: {caution}", file=sys.stderr)
    print(f"\nThe clusters are in {out}")
    return Reply(lambda: fields | {"warnings": cautions})


@with_flags
def repair(
    data: options.Data,
    *,
    clusters: Annotated[str, flag("COL", DataSpec.options()["clusters"].help)],
    out: Annotated[Path, flag("FILE", "A new .csv or .parquet file, a row for each person who moves.")],
    floor: Floor = FLOOR,
    liars: Annotated[float, flag("N", "Keep the floor even if this count or share of the reports is false.")] = 0,
    table: TableSpec,
) -> Reply:
    """Make a segmentation that exists fair, by moving as few people as possible."""
    import numpy as np

    from rfc import checks
    from rfc.cli import clustering, display, export
    from rfc.datasets.table import listing
    from rfc.deploy.repairing import is_noise

    export.check_target(out)
    # Whoever is in a segment counts towards its balance, so only those who have none are dropped.
    reading = dict(table) | {"keep_missing": table.keep_missing or table.drop_missing}
    dataset = rfc.datasets.load(data, **reading, clusters=clusters)
    assert dataset.clusters is not None
    groups, X = dataset.sensitive_features, dataset.X if dataset.X.size else None
    fixed = rfc.repair(dataset.clusters, X, sensitive_features=groups, floor=floor, liars=liars)
    moves = fixed.moves.assign(row=dataset.rows[fixed.moves.row])
    if dataset.ids is not None:
        moves.insert(1, "id", dataset.ids[fixed.moves.row])
    display.show_notice(dataset)
    export.write_table(out, moves)
    segmented = ~is_noise(checks.categories(dataset.clusters, "labels"))
    among = checks.sensitive(groups)[segmented]
    before = rfc.metrics.balance(dataset.clusters[segmented], sensitive_features=among)
    least = "No fewer would do." if fixed.fewest else "It is not proven that no fewer would do."
    print(f"The balance was {before:.3f}. {len(moves):,} of {len(dataset.groups):,} people move. {least}")
    if len(counts := moves.value_counts(["group", "from", "to"])):
        lines = [[*(listing([name]) for name in key), f"{count:,}"] for key, count in counts[:_MOST_LINES].items()]
        display.print_table([["group", "from", "to", "people"], *lines])
        print(f"  and {len(counts) - _MOST_LINES:,} rarer kinds of move\n" * (len(counts) > _MOST_LINES), end="")
    if not segmented.all():
        noise = Counter(dataset.groups[~segmented].tolist())
        by_group = listing([f"{group} ({people:,})" for group, people in noise.items()])
        print(f"{noise.total():,} people are noise, in no segment: {by_group}. They stay so, and count in no figure.")
        dataset = replace(dataset, groups=among.values, protected=among)
    fields = clustering.show_batch(dataset, fixed.labels[segmented]) | {"noise": int(np.sum(~segmented))}
    print(f"\nThe moves are in {out}, nearest first.")
    return Reply(lambda: fields | {"balance_before": before, "moved": len(moves), "fewest": fixed.fewest, "out": out})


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
    from rfc.report.figures import drawing
    from rfc.report.figures.price import chart

    if figure:
        export.check_target(figure, (".png", ".pdf"), "--figure")
    dataset = rfc.datasets.load(data, **dict(table))
    (blind,) = options.ClustererSpec(clusterer=["kmeans"], k=k).models(dataset)
    prices = rfc.deploy.price_of_guarantee(
        dataset.X, sensitive_features=dataset.sensitive_features, n_clusters=blind.n_clusters, floor=floor
    )
    display.show_notice(dataset)
    lines = [
        [row.clusterer, row.survived, f"{row.balance:.3f}", f"{row.extra_cost:+z.1%}"]
        for row in prices.assign(survived=prices.liars.astype("string").fillna("no guarantee")).itertuples()
    ]
    display.print_table([["", f"liars survived at {floor:g}", "balance", "cost over kmeans"], *lines])
    if figure:
        title = f"{dataset.name}, k = {blind.n_clusters}, floor {floor:g}"
        export.write_bytes(figure, drawing.image(chart(prices, title), figure.suffix.lower()[1:]))
        print(f"\nThe figure is in {figure}")
    return Reply(lambda: {"floor": floor, "prices": prices, "figure": figure})
