"""What was run, what was cut, and what it cost."""

from collections.abc import Iterable

from reproduction import cells
from reproduction.evidence import Evidence, Source
from reproduction.experiments import EXPERIMENTS, ROOT
from rfc.study import read_job


def runs(evidence: Evidence) -> str:
    rows = []
    for experiment in EXPERIMENTS:
        link = f"[{experiment.name}](../{experiment.job(cut=False).relative_to(ROOT).as_posix()})"
        source = evidence.get(experiment.name)
        if not source:
            rows.append([link, experiment.origin, "**not run**", "", ""])
            continue
        trials = f"{len(source.done):,}"
        if not source.finished:
            trials += f" of {source.planned:,}"
        rows.append([link, experiment.origin, size(source), trials, f"{source.cpu_seconds / 60:.1f}"])
    return cells.table(["Job", "Stands for", "Size", "Trials", "CPU minutes"], rows)


def size(source: Source) -> str:
    about, failed = source.run.metadata["job"], len(source.run.trials) - len(source.done)
    if about["quick"]:
        said = "**quick form**, whose figures mean nothing"
    elif source.cut:
        said = f"**[cut](../{source.experiment.job(cut=True).relative_to(ROOT).as_posix()})**: {about['description']}"
    else:
        said = "full"
    if not source.finished:
        said += "; **unfinished**"
    if failed:
        said += f", {failed} failed"
    return said


def cpu_hours(sources: Iterable[Source]) -> float:
    return sum(source.cpu_seconds for source in sources) / 3600


def versions(evidence: Evidence) -> str:
    return cells.listing(sorted({source.run.metadata["versions"]["rfc"] for source in evidence.values()}))


def absent(evidence: Evidence) -> list[str]:
    """The data sets that a job asked for, and that no run holds."""
    asked, held = set(), set()
    for source in evidence.values():
        job = read_job(source.experiment.job(source.cut))
        asked |= {name for name, entry in job.data.items() if entry.optional}
        held |= {each["name"] for each in source.run.metadata["datasets"]}
    return [cells.DATASETS[name] for name in sorted(asked - held)]
