"""With --json, every command prints one object that docs/results.md describes, and no more. Gates exit with 3."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from rfc.cli import app
from tests.auditing.test_audit import people

ROOT = Path(__file__).parents[2]
TABLE = "people.csv --group sex --id customer"
COMMANDS = [
    f"audit {TABLE} --clusters side",
    f"attack {TABLE} -k 2 --budget 2 --seeds 1 --replays 0 --objective cluster_kl",
    f"coalition {TABLE} -k 2 --budget 1 --seeds 1 --replays 1 --no-choose-attackers --precision 0.9 --out run",
    f"cluster {TABLE} -k 2 --clusterer certified-kmeans --liars 2 --out clusters.csv --save model.json",
    "assign model.json people.csv --out placed.csv",
    f"repair {TABLE} --clusters side --out moves.csv --save blind.json",
    "scorecard blind.json",
    "monitor blind.json people.csv",
    f"price {TABLE} -k 2",
    f"score {TABLE} --clusters side",
    f"reconstruct {TABLE} --clusters side --seeds 1",
    "run job.toml --dry-run",
    "leaderboard",
    "report run --aggregate-only",
    "datasets",
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("rfc.auditing.leaks._SEEDS", (1,))
    table = people()
    table.assign(side=table.age >= 30, sorted=table.sex == "F").to_csv("people.csv", index=False)
    Path("job.toml").write_text('[[attack]]\ndata = "digits"\nclusterer = "kfc"')


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.slow
def test_every_command_prints_one_object_whose_keys_are_documented(folder, run):
    assert {each.split()[0] for each in COMMANDS} == set(typer.main.get_command(app).commands)
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8").partition("\n## JSON")[2]
    opening, *objects = page.split("\n### ")
    keys_of = {each.split()[0]: set(re.findall(r"`(\w+)`", each)) for each in objects}
    for name, *arguments in map(str.split, COMMANDS):
        if "--group" in arguments:
            arguments += ["--drop", "sorted"]
        status, out, err = run(name, *arguments, "--json")
        found = strict(out)
        assert (found.pop("command"), found.pop("exit_status"), status) == (name, 0, 0), err
        (row,) = re.findall(rf"^\| `rfc {name}` \|.*", opening, re.MULTILINE)
        assert any(set(found) <= keys_of[kind] for kind in re.findall(r"\[(\w+)\]", row)), name
        if name == "audit":
            inner = {key for each in found.values() if isinstance(each, dict) for key in each}
            assert inner <= set().union(*keys_of.values())


@pytest.mark.slow
def test_what_users_code_prints_stays_out_of_the_object(folder):
    Path("noisy.py").write_text(
        "import os\nprint('import')\ndef cluster(X, groups, seed):\n"
        "    print('python'); os.system('echo child'); return X[:, 0] > 0"
    )
    # In this process: Ray passes a worker's output on only now and then, so a short fit's may never arrive.
    command = f"cluster {TABLE} --clusterer noisy:cluster --workers 0 --out c.csv --json"
    done = subprocess.run([sys.executable, "-m", "rfc", *command.split()], capture_output=True, text=True, check=True)
    assert strict(done.stdout)["balance"] == 1
    assert {"import", "python", "child"} <= set(done.stderr.split())


@pytest.mark.parametrize(
    ("more", "status"),
    [("sorted", 0), ("sorted --must-survive 0", 3), ("side --must-survive 16", 0), ("side --must-survive 17", 3)],
)
def test_the_gate_of_score(more, status, folder, run):
    """Of 48 F among 120, 16 wrong records leave 32 / 120 against 80 / 240, which is just 0.8."""
    assert run("score", *TABLE.split(), "--clusters", *more.split())[0] == status


@pytest.mark.parametrize(("more", "status"), [("", 0), ("--must-not-leak", 3)])
def test_the_gate_of_reconstruct_is_not_passed_by_an_inconclusive_audit(more, status, folder, run):
    command = f"reconstruct {TABLE} --clusters side --drop sorted --seeds 1 {more} --json"
    found = strict(run(*command.split())[1])
    assert (found["exit_status"], found["leakage"][0]["verdict"]) == (status, "inconclusive")
