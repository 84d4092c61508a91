"""rfc run"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rfc.cli import options
from rfc.cli.options import option

if TYPE_CHECKING:
    from rfc.results import Run

_MOST_LINES = 60
_AUTOSCALE = "Ask the cluster's autoscaler for workers, up to --workers."


def run(
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job file.")],
    out: Annotated[
        str | None, option("DIR", "A folder or an address such as s3://bucket/run. Default: runs/JOB.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the job, and count trials and queries.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Run the job's quick form.")] = False,
    workers: options.Workers = None,
    address: options.Address = None,
    autoscale: Annotated[bool, typer.Option("--autoscale", help=_AUTOSCALE)] = False,
) -> None:
    """Run every trial of a job file. The same command resumes an interrupted run."""
    from rfc.cli import display
    from rfc.study import load_job

    study = load_job(job, quick)
    size = f"{study.n_trials:,} trials, {study.n_queries:,} queries"
    if dry_run:
        print("\n".join(study.notice), file=sys.stderr)
        print(size)
        return
    out = out or f"runs/{job.stem}{'-quick' * quick}"
    with display.progress("\n".join([*study.notice, size]), "steps") as report:
        found = study.run(out, workers=workers, address=address, autoscale=autoscale, progress=report)
    _show(found)
    display.finish(found, out)


def _show(run: "Run") -> None:
    """A line for each verdict. The report has the rest."""
    from rfc.cli.display import interval, number, print_table
    from rfc.results.verdict import CAVEAT

    tables = []
    if attacks := run.attacks:
        keys = ["dataset", "clusterer", "objective", "fraction", "budget", "search"]
        lines = [
            [*(str(row[key]) for key in keys), number(row["value_clean"]), interval(row, "change"), row["verdict"]]
            for row in attacks.verdicts.to_dict("records")
        ]
        tables.append(([*keys[:-1], "worst search", "clean", "change [95%]", "verdict"], lines))
    if audits := run.leakage:
        keys = ["dataset", "target", "metric", "tolerance", "adversary"]
        lines = [
            [*(str(row[key]) for key in keys), interval(row, "gain"), row["verdict"]]
            for row in audits.summary.astype(object).fillna(dict.fromkeys(keys, "-")).to_dict("records")
        ]
        tables.append(([*keys, "gain [95%]", "verdict"], lines))
    for header, lines in tables:
        print_table([header, *lines[:_MOST_LINES]])
        print(f"  and {len(lines) - _MOST_LINES:,} more\n" if lines[_MOST_LINES:] else "")
    print(CAVEAT, flush=True)
    for part, victim in [(attacks, "clusterer"), (audits, "target")]:
        failed = part.trials[part.trials.status == "failed"] if part else None
        for (dataset, name, error), trials in [] if failed is None else failed.groupby(["dataset", victim, "error"]):
            print(f"failed: {name} on {dataset}, {len(trials)} trial(s): {error}", file=sys.stderr)
