"""How many workers of which kind fit the cluster, and the placement groups that reserve them."""

import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import ray
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group

from rfc._util.errors import InputError
from rfc.engine.workers.pool import GpuRequest, most_of

Bundle = Mapping[str, float]

PATIENCE = 30.0  # seconds that a busy cluster gets to make room
_STRAGGLERS = 2.0  # once one worker has its place
_FIRST_DEMAND = 16  # workers of each kind that an autoscaler is asked for at the start
_NOT_CUDA = re.compile(r"accelerator_type:(AMD|Intel|Apple|MXC|M\d(-|$))")


def live_nodes() -> list[dict[str, float]]:
    return [dict(node["Resources"]) for node in ray.nodes() if node["Alive"]]


def off_gpu_nodes(with_gpu_workers: bool) -> dict[str, str]:
    """Where an autoscaler may put a CPU worker, so that it neither launches a GPU node for it nor fills one's cores.

    A node that is yet to be launched is known by the label that raycluster.yaml gives it.
    """
    held = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
    labels = {"rfc/node": "!gpu"}
    if held and with_gpu_workers:
        labels["ray.io/node-id"] = f"!in({','.join(held)})"
    return labels


def room(node: Bundle, bundle: Bundle) -> int:
    """A share of a GPU cannot straddle two of them: two GPUs hold two bundles of 0.6, not three."""
    fits = [node.get(name, 0) / need for name, need in bundle.items()]
    if 0 < bundle.get("GPU", 0) < 1:
        fits.append(node.get("GPU", 0) * math.floor(1 / bundle["GPU"] + 1e-9))
    return math.floor(min(fits) + 1e-9)


def choose_bundles(
    nodes: Sequence[Bundle], workers: int | None, resources: Bundle, useful: int, gpus: GpuRequest | None
) -> list[Bundle]:
    """A bundle for each worker: first those with GPUs, then as many others as are `useful` and still fit."""
    if gpus and gpus.resources["GPU"] > 1 and gpus.resources["GPU"] % 1:
        raise InputError(f"a worker can have a share of one GPU or whole GPUs, but not {gpus.resources['GPU']}")
    if gpus and gpus.optional:  # it can use only CUDA, but Ray counts other makers' GPUs too
        nodes = [{**node, "GPU": 0} if any(map(_NOT_CUDA.match, node)) else node for node in nodes]
    if gpus and gpus.optional and not any(node.get("GPU") for node in nodes):
        resources = {name: need for name, need in most_of([resources, gpus.resources]).items() if name != "GPU"}
        useful, gpus = useful + gpus.useful, None
    if not gpus:
        fit = sum(room(node, resources) for node in nodes)
        if fit < (workers or 1):  # the rest would wait for ever
            raise _no_room(fit, resources, workers or 1, nodes)
        return [resources] * min(workers or fit, useful)

    # A GPU worker can take the other clusterers' jobs too, in case none is left for them.
    hybrid = most_of([resources, gpus.resources])
    fit = sum(room(node, hybrid) for node in nodes)
    if not fit:
        raise _no_room(0, hybrid, workers or 1, nodes)
    if workers and workers > fit and not useful:
        raise _no_room(fit, hybrid, workers, nodes)
    slots = workers or sum(room(node, resources) for node in nodes)
    kept_for_cpus = 1 if useful else 0
    count = min(fit, gpus.useful, max(slots - kept_for_cpus, 1))
    left, unplaced = [], count
    for node in nodes:
        here = min(room(node, hybrid), unplaced)
        unplaced -= here
        left.append({name: amount - here * hybrid.get(name, 0) for name, amount in node.items()})
    return [hybrid] * count + [resources] * min(sum(room(node, resources) for node in left), slots - count, useful)


def fitting(resources: Bundle, useful: int, gpus: GpuRequest | None, up: int) -> list[Bundle]:
    """The bundles for the nodes that are alive now."""
    try:
        return choose_bundles(live_nodes(), None, resources, useful, gpus)
    except InputError:
        return []


def demanded(workers: int | None, resources: Bundle, useful: int, gpus: GpuRequest | None, up: int) -> list[Bundle]:
    """Bundles whether they fit or not, since an autoscaler adds nodes for pending ones: twice those that are `up`."""
    most = workers or max(2 * up, _FIRST_DEMAND)
    on_gpus = [most_of([resources, gpus.resources])] * min(gpus.useful, most) if gpus else []
    if workers and useful:  # both kinds share that number
        on_gpus = on_gpus[: max(workers // 2, workers - useful, 1)]
        most -= len(on_gpus)
    return [*on_gpus, *[resources] * min(useful, most)]


def _no_room(fit: int, bundle: Bundle, wanted: int, nodes: Sequence[Bundle]) -> InputError:
    has = ", ".join(f"{sum(node.get(name, 0) for node in nodes):g} {name}" for name in sorted(bundle))
    return InputError(
        f"Ray has room for {fit} worker(s) that each need {dict(sorted(bundle.items()))}, not {wanted}: "
        f"its {len(nodes)} node(s) have {has}"
    )


@contextmanager
def reserve(bundles: Sequence[Bundle], all_needed: bool) -> Iterator[list[tuple[Any, Bundle]]]:
    """A placement group for each bundle, so that losing a node costs only its own. All are released on exit.

    On a busy cluster it settles for those that find a place, if there is one of the first kind, unless `all_needed`.
    """
    groups: list[Any] = []
    try:
        groups.extend(placement_group([dict(bundle)]) for bundle in bundles)
        deadline = time.monotonic() + PATIENCE
        while True:
            placed = [placement_group_table(group)["state"] == "CREATED" for group in groups]
            enough = not all_needed and any(ok for ok, each in zip(placed, bundles, strict=True) if each is bundles[0])
            if enough:
                deadline = min(deadline, time.monotonic() + _STRAGGLERS)
            if all(placed) or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        if not (all(placed) or enough):
            at = placed.index(False)
            raise InputError(
                f"Ray could not place a worker that needs {dict(bundles[at])} within {PATIENCE:g} s "
                f"({placement_group_table(groups[at])['stats']['scheduling_state']}): other work holds the resources"
            )
        for group, ok in zip(groups, placed, strict=True):
            if not ok:
                remove_placement_group(group)
        yield [(group, bundle) for group, bundle, ok in zip(groups, bundles, placed, strict=True) if ok]
    finally:
        for group in groups:
            remove_placement_group(group)
