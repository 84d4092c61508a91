"""rfc assign, rfc scorecard and rfc monitor: the commands on a saved model."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import rfc
from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.cli import options
from rfc.cli.answering import Reply, Status
from rfc.cli.cluster import with_warnings
from rfc.cli.flags import flag, with_flags
from rfc.spec import TableSpec

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.")]
_ROW_BY_ROW = "Place each row by itself, without meeting the quotas on this batch. A blind model always does."


@with_flags
def assign(
    model: Model,
    data: options.Data,
    *,
    out: Annotated[Path, flag("FILE", "A new .csv or .parquet file, a row for each input row.")],
    row_by_row: Annotated[bool, flag("", _ROW_BY_ROW, "--row-by-row")] = False,
    liars: Annotated[float | None, flag("N", "For certified-kmeans, another count or share for this batch.")] = None,
    accept_drift: options.AcceptDrift = False,
    table: TableSpec,
) -> Reply:
    """Place new people in the clusters of a saved model. A blind model needs no group column."""
    from rfc import checks
    from rfc.cli import clustering, display, export
    from rfc.deploy import describing
    from rfc.deploy.results import AssignResult
    from rfc.report.render import terminal

    export.check_target(out)
    saved = rfc.load_model(model)
    clusterer, dataset = saved.clusterer, saved.read(data, accept_drift=accept_drift, **table.stated())
    guarded = isinstance(clusterer, rfc.clustering.CertifiedKMeans) and not row_by_row
    if liars is not None:
        if not guarded:
            raise InputError("--liars is for a batch of certified-kmeans; no other has a guarantee")
        clusterer.set_params(liars=liars).check(clusterer.cluster_centers_)
    try:
        labels, cautions = with_warnings(partial(saved.place, dataset, row_by_row))
    except rfc.Refusal as refusal:
        raise InputError(f"{refusal}. Use a larger batch, fewer --liars, or --row-by-row with no guarantee") from None
    display.show_notice(dataset)
    export.write_table(out, dataset.per_row(cluster=labels))
    groups = checks.sensitive(dataset.sensitive_features)
    promise = describing.promise(clusterer, labels, groups) if guarded else None
    found = AssignResult(**dict(describing.headcount(labels, groups)), out=out, guarantee=promise, warnings=cautions)
    how = ""
    if guarded:
        how = clustering.promise(promise, found.no_group)
    elif saved.is_blind:
        how = "Each row was placed by its features alone. rfc monitor watches the balance over time."
    elif row_by_row:
        how = "Each row was placed by itself, so no quota or guarantee was enforced."
    terminal.show(*clustering.headcount(found), how, export.written("The clusters are", out))
    terminal.warn(found.warnings)
    return Reply(found)


def scorecard(
    model: Model,
    *,
    sql: Annotated[Path | None, flag("FILE", "A new .sql file for the rule, as one SQL expression.")] = None,
) -> Reply:
    """Show a blind model's rule in the table's own columns and units."""
    from rfc.cli import export
    from rfc.datasets.table import listing
    from rfc.deploy.results import ScorecardLine, ScorecardResult
    from rfc.report.blocks import Table
    from rfc.report.render import terminal

    saved = rfc.load_model(model)
    card = saved.scorecard()
    if sql:
        export.check_target(sql, (".sql",), "--sql")
        write_whole(sql, f"{saved.sql()}\n".encode())
    points = zip(card.index, card.to_numpy(), strict=True)
    lines = [ScorecardLine(column=column, term=term, points=each) for (column, term), each in points]
    found = ScorecardResult(clusters=card.columns.tolist(), lines=lines, sql=sql)
    rows = [[f"{line.column} {line.term}".strip(), *(f"{each:z.6g}" for each in line.points)] for line in found.lines]
    headers = ["points for cluster", *(listing([name]) for name in found.clusters)]
    caption = "A person goes to the cluster with the most points. A category that is not listed gives none."
    terminal.show(Table.of_text(headers, rows, caption=caption), export.written("The SQL is", sql) if sql else "")
    return Reply(found)


@with_flags
def monitor(
    model: Model,
    batches: Annotated[
        list[str], typer.Argument(metavar="BATCH...", help="Every table of new people since the fit, in order.")
    ],
    *,
    floor: Annotated[float | None, flag("F", "The least balance. Default: the model's own, or else 0.8.")] = None,
    table: TableSpec,
) -> Reply:
    """Watch a saved model's balance over time, and exit with 3 once there is evidence that it is below the floor."""
    from rfc.deploy.alarm import RISK
    from rfc.report.blocks import Table
    from rfc.report.render import terminal

    found, cautions = with_warnings(partial(rfc.deploy.monitor, model, batches, floor=floor, **table.stated()))
    found = found.model_copy(update={"warnings": [*found.warnings, *cautions]})
    rows = []
    for batch in found.batches:
        balances = ["-" if each is None else f"{each:.3f}" for each in (batch.balance, batch.balance_so_far)]
        rows.append([batch.name, f"{batch.rows:,}", f"{batch.with_group:,}", *balances, f"{batch.evidence:.3g}"])
    headers = ["batch", "people", "with a group", "balance", "so far", "evidence"]
    caption = f"A small batch's balance is low by chance. The evidence allows for that, and {1 / RISK:g} is an alarm."
    if found.suspect is None:
        answer = f"No alarm: there is no evidence yet that the balance is below {found.floor:g}."
    else:
        cell = found.suspect
        answer = (
            f"Alarm after {found.batches[cell.batch].name}: the balance is below {found.floor:g}. Cluster "
            f"{cell.cluster!r} has too {'few' if cell.too_few else 'many'} of group {cell.group!r}.\n"
            "Refit on recent people with rfc cluster --start."
        )
    terminal.show(Table.of_text(headers, rows, caption=caption), answer)
    terminal.warn(found.warnings)
    return Reply(found, Status.NOT_PASSED if found.alarm else Status.DONE)
