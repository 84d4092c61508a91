"""What the commands print: results on standard output, progress and warnings on standard error."""

import sys

from rfc._util.files import without_secrets
from rfc.cli.answering import Reply, Status
from rfc.datasets import Dataset
from rfc.judging.runs import JudgedRun
from rfc.poisoning.coalition import Coalition
from rfc.report import Report, build
from rfc.report.render import terminal
from rfc.report.results import CoalitionResult, RunResult


def show_notice(data: Dataset | str) -> None:
    print(data if isinstance(data, str) else "\n  ".join(data.notice), file=sys.stderr, flush=True)


def finish(found: JudgedRun | Coalition, out: object, show_people: bool = False) -> Reply:
    """Print what a run found, with its conclusion last, and write its report."""
    report = build(found, show_people=show_people)
    outline = report.outline
    terminal.show(*outline.brief())
    print()
    terminal.warn(note.line for note in outline.warnings)
    terminal.show(*outline.conclusions)
    print(f"\nThe run is in {without_secrets(str(out))}" if out else "\nThe run was not kept; --out DIR keeps it.")
    page = _saved(report) if out else None
    result = (
        CoalitionResult.of_coalition(found, report, page)
        if isinstance(found, Coalition)
        else RunResult.of(report, page)
    )
    return Reply(result, Status.TRIALS_FAILED if result.failed_trials else Status.DONE)


def _saved(report: Report) -> str | None:
    try:
        page = report.save()
    except Exception as error:  # the results are saved, and matter more
        terminal.warn([f"the report was not written, and rfc report tries again: {error!r}"])
        return None
    print(f"The report is in {page}")
    return page
