"""Opening the pool that a run asks for. Ray is imported only if it has actors."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from rfc.engine.workers.joining import JoiningPool
from rfc.engine.workers.pool import GpuRequest, InProcessPool, Pool, local_workers, resolve_address

if TYPE_CHECKING:
    from rfc.engine.workers.actors import ActorPool

_AUTOSCALER_PATIENCE = 900.0  # seconds for a new node to start and pull its image


@contextmanager
def open_pool(
    make_host: Callable[[], Any],
    *,
    workers: int | None,
    address: str | None,
    resources: Mapping[str, float],
    useful: int,
    gpus: GpuRequest | None = None,
    autoscale: bool = False,
    isolate: bool = False,
) -> Iterator[Pool]:
    """`workers` actors that each reserve `resources`; 0 for this process; None for as many as fit and are `useful`.

    With None, the pool grows with the cluster, and a private Ray is started only once that will pay, or at once
    to `isolate` the jobs from this process. With `autoscale` it asks for more than fits, up to `workers`.
    """
    if workers == 0:
        yield InProcessPool(make_host())
        return
    actors = partial(_actors, make_host, workers, address, resources, useful, gpus, autoscale)
    has_ray = resolve_address(address) != "local" or ("ray" in sys.modules and sys.modules["ray"].is_initialized())
    with ExitStack() as stack:
        if _at_once(workers, isolate) or has_ray or autoscale or gpus or set(resources) != {"CPU"}:
            yield stack.enter_context(actors())
        else:
            cores = max(int(local_workers(None, None) / resources["CPU"]), 1)
            yield JoiningPool(InProcessPool(make_host()), lambda: stack.enter_context(actors()), cores)


@contextmanager
def keeping_ray(workers: int | None, address: str | None, cpus: float, isolate: bool) -> Iterator[None]:
    """A private Ray for all the pools that are opened inside, if they are sure to need one."""
    if not _at_once(workers, isolate) or resolve_address(address) != "local":
        yield
        return
    from rfc.engine.workers.connection import connect

    with connect(None, _local_cpus(workers, cpus)):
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
def _actors(
    make_host: Callable[[], Any], workers: int | None, address: str | None, resources: Mapping[str, float], useful: int,
    gpus: GpuRequest | None, autoscale: bool,
) -> Iterator["ActorPool"]:  # fmt: skip
    from rfc.engine.workers.actors import ActorPool
    from rfc.engine.workers.connection import connect
    from rfc.engine.workers.placement import choose_bundles, demanded, fitting, live_nodes, reserve

    cpus = max(resources["CPU"], gpus.resources["CPU"] if gpus else 0)
    with connect(address, _local_cpus(workers, cpus)):
        if autoscale:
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
