"""One call that answers how fair a clustering is, how few liars break it, whether it leaks, and what to deploy."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from rfc import datasets
from rfc.auditing.request import AuditRequest, Stage, choose
from rfc.auditing.result import Audit, load_audit
from rfc.auditing.steps import carry_out
from rfc.judging.audit import AuditOutcome
from rfc.spec import DataSpec, RunSpec, TableSpec, with_keywords
from rfc.spec.audit import AuditSpec

__all__ = ["Audit", "AuditOutcome", "audit", "load_audit"]


@with_keywords
def audit(
    data: object,
    *,
    k: int | None = None,
    clusterer: object = None,
    param: Mapping[str, Any] | Sequence[str] | str | None = None,
    clusters: str | int | None = None,
    spec: AuditSpec,
    where: RunSpec,
    table: TableSpec,
    aggregate_only: bool = False,
    progress: Stage | None = None,
) -> Audit:
    """Audit one clustering of a table. It chooses its own searches, budgets and seeds. docs/audit.md has the method.

    Args:
        data: A file, a named data set, a pandas, Polars or Arrow table, or a `Dataset`.
        k: The number of clusters.
        clusterer: A name, `module:name`, or an estimator or function as `attack` takes it. Default: fair-kmeans.
        param: Its parameters, as a mapping or as NAME=VALUE texts.
        clusters: The column of a clustering that exists, in place of a clusterer. It cannot be refitted.
        aggregate_only: Leave everything about individuals out of the page that is written into `out`.
        progress: Called with a stage's name, its steps that are done, and their total.
    """
    reading = DataSpec(**dict(table), clusters=clusters)
    dataset = data if isinstance(data, datasets.Dataset) else datasets.load(data, spec=reading)
    source = str(data) if isinstance(data, str | PathLike) else None
    return carry_out(
        AuditRequest(dataset, choose(dataset, clusterer, k, param), spec, source, reading),
        where,
        progress,
        aggregate_only,
    )
