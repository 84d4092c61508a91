"""Opening the pool that a run asks for. Ray is imported only if it has actors."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from rfc.engine.workers.joining import JoiningPool
from rfc.engine.workers.pool import InProcessPool, Needs, Pool, local_workers, resolve_address
from rfc.spec import RunSpec

if TYPE_CHECKING:
    from rfc.engine.workers.actors import ActorPool

_AUTOSCALER_PATIENCE = 900.0  # seconds for a new node to start and pull its image


@contextmanager
def open_pool(make_host: Callable[[], Any], where: RunSpec, needs: Needs) -> Iterator[Pool]:
    """As many actors as `where` asks for: 0 for this process, or None for as many as fit and are useful.

    With None, the pool grows with the cluster, and a private Ray is started only once that will pay, or at once
    to isolate the jobs from this process. With `autoscale` it asks for more than fits.
    """
    if where.workers == 0:
        yield InProcessPool(make_host())
        return
    actors = partial(_actors, make_host, where, needs)
    running = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    has_ray = running or resolve_address(where.address) != "local"
    needs_ray = where.autoscale or needs.gpus is not None or set(needs.resources) != {"CPU"}
    with ExitStack() as stack:
        if has_ray or needs_ray or _at_once(where.workers, needs.isolate):
            yield stack.enter_context(actors())
        else:
            cores = max(int(local_workers(None, None) / needs.resources["CPU"]), 1)
            yield JoiningPool(InProcessPool(make_host()), lambda: stack.enter_context(actors()), cores)


@contextmanager
def keeping_ray(where: RunSpec, cpus: float, isolate: bool) -> Iterator[None]:
    """A private Ray for all the pools that are opened inside, if they are sure to need one."""
    sure = where.autoscale or _at_once(where.workers, isolate)
    if not sure or resolve_address(where.address) != "local":
        yield
        return
    from rfc.engine.workers.connection import connect

    with connect(None, _local_cpus(where.workers, cpus)):
        yield


def _at_once(workers: int | None, isolate: bool) -> bool:
    """Whether actors are wanted from the first job on, even where they will not save time."""
    return isolate if workers is None else workers > 0


def _local_cpus(workers: int | None, cpus: float) -> int:
    """For a private Ray whose workers reserve `cpus` each. One of them always fits."""
    if workers is None:
        return max(local_workers(None, None), math.ceil(cpus))
    return math.ceil(workers * cpus)


@contextmanager
def _actors(make_host: Callable[[], Any], where: RunSpec, needs: Needs) -> Iterator["ActorPool"]:
    from rfc.engine.workers.actors import ActorPool
    from rfc.engine.workers.connection import connect
    from rfc.engine.workers.placement import choose_bundles, demanded, fitting, live_nodes, reserve

    workers, (resources, useful, gpus, _) = where.workers, needs
    cpus = max(resources["CPU"], gpus.resources["CPU"] if gpus else 0)
    with connect(where.address, _local_cpus(workers, cpus)):
        if where.autoscale:
            demand = partial(demanded, workers, resources, useful, gpus)
            with closing(ActorPool(make_host, 0, resources, (), demand, _AUTOSCALER_PATIENCE, autoscaled=True)) as pool:
                yield pool
            return
        bundles = choose_bundles(live_nodes(), workers, resources, useful, gpus)
        growth = partial(fitting, resources, useful, gpus) if workers is None else None
        with (
            reserve(bundles, all_needed=workers is not None) as places,
            closing(ActorPool(make_host, len(places), resources, places, growth)) as pool,
        ):
            yield pool
