"""A few small runs that between them use every option. They read and write the working folder."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import rfc
from rfc.cli import main

_TABLE = "people.csv --group sex --label paid --id person --scale none --drop score,segment --workers 0"
_ATTACK = f"attack {_TABLE} -k 3 --budget 4 --seeds 3 --replays 1"
_OWN = "--clusterer released_plugin:cluster --search released_plugin:search --objective released_plugin:fairness"
COMMANDS = {
    "searches": f"{_ATTACK} --clusterer kfc,sfd --search regions,racos,ngopt,random --param kfc.delta=0.2",
    "chosen": f"{_ATTACK} --choose-attackers --attacker-group m --fraction 0.05,0.1 --objective 2*balance+entropy",
    "listed": f"{_ATTACK} --attackers lies.csv --pool 0.1 --fraction 0.05 --batch-size 2 --margin 0.1",
    "supplied": f"{_ATTACK} --perturbation lies.csv --clusterer fsc",
    "own": f"{_ATTACK} {_OWN} --time-limit 0",
    "coalition": f"coalition {_TABLE} -k 3 --floor 0.7 --pool 0.3 --budget 3 --seeds 3 --replays 1",
    "job": "run job.toml --workers 0",
}
# These are also kept unfinished, as Ctrl-C leaves them at that step of their progress.
UNFINISHED = {"searches": 10, "own": 6, "coalition": 16, "job": 9}

_JOB = """
margin = 0.1
[data.people]
source = "people.csv"
group = "sex"
label = "paid"
predictions = "score"
drop = "segment"
scale = "none"
[[attack]]
data = "people"
clusterer = "fair-kmeans"
k = 2
params = { delta = [0.05, 0.2] }
fraction = [0, 0.1]
budget = [2, 3]
seeds = [4]
[[reconstruction]]
data = "people"
threshold = 0.5
tolerance = 0.01
seeds = 1
[[reconstruction]]
data = "people"
clusterer = "kfc"
k = 2
known = 0.4
seeds = 1
"""
_PLUGIN = """
def cluster(X, groups, seed):
    return ((groups == "f").cumsum() + seed) % 3

def search(problem):
    for group in range(problem.n_groups):
        yield [group] * len(problem.attackers)

def fairness(labels, groups):
    return min((groups[labels == each] == "f").mean() for each in set(labels))
"""


def write_inputs():
    rng, n = np.random.RandomState(0), 120  # a stream that NumPy never changes
    segment = rng.randint(3, size=n)
    X = 4 * np.eye(3)[segment] + rng.normal(size=(n, 3))
    pd.DataFrame(X.round(3), columns=list("abc")).assign(
        person=[f"p{row}" for row in range(n)],
        sex=np.where(rng.rand(n) < 0.35 + 0.15 * segment, "f", "m"),
        paid=(X[:, 0] + rng.normal(size=n) > 1).astype(int),
        score=(rng.rand(n).round(3) >= 0.5).astype(int),  # the release tested only these decisions
        segment=segment,
    ).to_csv("people.csv", index=False)
    pd.DataFrame({"row": range(0, n, 6), "reported_group": "f"}).to_csv("lies.csv", index=False)
    Path("job.toml").write_text(_JOB)
    Path("released_plugin.py").write_bytes(_PLUGIN.encode())
    sys.modules.pop("released_plugin", None)


def carry_out(name, out, *more):
    with suppress(SystemExit):
        main([*shlex.split(COMMANDS[name]), *more, "--out", out])
    return rfc.load_run(out)
