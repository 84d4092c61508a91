"""rfc audit"""

from typing import TYPE_CHECKING, Annotated

from rfc.cli import options
from rfc.cli.answering import Reply, Status
from rfc.cli.flags import flag, with_flags
from rfc.cli.report import ShowPeople
from rfc.spec import DataSpec, RunSpec, TableSpec
from rfc.spec.audit import DEFAULT_CLUSTERER, AuditSpec
from rfc.spec.data import SurveySpec
from rfc.spec.names import CLUSTERERS

if TYPE_CHECKING:
    from rfc.auditing import Audit
    from rfc.judging.audit_answer import PrintedAnswer

_CLUSTERER = (
    f"One of {', '.join(CLUSTERERS)}, or your own or scikit-learn's as module:name. Default: {DEFAULT_CLUSTERER}."
)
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
    survey: SurveySpec,
) -> Reply:
    """Say how fair a clustering is, how few liars break it, whether it leaks, and what to deploy.

    With --must-survive, the exit status is 3 unless the outcome is "certified" or "not broken".
    """
    from rfc.auditing.request import AuditRequest
    from rfc.auditing.steps import carry_out
    from rfc.cli import progress
    from rfc.report.privacy import redaction

    redaction.check_choice(aggregate_only, show_people)
    reading = DataSpec(**dict(table), clusters=clusters)
    request = AuditRequest.of(data, reading, survey, spec, clusterer, k, param)
    dataset = request.data
    size = f"{dataset.name}: {request.n_rows:,} rows, {dataset.X.shape[1]:,} features"
    with progress.of_stages(size if aggregate_only else dataset) as report:  # its notice counts every group
        found = carry_out(request, where, report, aggregate_only)
    return Reply(fields_of(found, show_people), show_audit(found, show_people))


def fields_of(found: "Audit", show_people: bool) -> "PrintedAnswer":
    from rfc.judging.audit_answer import PrintedAnswer

    told = found.told(show_people=show_people)
    return PrintedAnswer.model_validate(dict(told, folder=found.path, report=found.report_path))


def show_audit(found: "Audit", show_people: bool) -> Status:
    from rfc.report.render import terminal

    if show_people and found.path:
        found.save(show_people=True)
    print(found.text(show_people=show_people), end="\n\n")
    terminal.show(
        f"The report is in {found.report_path}" if found.path else "It was not kept; --out DIR adds a report."
    )
    terminal.warn(found.answer.liars.errors, "failed")
    if found.answer.must_survive is not None and not found.passed:
        return Status.NOT_PASSED
    return Status.TRIALS_FAILED if found.answer.failed_trials else Status.DONE
