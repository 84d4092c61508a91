"""Run folders that are continued, extended or refused."""

import importlib
import os
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc._util.files import without_secrets
from rfc._util.fingerprint import fingerprint
from rfc.clustering import make
from rfc.engine import journal
from rfc.results.store import Store
from tests.samples import blobs, same_tables

X, GROUPS, Y = blobs(n=120)


class Counting:
    """Counts its fits, and at the one numbered `stop` does as Ctrl-C does."""

    def __init__(self):
        self.fits, self.stop, self.broken_seed = 0, None, None

    def __call__(self, X, groups, seed):
        if self.fits == self.stop:
            raise KeyboardInterrupt
        self.fits += 1
        if seed == self.broken_seed:
            raise ZeroDivisionError
        if groups[:3].sum() + groups.sum() % 7 == 0:
            raise rfc.Refusal("no")
        return (np.cumsum(groups) + seed) % 3

    def attack(self, out=None, **options):
        self.fits = 0
        defaults = {"search": "racos", "budget": 6, "seeds": 3, "replays": 1, "workers": 0, "out": out}
        return rfc.attack(
            lambda X, groups, seed: self(X, groups, seed), X, sensitive_features=GROUPS, **defaults | options
        )


FITS = 6 + 2 * 3  # in each trial
CHECKS = 2  # that a finished trial's clean and attacked groups still give its labels


@pytest.fixture(scope="module")
def whole():
    return Counting().attack()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("search", ["racos", "ngopt", "regions", "random"])
def test_a_stopped_run_resumes_without_repeating_a_query(search, tmp_path):
    victim = Counting()
    expected, options = victim.attack(search=search, seeds=2), {"search": search, "seeds": 2}
    victim.stop = FITS + 4
    with pytest.raises(KeyboardInterrupt):
        victim.attack(tmp_path, **options)
    assert len(rfc.load_run(tmp_path).trials) == 1
    victim.stop = None
    same_tables(victim.attack(tmp_path, **options), expected)
    assert victim.fits == CHECKS + FITS - 4
    assert not (tmp_path / "parts").exists()


def test_a_finished_run_is_not_run_again(tmp_path, whole):
    victim = Counting()
    victim.attack(tmp_path)
    tables = {path: content for path, content in contents(tmp_path).items() if path.suffix == ".parquet"}
    same_tables(victim.attack(tmp_path, workers=None), whole)  # nor is Ray started
    assert victim.fits == CHECKS
    assert tables.items() < contents(tmp_path).items()


def test_more_seeds_extend_a_run(tmp_path, whole, monkeypatch):
    monkeypatch.setattr("rfc.results.parts._ROW_GROUP_TRIALS", 1)
    victim = Counting()
    first = pickle.dumps(victim.attack(tmp_path, seeds=[2, 0]))
    victim.stop = CHECKS + 1
    with pytest.raises(KeyboardInterrupt):
        victim.attack(tmp_path)
    assert sorted(rfc.load_run(tmp_path).trials.seed) == [0, 2]
    victim.stop = None
    same_tables(victim.attack(tmp_path), whole)
    assert victim.fits == CHECKS + FITS
    assert sorted(pickle.loads(first).trials.seed) == [0, 2]


def test_a_run_that_was_opened_unfinished_still_reads_once_it_has_been_compacted(tmp_path, whole):
    victim = Counting()
    victim.stop = FITS + 1
    with pytest.raises(KeyboardInterrupt):
        victim.attack(tmp_path)
    early = rfc.load_run(tmp_path)
    assert len(early.read("results", whole.trials.trial)) == 6
    Counting().attack(tmp_path)
    pd.testing.assert_frame_equal(early.results, whole.results)


def test_a_rerun_retries_only_what_failed_and_keeps_its_slow_queries(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(journal, "INTERVAL", 0)
    victim = Counting()
    victim.broken_seed = whole.results.query("seed == 1 and replay == 1").victim_seed.iloc[0]
    assert victim.attack(tmp_path).trials.status.tolist() == ["done", "failed", "done"]
    victim.broken_seed = None
    same_tables(victim.attack(tmp_path), whole)
    assert victim.fits == CHECKS + 3


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path, whole, monkeypatch):
    room, create, victim = [0], Store._create, Counting()

    def filling(store, path):
        room[0] -= 1
        return create(store, path if room[0] >= 0 else "/dev/full")

    monkeypatch.setattr(Store, "_create", filling)
    saved = set()
    for writes in (1, 2, 3, 4, 5, 8):  # of run.json, rows, three trials, run.json, and five tables
        room[0], folder = writes, tmp_path / str(writes)
        with pytest.raises(rfc.InputError, match=r"cannot write to .*: No space left on device"):
            victim.attack(folder)
        kept = rfc.load_run(folder)
        saved.add(len(kept.trials))
        assert kept.results.value.tolist() == pytest.approx(whole.results.value[: 6 * len(kept.trials)], nan_ok=True)
        room[0] = 99
        same_tables(victim.attack(folder), whole)
        checks = CHECKS if len(kept.trials) else 0
        assert victim.fits == checks + FITS * (3 - len(kept.trials))
    assert saved == {0, 1, 2, 3}


