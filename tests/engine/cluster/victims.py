"""The cluster test's clusterers. On a node they report where they are, and hold the run until the test has acted."""

import json
import os
import socket
import time
from pathlib import Path

import numpy as np
import pandas as pd

import rfc

WORKERS_SHARE = 120  # refits before the worker node hangs


def by_rank(X, groups, seed):
    """The upper half of each group, along a seeded direction."""
    height = np.asarray(X) @ np.random.default_rng(seed).normal(size=X.shape[1])
    return height > np.array([np.median(height[groups == group]) for group in groups])


def held(X, groups, seed):
    """The head waits at its first refit, and the worker after its share, for the signal `go`."""
    if "SIGNALS" in os.environ:
        signals, node = Path(os.environ["SIGNALS"]), socket.gethostname()
        with (signals / f"{node}.refits").open("a") as tally:
            tally.write(".")
            count = tally.tell()
        if count == (1 if node == "head" else WORKERS_SHARE + 1):
            unfinished = signals / f"{node}.partial"
            unfinished.write_text(json.dumps(_surroundings()))
            unfinished.rename(signals / f"{node}.waits")
            while not (signals / "go").exists():
                time.sleep(0.1)
    return by_rank(X, groups, seed)


def stalling(X, groups, seed, n_clusters=2):
    """Equal parts of each group along the first feature. On the worker, it hangs after its share."""
    if "SIGNALS" in os.environ:
        signals, node = Path(os.environ["SIGNALS"]), socket.gethostname()
        with (signals / f"{node}.refits").open("a") as tally:
            tally.write(f"{_is_actor():d}")
            count = tally.tell()
        while node == "worker" and count > WORKERS_SHARE // 4:
            (signals / "worker.waits").touch()
            time.sleep(0.1)
    ranks = pd.Series(np.asarray(X)[:, 0]).groupby(groups).rank(pct=True, method="first")
    return (ranks * n_clusters - 1e-9).astype(int).to_numpy()


def on_gpu(X, groups, seed):
    return by_rank(X, groups, seed)


# The head has 2 CPUs and the worker 3, so each has room for one of the first, and the worker for the second beside it.
held.resources = {"CPU": 2}
on_gpu.resources = {"GPU": 1}


def _is_actor():
    import ray

    return ray.is_initialized() and ray.get_runtime_context().get_actor_id() is not None


def _surroundings():
    import ray

    node = ray.get_runtime_context().get_node_id()
    return {"id": node, "rfc": rfc.__file__, "files": os.listdir(os.environ["HEADS_DISK"])}
