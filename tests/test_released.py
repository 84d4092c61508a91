"""What was recorded from a release still holds: its names, its flags, its results and its unfinished folders."""

import json
import shutil
import sys
from io import StringIO
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest

import rfc
from tests.released import interface, runs

RELEASE = Path(__file__).parent / "released" / "6ef5557"
NAMES, FLAGS = (json.loads((RELEASE / f"{name}.json").read_text()) for name in ("names", "flags"))
# A leakage run had these only by inheritance, and they raised or gave a run that did.
NEVER_WORKED = {
    f"rfc.results:LeakageRun.{name}"
    for name in ("comparisons", "labels", "perturbations", "queries", "results", "verdicts", "with_margin")
}


# Left out, this used to mean False. A coalition now takes that as leave to choose its liars.
for name in [name for name in NAMES if name.endswith("smallest_coalition")]:
    NAMES[name] = [each.replace("choose_attackers=False", "choose_attackers=None") for each in NAMES[name]]
FLAGS["coalition --choose-attackers"][2] = "None"
# The columns that hold a verdict or rest on one. The release cleared too easily.
CORRECTED = "verdict|reason|warnings|change_low|worst_|rival|gain|exposure|revealed|no_model|strong|best_"
# The release scored chosen attackers on the others.
AS_RELEASED = {"chosen": ["--scored", "others"]}


def accepts(arguments, released):
    """Positional arguments keep their places, named ones their defaults, and any new one is optional."""
    positional = [each for each in released if each[0] != "*"]
    return (
        arguments[: len(positional)] == positional
        and set(released) <= set(arguments)
        and all("=" in each for each in set(arguments) - set(released))
    )


def test_every_name_takes_the_arguments_that_it_took():
    found = {name: resolve_name(name) for name in NAMES.keys() - NEVER_WORKED}
    now = {name: interface.arguments(target) for name, target in found.items() if NAMES[name] is not None}
    assert {name: arguments for name, arguments in now.items() if not accepts(arguments, NAMES[name])} == {}


def test_every_flag_is_there_with_its_default():
    now = interface.flags()
    assert {flag: now.get(flag) for flag in FLAGS} == FLAGS
    commands = {flag.split()[0] for flag in FLAGS}
    assert not [flag for flag in now.keys() - FLAGS.keys() if now[flag][0] and flag.split()[0] in commands]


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


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("clustering.choosing", "assign build maker"),
        ("clustering.own", "OwnClusterer adopt configure"),
        ("results", "FORMAT_VERSION LeakageRun Run RunWriter load_run intervals summary verdict"),
        ("results.intervals", "CONFIDENCE Estimate estimate"),
        ("results.leakage", "INCONCLUSIVE LEAKS LeakageRun MARGIN NO_LEAKAGE SETTING"),
        ("results.run", "Run"),
        ("results.summary", "SCORES SETTING STAGES seed_scores summarise"),
        ("results.verdict", "CASE CAVEAT INCONCLUSIVE MARGIN NO_EFFECT QUALITIES VULNERABLE decide judge"),
    ],
)
def test_what_has_moved_is_found_at_its_old_path(module, names):
    exec(f"from rfc.{module} import {', '.join(names.split())}", found := {})
    assert all(found[name] is not None for name in names.split())
    with pytest.raises(ImportError):
        exec(f"from rfc.{module} import never_there", {})


def test_a_leakage_run_is_still_a_run_but_has_none_of_an_attacks_tables():
    audits = rfc.load_run(RELEASE / "job").leakage
    assert isinstance(audits, rfc.Run)
    assert not [name for name in NEVER_WORKED if hasattr(type(audits), name.rpartition(".")[2])]
