"""Whole studies from job files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from rfc._util.errors import InputError
from rfc.engine import Progress, Trial, Work, run_all
from rfc.judging.runs import Run, judged
from rfc.poisoning.work import AttackWork
from rfc.results.metadata import JobInfo
from rfc.results.schemas import ATTACK, LEAKAGE
from rfc.results.states import RunKind
from rfc.spec import RunSpec
from rfc.study import grids
from rfc.study.audits import run_audits
from rfc.study.data import blaming, folder_of, load_data
from rfc.study.jobfile import DataEntry, JobFile, read_job, read_text

__all__ = ["Job", "Study", "load_job", "read_job", "run_audits", "run_job"]
Job = JobFile


@dataclass(frozen=True, eq=False)
class Study:
    """A job's checked trials. `notice` says what was read, and what was left out."""

    job: JobFile
    about: JobInfo
    works: list[Work]
    notice: tuple[str, ...]

    @property
    def n_trials(self) -> int:
        return sum(len(work.trials) for work in self.works)

    @property
    def n_queries(self) -> int:
        return sum(trial.budget for work in self.works if isinstance(work, AttackWork) for trial in work.trials)

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        workers: int | None = None,
        address: str | None = None,
        autoscale: bool = False,
        progress: Progress | None = None,
    ) -> Run:
        cache_bytes = None if self.job.cache_gb is None else self.job.cache_gb * 1e9
        where = RunSpec(workers=workers, address=address, autoscale=autoscale, out=out)
        return judged(
            run_all(self.works, where, progress, margin=self.job.margin, job=self.about, cache_bytes=cache_bytes)
        )


def load_job(path: str | PathLike[str], quick: bool = False) -> Study:
    """Read a job and its data, and expand its grids. Bad input raises `InputError`."""
    job, folder = read_job(path, quick), folder_of(path)
    if job.audit:
        raise InputError(f"{path} holds audits, which rfc.study.run_audits runs")
    data, notice = {}, []
    for name in dict.fromkeys(name for grid in [*job.attack, *job.reconstruction] for name in grid.data):
        with blaming(f"{path}: data set {name}"):
            data[name] = found = load_data(name, job.data.get(name, DataEntry()), folder, job.quick.rows)
        notice += ["\n  ".join(found.notice) if found else f"{name} is not present, so its trials are left out."]
    works: list[Work] = []
    seen: dict[tuple[Any, ...], Any] = {}
    kinds: dict[str, Any] = {"attack": grids.attacks, "reconstruction": grids.audits}
    for kind, expand in kinds.items():
        for number, grid in enumerate(getattr(job, kind), 1):
            for dataset in filter(None, map(data.get, grid.data)):
                with blaming(f"{path}: [[{kind}]] number {number}, on {dataset.name}"):
                    for work in expand(grid, dataset, getattr(job.quick, kind).params):
                        work.trials = [trial for trial in work.trials if _is_new(trial, work.kind, seen)]
                        works += [work] if work.trials else []
    if not works:
        raise InputError(f"{path}: none of its data sets is present; rfc datasets says how to get them")
    about = JobInfo(name=Path(path).stem, description=job.description, quick=quick, text=read_text(path))
    return Study(job, about, works, tuple(notice))


def run_job(
    path: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    quick: bool = False,
    workers: int | None = None,
    address: str | None = None,
    autoscale: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Run a job file's trials on one pool of workers. The same call resumes the run in `out`.

    Args:
        quick: Run the job's quick form.
        autoscale: Ask the cluster's autoscaler for workers, up to `workers`, instead of refusing what does not fit.
        out, workers, address: As in `attack`.
        progress: Called with the steps done and their total. A step is a query, or a trial that has none.
    """
    return load_job(path, quick).run(out, workers=workers, address=address, autoscale=autoscale, progress=progress)


def _is_new(trial: Trial, kind: RunKind, seen: dict[tuple[Any, ...], Any]) -> bool:
    """A trial that two grids hold runs once. Trials that a summary would pool must differ only in their seeds."""
    setting = tuple(str(getattr(trial, key)) for key in (ATTACK if kind == RunKind.ATTACK else LEAKAGE).setting)
    first, seeds = seen.setdefault(setting, (trial, set()))
    differing = [key for key, value in vars(trial).items() if key != "seed" and value != getattr(first, key)]
    if differing:
        raise InputError(
            f"an earlier grid has the same setting with different {differing[0]}, and the summary would mix the two; "
            "give a parameter as a list so that it names the clusterer, or use another job"
        )
    new = trial.seed not in seeds
    seeds.add(trial.seed)
    return new
