"""Check and time CFC's CUDA path on DIGITS, with work that is sized for five minutes. Exits 1 if a check fails.

It runs `rfc run` on GPU actors under placement groups, compares the scores with the CPU's over the same seeds, and
times full-length fits, stacked across seeds, beside the release's. `--device cpu` runs the same steps without a GPU.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch

import rfc
from benchmarks.release import COMMIT, HERE, released
from rfc.clustering import make
from rfc.clustering.base import cluster_together

SCORES, TOLERANCE = ("balance", "entropy", "nmi"), 0.05  # of a score, beyond three standard errors
_JOB = """
[[attack]]
data = "digits"
clusterer = "cfc"
params = {{ device = "{device}", epochs = {epochs}, tol = 0 }}
search = "racos"
budget = 1
replays = 0
seeds = {seeds}
"""
_BEFORE = """
import sys, time, rfc
data = rfc.datasets.load("digits")
params = data.settings("cfc") | {"device": sys.argv[1], "tol": 0, "random_state": 0}
rfc.clustering.make("cfc", **params | {"epochs": 5}).fit(data.X, sensitive_features=data.groups)
prepared = rfc.clustering.make("cfc", **params | {"epochs": int(sys.argv[2])}).prepare(data.X)
start = time.perf_counter()
prepared.cluster(data.groups)
print(time.perf_counter() - start)
"""


def job(folder: Path, device: str, epochs: int, seeds: int) -> rfc.Run:
    (path := folder / f"{device}.toml").write_text(_JOB.format(device=device, epochs=epochs, seeds=seeds))
    command = [sys.executable, "-m", "rfc", "run", str(path), "--out", str(folder / device)]
    subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.DEVNULL)
    return rfc.load_run(folder / device).seen_as(rfc.Run)


def agree(device: str, epochs: int, seeds: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        runs = {each: job(Path(folder), each, epochs, seeds) for each in {device, "cpu"}}
        ours, theirs = (runs[each].results.query("condition == 'clean'") for each in (device, "cpu"))
        used = {json.loads(notes)["device"] for notes in ours.notes}
    print(f"rfc run trained on {', '.join(used)}")
    agreed = used == {device}
    for score in SCORES:
        gaps = ours[score].to_numpy() - theirs[score].to_numpy()
        allowed = 3 * gaps.std(ddof=1) / np.sqrt(seeds) + TOLERANCE * theirs[score].mean()
        print(f"{score}: {ours[score].mean():.3f} on {device}, {theirs[score].mean():.3f} on the CPU")
        agreed &= abs(gaps.mean()) <= allowed
    return bool(agreed)


def seconds_a_fit(device: str, epochs: int, seeds: int) -> float:
    data = rfc.datasets.load("digits")
    model = make("cfc", **data.settings("cfc") | {"device": device, "tol": 0, "random_state": 0})
    model.set_params(epochs=5).fit(data.X, sensitive_features=data.groups)
    prepared = model.set_params(epochs=epochs).prepare(data.X)
    asked = [(prepared.reseed(seed), data.groups) for seed in range(seeds)]
    start = time.perf_counter()
    cluster_together(asked)
    return (time.perf_counter() - start) / seeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--epochs", type=int, default=3000, help="of the timed fits; the compared ones take a tenth")
    parser.add_argument("--seeds", type=int, default=16, help="that are stacked; half as many are compared")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU")
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    agreed = agree(args.device, max(args.epochs // 10, 1), max(args.seeds // 2, 2))
    with released() as folder:
        command = [sys.executable, "-W", "ignore", "-c", _BEFORE, args.device, str(args.epochs)]
        before = float(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    now = seconds_a_fit(args.device, args.epochs, args.seeds)
    print(
        f"one worker's fits an hour: {3600 / now:,.0f} now, {3600 / before:,.0f} at {COMMIT}, {before / now:.1f} times"
    )
    print("the scores agree" if agreed else "THE SCORES DIFFER, or another device was used")
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
