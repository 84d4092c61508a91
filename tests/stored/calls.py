"""Documented calls that between them use most options. The folders of the same names hold a release's answers.

To record a release, run this file in an empty folder where `import rfc` finds that release. The `format-1` folders and
`format-2-early-coalition` are from earlier versions, whose folders 0.1.0 opened.
"""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import rfc
from rfc.cli import main

_TABLE = "people.csv --group sex --label paid --id person --scale none --drop score,segment -k 3 --workers 0"
COMMANDS = {
    "format-2": "run job.toml --workers 0",
    "format-2-supplied": f"attack {_TABLE} --clusterer fsc --perturbation lies.csv --seeds 3 --replays 1 --margin 0.1",
    "format-2-coalition": f"coalition {_TABLE} --clusterer kfc --floor 0.85 --attackers lies.csv --max-fraction 0.15 "
    "--budget 3 --seeds 3 --replays 1 --precision 0.5",
}

_JOB = """
[data.people]
source = "people.csv"
group = "sex"
label = "paid"
predictions = "score"
drop = "segment"
scale = "none"
[defaults.attack]
data = "people"
k = 3
budget = 3
seeds = 1
replays = 1
[[attack]]
clusterer = "kfc"
params = { delta = [0.05, 0.2] }
fraction = [0, 0.15]
seeds = 3
[[attack]]
clusterer = "sfd"
search = ["racos", "ngopt", "random"]
pool = 0.3
batch_size = 2
[[attack]]
clusterer = "fsc"
choose_attackers = true
search = "regions"
attacker_group = "m"
objective = "2*balance+entropy"
[[attack]]
clusterer = "released_plugin:cluster"
search = "released_plugin:search"
objective = "released_plugin:fairness"
[[reconstruction]]
data = "people"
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
        score=(rng.rand(n).round(3) >= 0.5).astype(int),
        segment=segment,
    ).to_csv("people.csv", index=False)
    pd.DataFrame({"row": range(0, n, 6), "reported_group": "f"}).to_csv("lies.csv", index=False)
    Path("job.toml").write_text(_JOB)
    Path("released_plugin.py").write_bytes(_PLUGIN.encode())
    sys.modules.pop("released_plugin", None)


def carry_out(name, out):
    with suppress(SystemExit):
        main([*shlex.split(COMMANDS[name]), "--out", out])
    return rfc.load_run(out)


def summaries(run):
    parts = {"attacks": run.attacks, "leakage": run.leakage}
    return {f"summary-of-{kind}.csv": part.summary for kind, part in parts.items() if part}


def _interrupt(done, total):
    if done >= 9:
        raise KeyboardInterrupt


if __name__ == "__main__":
    write_inputs()
    for name in COMMANDS:
        for file, summary in summaries(carry_out(name, name)).items():
            summary.to_csv(Path(name, file), index=False)
        Path(name, "report.html").unlink()
    with suppress(KeyboardInterrupt):
        rfc.run_job("job.toml", "format-2-unfinished", workers=0, progress=_interrupt)
