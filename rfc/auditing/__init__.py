"""One call that answers how fair a clustering is, how few liars break it, whether it leaks, and what to deploy."""

from collections.abc import Mapping, Sequence
from typing import Any

from rfc.auditing.request import AuditRequest
from rfc.auditing.result import Audit, load_audit
from rfc.auditing.steps import carry_out
from rfc.engine import Stage
from rfc.judging.audit_answer import Answer, AuditOutcome
from rfc.report.privacy import redaction
from rfc.spec import DataSpec, RunSpec, TableSpec, with_keywords
from rfc.spec.audit import AuditSpec
from rfc.spec.data import SurveySpec

__all__ = ["Answer", "Audit", "AuditOutcome", "audit", "load_audit"]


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
    survey: SurveySpec,
    aggregate_only: bool = False,
    show_people: bool = False,
    progress: Stage | None = None,
) -> Audit:
    """Say how fair a clustering is, how few liars break it, whether it leaks, and what to deploy.

    It chooses its own searches, budgets and seeds.

    Parameters
    ----------
    data : str, path, table or Dataset
        A file, a named data set, or a pandas, Polars or Arrow table.
    k : int, optional
        The number of clusters.
    clusterer : str, estimator or function, default="fair-kmeans"
        A name, `module:name`, an object as `attack` takes it, or any scikit-learn clusterer, mixture or Pipeline. A
        Pipeline gets the table's own columns, and all others get encoded features.
    param : mapping or list of str, optional
        Its parameters, as a mapping or as NAME=VALUE texts.
    clusters : str or int, optional
        The column of a clustering that exists, in place of a clusterer. It cannot be refitted, so it passes only
        with `group_blind`.
    aggregate_only : bool, default=False
        Keep nothing about individuals, in `out` or in the result, and hide small counts.
    show_people : bool, default=False
        Name the liars on the page that is written into `out`.
    progress : callable, optional
        Called with a stage's name, its steps that are done, and their total.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"sex": list("FFFMMMFM" * 10), "segment": list("aaaabbbb" * 10)})
    >>> print(audit(table, group="sex", clusters="segment").outcome)
    unfair
    """
    redaction.check_choice(aggregate_only, show_people)
    reading = DataSpec(**dict(table), clusters=clusters)
    request = AuditRequest.of(data, reading, survey, spec, clusterer, k, param)
    found = carry_out(request, where, progress, aggregate_only)
    if show_people and found.path:
        found.save(show_people=True)
    return found