def test_a_second_writer_is_refused(tmp_path, whole):
    def intrude(done, total):
        if done:
            with pytest.raises(rfc.InputError, match="another process is writing"):
                Counting().attack(tmp_path)
            tries.append(done)

    tries = []
    same_tables(Counting().attack(tmp_path, progress=intrude), whole)
    assert tries


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budget": 3}, "a different specification, with budget 2, not 3"),
        ({"fraction": [0.15, 0.2]}, "a different specification, without fraction 0.2"),
        ({"model": make("kmeans", n_clusters=4)}, "with n_clusters 3, not 4"),
        ({"seeds": 1}, "seed 1, which is not asked for"),
        ({"X": X + np.eye(*X.shape)}, "different data"),
        ({"sensitive_features": 1 - GROUPS}, "different data"),
        ({"dataset": rfc.datasets.Dataset("data", X, GROUPS, ids=np.arange(len(X)))}, "identifiers differ"),
    ],
)
def test_a_folder_with_another_run_is_refused_and_left_alone(change, message, tmp_path):
    options = {"model": make("kmeans", n_clusters=3), "X": X, "sensitive_features": GROUPS, "out": tmp_path}
    options |= {"search": "random", "budget": 2, "seeds": 2, "replays": 0, "workers": 0}
    rfc.attack(**options)
    before = contents(tmp_path)
    with pytest.raises(rfc.InputError, match=message):
        rfc.attack(**options | change)
    assert contents(tmp_path) == before


PLUGIN = """
import helper_of_plugin

def cluster(X, groups, seed):
    return helper_of_plugin.split(X)

def fairness(labels, groups):
    return 1.0

def search(problem):
    yield problem.groups[problem.attackers]
"""


@pytest.mark.parametrize("edited", ["edited_plugin", "helper_of_plugin"])
@pytest.mark.parametrize("role", ["model", "objective", "search"])
def test_results_from_an_edited_plugin_are_refused(role, edited, tmp_path, monkeypatch):
    (tmp_path / "edited_plugin.py").write_text(PLUGIN)
    (tmp_path / "helper_of_plugin.py").write_text("def split(X):\n    return X[:, 0] > 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("edited_plugin", "helper_of_plugin"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    options = {"model": make("kmeans", n_clusters=3), "search": "random", "budget": 1, "replays": 0, "workers": 0}
    options[role] = "edited_plugin:" + {"model": "cluster", "objective": "fairness", "search": "search"}[role]
    options |= {"X": X, "sensitive_features": GROUPS, "out": tmp_path / "run"}
    rfc.attack(**options, seeds=1)
    assert len(rfc.attack(**options, seeds=2).trials) == 2
    with (tmp_path / f"{edited}.py").open("a") as file:
        file.write("LIMIT = 2\n")
    importlib.reload(sys.modules[edited])
    with pytest.raises(rfc.InputError, match="plug-in whose source has been edited"):
        rfc.attack(**options, seeds=3)


NOTEBOOK = """
CUT = 0
def side(X, power=1):
    return X[:, 0] ** power > CUT
class Mine:
    shift = 1
    def fit_predict(self, X, sensitive_features):
        return [each + self.shift for each in side(X) if each in {"a", "b", 1}]
SEEDS = 5
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("SEEDS = 5", "SEEDS = 9", True),
        ("CUT = 0", "\n# a remark\nCUT = 0", True),
        ("CUT = 0", "CUT = 1", False),
        ("> CUT", "< CUT", False),
        ("power=1", "power=2", False),
        ("shift = 1", "shift = 2", False),
        ('"b"', '"c"', False),
    ],
)
def test_a_notebooks_code_counts_with_what_it_uses(old, new, same, tmp_path):
    hashes = []
    for number, source in enumerate([NOTEBOOK, NOTEBOOK.replace(old, new)]):
        cell, notebook = tmp_path / f"cell{number}", {"__name__": "__main__"}
        cell.write_text(source)
        exec(compile(source, cell, "exec"), notebook)
        hashes.append(fingerprint(notebook["Mine"]()))
    assert (hashes[0] == hashes[1]) == same


def test_rfcs_own_trials_have_no_code_hash():
    run = rfc.attack(make("kmeans"), X, sensitive_features=GROUPS, budget=1, seeds=1, replays=0, workers=0)
    assert run.trials.code.isna().all()


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("s3://key:se%2Fcret@bucket/run?region=x", "s3://bucket/run?region=x"),
        ("--out=s3://key:se/cret@bucket/run", "--out=s3://bucket/run"),
        ("abfs://box@account/run?sv=1&sig=abc", "abfs://box@account/run?sv=1&sig=..."),
        ("runs/a:b@c", "runs/a:b@c"),
    ],
)
def test_addresses_are_shown_without_credentials(address, shown):
    assert without_secrets(address) == shown


@pytest.mark.parametrize(("before", "after"), [(None, "true"), ("false", "false")])
def test_s3_asks_no_metadata_address_unless_the_user_allows_it(before, after, monkeypatch):
    def from_uri(address):
        seen.append(os.environ["AWS_EC2_METADATA_DISABLED"])
        raise OSError("no client is made")

    seen = []
    monkeypatch.setattr("rfc.results.store.fs", SimpleNamespace(FileSystem=SimpleNamespace(from_uri=from_uri)))
    monkeypatch.setattr(os, "environ", {"AWS_EC2_METADATA_DISABLED": before} if before else {})
    with pytest.raises(rfc.InputError, match="no client is made"):
        Store("s3://bucket/run")
    assert seen == [after]
