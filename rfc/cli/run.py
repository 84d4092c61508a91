"""rfc run"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rfc.cli.flags import flag, with_flags
from rfc.spec import RunSpec

_AUTOSCALE = "Ask the cluster's autoscaler for workers, up to --workers."


@with_flags
def run(
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job file.")],
    *,
    dry_run: Annotated[bool, flag("", "Check the job, and count trials and queries.", "--dry-run")] = False,
    quick: Annotated[bool, flag("", "Run the job's quick form.", "--quick")] = False,
    where: RunSpec,
    autoscale: Annotated[bool, flag("", _AUTOSCALE, "--autoscale")] = False,
) -> None:
    """Run every trial of a job file, by default into runs/JOB. The same command resumes an interrupted run."""
    from rfc.cli import display, progress, verdict
    from rfc.study import load_job

    study = load_job(job, quick)
    size = f"{study.n_trials:,} trials, {study.n_queries:,} queries"
    if dry_run:
        print("\n".join(study.notice), file=sys.stderr)
        print(size)
        return
    out = where.out or f"runs/{job.stem}{'-quick' * quick}"
    with progress.of_run("\n".join([*study.notice, size]), "steps") as report:
        found = study.run(out, workers=where.workers, address=where.address, autoscale=autoscale, progress=report)
    verdict.show_job(found)
    display.finish(found, out)
