"""Starting a run: the checks that come first, its folder, and the workers that it can use."""

import os
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

from rfc._util.errors import InputError
from rfc._util.memory import require_memory
from rfc._util.plugins import LazyPickle
from rfc.engine import continuing
from rfc.engine.describing import all_rows, describe
from rfc.engine.hosts import make_hosts
from rfc.engine.runner import Progress, Runner, steps_of, still_to_run
from rfc.engine.work import Planned, Work, planned
from rfc.engine.workers import GpuRequest, Needs, keeping_ray, local_workers, most_of, open_pool
from rfc.engine.workers.cache import DEFAULT_BYTES
from rfc.results.folder import FolderWriter
from rfc.results.metadata import JobInfo, RequestPlan
from rfc.results.store import Store
from rfc.results.stored import StoredRun
from rfc.spec import RunSpec
from rfc.victims import Victim


def run_all(
    works: Sequence[Work],
    where: RunSpec,
    progress: Progress | None = None,
    *,
    margin: float | None = None,
    job: JobInfo | None = None,
    cache_bytes: float | None = None,
) -> StoredRun:
    """Run every trial that the works have planned. The arguments are those of `open_runner`."""
    with open_runner(works, where, progress, margin=margin, job=job, cache_bytes=cache_bytes) as runner:
        runner.run_planned(planned(works))
        return runner.writer.finish()


@contextmanager
def open_runner(
    works: Sequence[Work],
    where: RunSpec,
    progress: Progress | None = None,
    *,
    margin: float | None = None,
    job: JobInfo | None = None,
    request: Sequence[RequestPlan] = (),
    cache_bytes: float | None = None,
) -> Iterator[Runner]:
    """Check what can be checked, take the folder, and start the workers that the unfinished trials can use.

    Parameters
    ----------
    works : sequence of Work
    where : RunSpec
    progress : callable, optional
        Called with the steps that are done and their total.
    margin, job : optional
        What run.json is to hold under these names.
    request : sequence of RequestPlan, optional
        What a run starts from that chooses its trials as it goes. Only the same request continues its folder.
    cache_bytes : float, optional
        The most that a worker keeps between jobs.

    Yields
    ------
    Runner
    """
    trials = planned(works)
    _check_feasible(works, trials, where)
    if cache_bytes is None:  # large data must not be prepared again for every job
        cache_bytes = max(DEFAULT_BYTES, *(work.memory(1) - work.memory(0) for work in works))
    with closing(FolderWriter(where.out, describe(works, margin, job, request), all_rows(works))) as writer:
        left = trials if request else still_to_run(trials, writer)
        continuing.settle_versions(works, writer, adding=bool(left))
        if progress:  # before Ray starts, which takes a while
            progress(steps_of(trials) - steps_of(left), steps_of(trials))
        busy = [*left, *continuing.witnesses(trials, writer)]
        hosts = partial(make_hosts, [work.host() for work in works], cache_bytes)
        with open_pool(hosts, where if busy else RunSpec(workers=0), _needs(works, busy)) as pool:
            yield Runner(works, pool, writer, progress)


def one_ray(where: RunSpec, victim: Victim | None) -> AbstractContextManager[None]:
    """For several runs in a row, which would each start a private Ray."""
    if victim is None:
        return keeping_ray(where, 1, isolate=False)
    return keeping_ray(where, victim.model.resources["CPU"], victim.is_users)


def check_lasting(out: str | PathLike[str] | None) -> None:
    """A Ray job's working folder is a temporary copy, which never returns to the submitter."""
    if out is None or "RAY_JOB_CONFIG_JSON_ENV_VAR" not in os.environ:
        return
    store = Store(out)
    relative = "://" not in str(out) and not Path(out).expanduser().is_absolute()
    if store.local and (relative or "runtime_resources" in Path(store.root).resolve().parts):
        raise InputError(
            f"inside a Ray job, {out} would vanish with Ray's temporary folder; "
            "give --out an absolute path on the head node, or an address such as s3://bucket/run"
        )


def _check_feasible(works: Sequence[Work], trials: Sequence[Planned], where: RunSpec) -> None:
    check_lasting(where.out)
    here = min(local_workers(where.workers, where.address), sum(trial.width for _, trial in trials))
    require_memory(
        max(work.memory(here) for work in works),
        f"this run, in {here} process(es) on this machine,",
        "use fewer workers, clusterers, rows, features or clusters",
    )
    if where.workers != 0:  # refuse what cannot be sent before Ray starts
        for work in works:
            pickle.dumps([*work.own_code(), *(LazyPickle(victim.source) for victim in work.victims.values())])


def _needs(works: Sequence[Work], trials: Sequence[Planned]) -> Needs:
    widths: Counter[Victim | None] = Counter()
    for work, trial in trials:
        widths[works[work].victims.get(trial.victim)] += trial.width
    victims = [victim for victim in widths if victim]
    on_gpu = [victim for victim in victims if "GPU" in victim.model.resources]
    on_cpu = [victim for victim in victims if victim not in on_gpu]
    cpu, gpu = (most_of([{"CPU": 1}, *(each.model.resources for each in kind)]) for kind in (on_cpu, on_gpu))
    useful = sum(widths[victim] for victim in on_gpu)
    gpus = GpuRequest(gpu, useful, all(each.model.gpu_optional for each in on_gpu)) if useful else None
    users_code = any(victim.is_users for victim in victims) or any(trial.code for _, trial in trials)
    return Needs(cpu, widths.total() - useful, gpus, isolate=users_code)
