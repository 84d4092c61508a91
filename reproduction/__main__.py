"""Run a study's jobs, and then write the page from every run that there is. The same command resumes."""

import argparse
import subprocess
import sys
from pathlib import Path

from reproduction.experiments import EXPERIMENTS, ROOT, STUDIES


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m reproduction", description=__doc__)
    parser.add_argument("study", nargs="?", choices=STUDIES, help="whose jobs to run; without it, nothing is run")
    parser.add_argument("--cut", action="store_true", help="take a job from jobs/cut where there is one")
    parser.add_argument("--quick", action="store_true", help="run the quick forms, to check the set-up")
    parser.add_argument("--workers", help="as for rfc run")
    parser.add_argument("--address", help="as for rfc run")
    parser.add_argument("--runs", type=Path, help="where the run folders are (runs, or with --quick runs/quick)")
    parser.add_argument("--docs", type=Path, help="where the page goes (reproduction, or with --quick beside the runs)")
    args = parser.parse_args(arguments)
    runs = args.runs or ROOT / ("runs/quick" if args.quick else "runs")
    given = {"workers": args.workers, "address": args.address}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]

    status = 0
    for experiment in (each for each in EXPERIMENTS if each.study == args.study):
        cut = args.cut and experiment.job(cut=True).exists()
        command = ["rfc", "run", str(experiment.job(cut)), "--out", str(experiment.folder(runs, cut)), *options]
        if args.quick:
            command.append("--quick")
        print(*command, file=sys.stderr, flush=True)
        # A job that cannot run, for want of data or torch, must not cost the others.
        status = max(status, abs(subprocess.run([sys.executable, "-m", *command], check=False).returncode))

    from reproduction.evidence import gather
    from reproduction.page import write_page

    evidence = gather(runs)
    if not evidence:
        parser.exit(2, f"{runs} holds no results, so the page is left as it is\n")
    print(write_page(evidence, args.docs or (runs if args.quick else ROOT / "reproduction")))
    return status


if __name__ == "__main__":
    sys.exit(main())
