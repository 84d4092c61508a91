"""What was recorded from a release still holds: its results and its unfinished folders."""

import json
import shutil
import sys
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

import rfc
from tests.released import runs

RELEASE = Path(__file__).parents[1] / "released" / "6ef5557"
# The columns that hold a verdict or rest on one. The release cleared too easily.
CORRECTED = "verdict|reason|warnings|change_low|worst_|rival|gain|exposure|revealed|no_model|strong|best_"
# The release scored chosen attackers on the others.
AS_RELEASED = {"chosen": ["--scored", "others"]}


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(rfc.report.Report, "save", lambda self: "")
    # The release's fair-kmeans stopped at rounding. Everything else must give what it gave.
    monkeypatch.setattr("rfc.clustering.quotas.Shares._settled", lambda self, labels, *solved: labels)
    runs.write_inputs()


def check(name, run):
    """Numbers may differ in their last digits between processors."""
    recorded = json.loads((RELEASE / name / "run.json").read_text())
    for key in ("trials", "datasets", "kind", "margin", "request"):
        ours = run.metadata.get(key)
        if key == "datasets":  # an audit now says which outcome it took as favourable
            ours = [
                each | {"notice": each["notice"][: len(old["notice"])]}
                for each, old in zip(ours, recorded[key], strict=True)
            ]
        assert (ours[: len(recorded[key])] if key == "trials" and name == "coalition" else ours) == recorded.get(key), (
            key
        )
    for path in (RELEASE / name).glob("*.parquet"):
        ours, theirs = (pd.read_parquet(folder / path.name) for folder in (run.path, path.parent))
        kept = theirs.columns[~theirs.columns.str.contains(f"seconds|{CORRECTED}")]
        ours = ours[: len(theirs)] if name == "coalition" else ours  # it ends by checking its list on fresh seeds
        pd.testing.assert_frame_equal(ours[kept], theirs[kept], obj=path.name)
    for path in (RELEASE / name).glob("summary-of-*.csv"):
        summary = getattr(run, path.stem.removeprefix("summary-of-")).summary
        ours, theirs = pd.read_csv(StringIO(summary.to_csv(index=False))), pd.read_csv(path)
        kept = theirs.columns[~theirs.columns.str.contains(CORRECTED)]
        assert set(theirs) <= set(ours)
        pd.testing.assert_frame_equal(ours[kept], theirs[kept], check_dtype=False, check_exact=False, obj=path.name)
    if found := recorded.get("coalition"):
        now = run.metadata["coalition"]
        ours, theirs = pd.DataFrame(now["curve"]), pd.DataFrame(found["curve"]).rename(columns={"liars": "attackers"})
        kept = ["fraction", "attackers", "search", "clean", "attacked", "broken"]
        pd.testing.assert_frame_equal(ours[kept], theirs[kept])
        assert (now["status"], now["floor"], found.keys() - now.keys()) == (found["status"], found["floor"], set())


def refits(run):
    return run.metadata["usage"][-1]["nodes"]["driver"]["refits"]


@pytest.mark.parametrize("name", runs.COMMANDS)
def test_a_command_gives_the_same_trials_and_tables(name, inputs):
    check(name, runs.carry_out(name, "run", *AS_RELEASED.get(name, [])))


@pytest.mark.parametrize("name", runs.UNFINISHED)
def test_an_unfinished_folder_resumes_and_repeats_nothing(name, inputs):
    shutil.copytree(RELEASE / f"{name}-unfinished", "run")
    held = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(held | {"versions": {}}))  # those installed here may be later ones
    earlier = refits(rfc.load_run("run"))
    run = runs.carry_out(name, "run")
    check(name, run)
    whole = runs.carry_out(name, "whole") if name == "coalition" else rfc.load_run(RELEASE / name)
    assert earlier + refits(run) == refits(whole)


@pytest.mark.parametrize("name", runs.COMMANDS)
def test_a_released_folder_gets_its_verdicts(name):
    assert rfc.report.build(RELEASE / name).sections[0].title == "Verdict"


def test_a_run_that_scored_the_others_by_default_says_how_to_continue_it(inputs, capsys):
    shutil.copytree(RELEASE / "chosen", "run")
    runs.carry_out("chosen", "run")
    assert "--scored others continues it" in capsys.readouterr().err
