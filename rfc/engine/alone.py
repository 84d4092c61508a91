"""A few fits that belong to no run. Users' code gets a worker for them too."""

import pickle
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from rfc._util.deadline import job_limit
from rfc._util.errors import InputError
from rfc._util.plugins import LazyPickle
from rfc.engine.work import TrialJob
from rfc.engine.workers import GpuRequest, JobFailed, Needs, local_workers, open_pool
from rfc.spec import RunSpec
from rfc.victims import Victim

T = TypeVar("T")


class FitFailed(InputError):
    """The clusterer raised, crashed or passed its time limit."""


@dataclass(frozen=True, eq=False)
class _Call(TrialJob):
    """A job whose host is the function to call. Bad input comes back as it is, to be raised in the caller."""

    seconds: float | None
    wants_gpu: bool

    @property
    def affinity(self) -> Hashable:
        return None

    @property
    def time_limit(self) -> float | None:
        return self.seconds

    def run(self, host: LazyPickle) -> object:
        try:
            return host.content()
        except InputError as error:
            return error


def run_alone(function: Callable[[], T], victim: Victim, where: RunSpec, fits: int = 1) -> T:
    """Call a function that fits this clusterer up to `fits` times.

    A user's clusterer is fitted in a worker, unless `where` asks for none, and on a cluster so is any other. If it
    then raises, crashes or passes its time limit, this raises `FitFailed`.
    """
    on_a_cluster = local_workers(where.workers, where.address) == 0
    if not (victim.is_users or on_a_cluster):
        return function()
    if where.workers != 0:  # refuse what cannot be sent before Ray starts
        pickle.dumps(LazyPickle(victim.source))
    if where.workers:
        where = where.model_copy(update={"workers": 1})
    with open_pool(partial(_same, LazyPickle(function)), where, needs_of(victim)) as pool:
        wants_gpu = pool.has_gpus and "GPU" in victim.model.resources
        pool.submit(None, _Call(job_limit(victim.time_limit, fits), wants_gpu), None)
        _, _, result = pool.wait()
    if isinstance(result, JobFailed):
        raise FitFailed(f"{victim.name} fails on these groups: {result}")
    if isinstance(result, InputError):
        raise result
    return result


def needs_of(victim: Victim, jobs: int = 1) -> Needs:
    resources = victim.model.resources
    if "GPU" in resources:
        return Needs({"CPU": 1}, 0, GpuRequest(resources, jobs, victim.model.gpu_optional), isolate=True)
    return Needs(resources, jobs, isolate=True)


def _same(function: LazyPickle) -> LazyPickle:
    return function
