"""rfc run"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rfc.cli.answering import Reply
from rfc.cli.flags import flag, with_flags
from rfc.cli.report import ShowPeople
from rfc.spec import RunSpec


@with_flags
def run(
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job file.")],
    *,
    dry_run: Annotated[bool, flag("", "Check the job, and count trials and queries.", "--dry-run")] = False,
    quick: Annotated[bool, flag("", "Run the job's quick form.", "--quick")] = False,
    show_people: ShowPeople = False,
    where: RunSpec,
) -> Reply:
    """Run every trial of a job file, by default into runs/JOB. The same command resumes an interrupted run."""
    from rfc.cli import display, progress
    from rfc.report.results import PlannedTrials
    from rfc.study import load_job, read_job

    out = where.out or (f"runs/{job.stem}-quick" if quick else f"runs/{job.stem}")
    if read_job(job, quick).audit:
        return _audits(job, quick, dry_run, show_people, where.model_copy(update={"out": out}))
    study = load_job(job, quick)
    size = f"{study.n_trials:,} trials, {study.n_queries:,} queries"
    if dry_run:
        print("\n".join(study.notice), file=sys.stderr)
        print(size)
        return Reply(PlannedTrials(trials=study.n_trials, queries=study.n_queries))
    with progress.of_run("\n".join([*study.notice, size]), "steps") as report:
        found = study.run(out, workers=where.workers, address=where.address, autoscale=where.autoscale, progress=report)
    return display.finish(found, out)


def _audits(job: Path, quick: bool, dry_run: bool, show_people: bool, where: RunSpec) -> Reply:
    from rfc.cli import progress
    from rfc.cli.audit import fields_of, show_audit
    from rfc.report.results import Audits, PlannedAudits
    from rfc.study.audits import each_audit, load_audits

    requests = load_audits(job, quick)
    notice = "\n".join(dict.fromkeys("\n  ".join(each.data.notice) for each in requests.values()))
    if dry_run:
        print(notice, file=sys.stderr)
        print(f"{len(requests):,} audit(s)")
        return Reply(PlannedAudits(planned=list(requests)))
    with progress.of_stages(notice) as report:
        found = list(each_audit(requests, where, report))
    statuses = []
    for each in found:
        statuses.append(show_audit(each, show_people))
        print()
    return Reply(Audits(audits=[fields_of(each, show_people) for each in found]), max(statuses))
