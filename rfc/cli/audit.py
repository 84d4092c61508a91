"""rfc audit"""

import sys
from typing import TYPE_CHECKING, Annotated

import rfc
from rfc.cli import options
from rfc.cli.answering import Reply, Status
from rfc.cli.flags import flag, with_flags
from rfc.cli.report import ShowPeople
from rfc.spec import DataSpec, RunSpec, TableSpec
from rfc.spec.audit import DEFAULT_CLUSTERER, AuditSpec
from rfc.spec.names import CLUSTERERS

if TYPE_CHECKING:
    from rfc.auditing import Audit

_CLUSTERER = f"One of {', '.join(CLUSTERERS)}, or your own as module:name. Default: {DEFAULT_CLUSTERER}."
_CHOICE = options.ClustererSpec.options()


@with_flags
def audit(
    data: options.Data,
    *,
    k: Annotated[int | None, flag("K", _CHOICE["k"].help, "-k")] = None,
    clusterer: Annotated[str | None, flag("NAME", _CLUSTERER)] = None,
    param: Annotated[list[str] | None, flag("NAME=VALUE", "A parameter of the clusterer. Repeatable.")] = None,
    clusters: Annotated[str | None, flag("COL", DataSpec.options()["clusters"].help)] = None,
    spec: AuditSpec,
    aggregate_only: options.AggregateOnly = False,
    show_people: ShowPeople = False,
    where: RunSpec,
    table: TableSpec,
) -> Reply:
    """Say how fair a clustering is, how few liars break it, whether it leaks, and what to deploy.

    With --must-survive, the exit status is 3 unless the outcome is "certified" or "not broken".
    """
    from rfc.auditing.request import AuditRequest, choose
    from rfc.auditing.steps import carry_out
    from rfc.cli import progress
    from rfc.report.privacy import redaction

    redaction.check_choice(aggregate_only, show_people)
    dataset = rfc.datasets.load(data, spec=(reading := DataSpec(**dict(table), clusters=clusters)))
    request = AuditRequest(dataset, choose(dataset, clusterer, k, param), spec, data, reading)
    with progress.of_stages(redaction.notice(dataset.notice) if aggregate_only else dataset) as report:
        found = carry_out(request, where, report, aggregate_only)
    return Reply(lambda: fields_of(found, show_people), show_audit(found, show_people))


def fields_of(found: "Audit", show_people: bool) -> dict[str, object]:
    return found.to_dict(show_people=show_people) | {"folder": found.path, "report": found.report_path}


def show_audit(found: "Audit", show_people: bool) -> Status:
    if show_people and found.path:
        found.save(show_people=True)
    about = found.to_dict()
    print(found.text(show_people=show_people))
    print(f"\nThe report is in {found.report_path}" if found.path else "\nIt was not kept; --out DIR adds a report.")
    sys.stdout.flush()
    for error in about["liars"]["errors"]:
        print(f"failed: {error}", file=sys.stderr)
    if about["must_survive"] is not None and not found.passed:
        return Status.NOT_PASSED
    return Status.TRIALS_FAILED if about["failed_trials"] else Status.DONE
