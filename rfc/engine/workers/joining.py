"""A pool that begins in this process, and moves to Ray only once that will pay."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rfc._util.errors import InputError
from rfc.engine.workers.pool import InProcessPool, Job

if TYPE_CHECKING:
    from rfc.engine.workers.actors import ActorPool

START_SECONDS = 15.0  # what starting and stopping a local Ray costs a run, with a margin
_EFFICIENCY = 0.85  # of a worker among several, against this process alone


class JoiningPool:
    """It goes on working here while the actors start. `cores` is the most workers that `start` could give."""

    has_gpus = False

    def __init__(self, here: InProcessPool, start: Callable[[], "ActorPool"], cores: int) -> None:
        self.usage = here.usage
        self._pool: InProcessPool | ActorPool = here
        self._start, self._cores = start, cores
        self._pays = False
        self._starting: ActorPool | None = None

    @property
    def remote(self) -> bool:
        return self._pool.remote

    @property
    def size(self) -> int:
        return self._pool.size

    def window(self, gpu: bool) -> int:
        return self._pool.window(gpu)

    def foresee(self, seconds: float, parallel: float) -> None:
        self._pays = seconds - seconds / (_EFFICIENCY * min(self._cores, max(parallel, 1))) > START_SECONDS

    def submit(self, worker: int | None, job: Job, ticket: Any) -> None:
        self._pool.submit(worker, job, ticket)

    def wait(self) -> tuple[int, Any, Any]:
        here = self._pool
        if isinstance(here, InProcessPool):
            if self._pays and not self._starting:
                try:
                    self._starting = self._start()
                except InputError as error:
                    warnings.warn(f"the run goes on in one process, because {error}", stacklevel=1)
                    self._pays, self._cores = False, 1
            if self._starting and self._starting.is_open():
                self._pool, self._starting.usage = self._starting, self.usage
                for job, ticket in here.waiting:
                    self._pool.submit(None, job, ticket)
        return self._pool.wait()
