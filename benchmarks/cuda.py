"""CFC on a GPU beside the CPU: one fit, a stack of fits, and the scores that GPU actors give under placement groups.

Exits 1 if a fit differs in a stack, or if the scores differ from the CPU's by more than chance.
"""

import argparse
import json
import sys
import time
import warnings

import numpy as np
import torch

import rfc
from rfc.clustering import make
from rfc.clustering.base import cluster_together
from rfc.clustering.cfc.params import CFCParams
from rfc.datasets import Dataset

SCORES = ("balance", "entropy", "nmi")
TOLERANCE = 0.05  # of a score, beyond three standard errors
STACK = CFCParams().job_size(on_gpu=True)


def timed(data: Dataset, device: str, epochs: int, fits: int) -> tuple[float, np.ndarray]:
    """The seconds for each of so many fits, and the first one's labels. The consensus and J are made beforehand."""
    model = make("cfc-published", **data.settings("cfc"), device=device, tol=0, max_retries=0, random_state=0)
    model = model.for_attack(data.X, np.asarray(data.groups))
    prepared = model.set_params(epochs=epochs).prepare(data.X)
    rng = np.random.default_rng(0)
    asked = [(prepared, data.groups), *((prepared, rng.permutation(data.groups)) for _ in range(fits - 1))]
    start = time.perf_counter()
    first = cluster_together(asked)[0]
    assert not isinstance(first, rfc.Refusal)
    return (time.perf_counter() - start) / fits, first.labels


def compare_times(name: str, epochs: int, cpu_epochs: int) -> bool:
    """Print the times, and return whether the fit was the same in the stack."""
    data = rfc.datasets.load(name)
    timed(data, "cuda", 5, 1)  # CUDA loads its kernels
    alone, labels = timed(data, "cuda", epochs, 1)
    stacked, labels_in_stack = timed(data, "cuda", epochs, STACK)
    on_cpu = timed(data, "cpu", cpu_epochs, 1)[0] * epochs / cpu_epochs
    differing = np.count_nonzero(labels != labels_in_stack)
    print(
        f"{name}, {epochs:,} epochs: {on_cpu:.1f} s on one core (from {cpu_epochs:,} epochs); "
        f"{alone:.2f} s on the GPU ({on_cpu / alone:.0f} times); "
        f"{stacked:.2f} s in a stack of {STACK} ({on_cpu / stacked:.0f} times), where {differing} labels differ"
    )
    return not differing


def compare_scores(epochs: int, seeds: int) -> bool:
    """Print the clean scores on DIGITS from Ray's actors on both devices, and return whether they agree."""
    data = rfc.datasets.load("digits")
    models = {each: make("cfc", **data.settings("cfc"), device=each, epochs=epochs, tol=0) for each in ("cuda", "cpu")}
    run = rfc.attack(models, data.X, sensitive_features=data.groups, y=data.labels, fraction=0, seeds=seeds, replays=0)
    clean = run.results.query("condition == 'clean'").sort_values("seed")
    on_gpu, on_cpu = (clean[clean.clusterer == device] for device in models)
    used = {json.loads(notes)["device"] for notes in on_gpu.notes}
    print(f"The GPU actors trained on {', '.join(used)}")
    agreed = used == {"cuda"}
    for score in SCORES:
        gaps = on_gpu[score].to_numpy() - on_cpu[score].to_numpy()
        allowed = 3 * gaps.std(ddof=1) / np.sqrt(seeds) + TOLERANCE * on_cpu[score].mean()
        print(f"{score}: {on_gpu[score].mean():.3f} on the GPU, {on_cpu[score].mean():.3f} on the CPU")
        agreed &= abs(gaps.mean()) <= allowed
    return bool(agreed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["digits", "mnist-usps"], help="the data sets to time")
    parser.add_argument("--epochs", type=int, default=3000)
    parser.add_argument("--cpu-epochs", type=int, default=300, help="that are timed on the CPU, and compared")
    parser.add_argument("--seeds", type=int, default=8, help="over which the scores are compared")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("torch finds no GPU")
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}. The target is 10 times.")
    checks = [compare_times(name, args.epochs, args.cpu_epochs) for name in args.data]
    checks.append(compare_scores(args.cpu_epochs, args.seeds))
    print("Every check passed." if all(checks) else "A CHECK FAILED.")
    return int(not all(checks))


if __name__ == "__main__":
    sys.exit(main())
