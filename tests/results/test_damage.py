"""Interrupted writes, lost files and changed code: nothing finished is lost, mixed or passed off as whole."""

import json
import shutil
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import fs

import rfc
from rfc.clustering import make
from rfc.engine import journal
from rfc.results.store import Store
from tests.samples import blobs, same_tables

X, GROUPS, _ = blobs(n=60)
TABLES = ["trials", "results", "queries", "perturbations", "labels"]


def attack(out, model=None, **options):
    defaults = {"search": "random", "budget": 2, "seeds": 2, "replays": 0, "workers": 0, "out": out}
    return rfc.attack(model or make("kfc", n_clusters=2), X, sensitive_features=GROUPS, **defaults | options)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return attack(tmp_path_factory.mktemp("whole"))


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole.path, tmp_path / "run")


class Tripwire:
    """A file system that does as Ctrl-C does just after its call number `at` has changed something."""

    def __init__(self, real, calls, at):
        self._real, self._calls, self._at = real, calls, at

    def __getattr__(self, name):
        found = getattr(self._real, name)
        if name not in ("open_output_stream", "move", "delete_file", "delete_dir"):
            return found

        def call(*arguments, **options):
            result = found(*arguments, **options)
            if next(self._calls) == self._at:
                if isinstance(result, pa.NativeFile):
                    result.close()  # as its destructor would, which commits an empty object
                raise KeyboardInterrupt
            return result

        return call


@pytest.mark.slow
def test_an_interruption_at_any_request_to_an_object_store_loses_nothing(whole, monkeypatch):
    real, address, kept = Store.__init__, "mock:///run", []

    def on(files):
        def opening(store, out):
            real(store, out)
            store._fs = files

        monkeypatch.setattr(Store, "__init__", opening)

    for at in count():
        files, _ = fs.FileSystem.from_uri(address)  # a new one, in memory
        on(Tripwire(files, count(), at))
        try:
            attack(address)
            break
        except KeyboardInterrupt:
            on(files)
        kept.append(len(rfc.load_run(address).trials) if Store(address).exists("run.json") else 0)
        resumed = attack(address)
        for name in TABLES:
            ours, expected = (getattr(run, name).drop(columns="seconds", errors="ignore") for run in (resumed, whole))
            pd.testing.assert_frame_equal(ours, expected, check_exact=True)
    assert kept == sorted(kept)
    assert set(kept) == {0, 1, 2}


@pytest.mark.parametrize("size", [0, 0.5, 0.99])
def test_a_damaged_part_is_run_again(size, whole, tmp_path):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attack(tmp_path, progress=interrupt)
    (part,) = (tmp_path / "parts").glob("*.done.arrows")
    part.write_bytes(part.read_bytes()[: int(size * part.stat().st_size)])
    assert rfc.load_run(tmp_path).trials.empty
    same_tables(attack(tmp_path), whole)


def test_a_run_whose_part_vanishes_is_not_finished(whole, tmp_path):
    def vandalise(done, total):
        for part in tmp_path.glob("parts/*.done.arrows"):
            part.unlink()

    with pytest.raises(rfc.InputError, match="has vanished"):
        attack(tmp_path, progress=vandalise)
    same_tables(attack(tmp_path), whole)


@pytest.mark.parametrize("name", TABLES)
def test_a_deleted_table_is_named_and_computed_again(name, folder, whole):
    (folder / f"{name}.parquet").unlink()
    with pytest.raises(rfc.InputError, match=rf"{name}\.parquet is missing"):
        getattr(rfc.load_run(folder), name)
    same_tables(attack(folder), whole)


def test_an_emptied_table_is_computed_again(folder, whole):
    pd.read_parquet(folder / "results.parquet")[:0].to_parquet(folder / "results.parquet")
    same_tables(attack(folder), whole)


@pytest.mark.parametrize("name", ["rows", "labels", "perturbations"])
def test_the_report_does_without_personal_data(name, folder):
    (folder / f"{name}.parquet").unlink()
    inside = next(each for each in rfc.report.build(folder).sections if each.title == "Inside the clusters")
    assert f"{name}.parquet is missing" in inside.blocks[0]


@pytest.mark.parametrize("name", [*(f"{name}.parquet" for name in [*TABLES, "rows"]), "run.json"])
def test_a_truncated_file_is_named(name, folder, run):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    status, _, err = run("report", folder)
    assert (status, err.count("\n"), name in err) == (2, 1, True)
    with pytest.raises(rfc.InputError, match=name):
        attack(folder)


@pytest.mark.parametrize("role", ["model", "objective", "search", "only under lies"])
def test_code_whose_settings_changed_is_not_mixed_with_its_old_results(role, tmp_path):
    settings = {"changed": False}
    fair = pd.Series(GROUPS).groupby(GROUPS).cumcount().to_numpy() % 2

    def search(problem):
        yield np.full(len(problem.attackers), int(settings["changed"]))

    plugins = {
        "model": lambda X, groups, seed: GROUPS if settings["changed"] else fair,
        "only under lies": lambda X, groups, seed: GROUPS if settings["changed"] and (groups != GROUPS).any() else fair,
        "objective": lambda labels, groups: float(settings["changed"]),
        "search": search,
    }
    options = {role if role in ("objective", "search") else "model": plugins[role]}
    attack(tmp_path, seeds=1, **options)
    attack(tmp_path, seeds=2, **options)
    settings["changed"], before = True, (tmp_path / "run.json").read_bytes()
    for seeds in (2, 3):
        with pytest.raises(rfc.InputError, match="your code no longer repeats"):
            attack(tmp_path, seeds=seeds, **options)
    assert (tmp_path / "run.json").read_bytes() == before


@pytest.mark.slow
def test_nor_with_the_saved_queries_of_an_unfinished_trial_a_coalition_or_an_audit(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "INTERVAL", 0)
    settings = {"shift": 0}

    def victim(X, groups, seed):
        return (np.cumsum(groups) // (1 + settings["shift"])) % 2

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    given = {"X": X, "sensitive_features": GROUPS, "workers": 0, "seeds": 1}
    calls = [
        lambda: attack(tmp_path / "a", victim),
        lambda: rfc.smallest_coalition(victim, **given, budget=1, replays=1, aimed_budget=150, out=tmp_path / "c"),
        lambda: rfc.reconstruct(clusterer=victim, **given, known=0.5, out=tmp_path / "r"),
    ]
    with pytest.raises(KeyboardInterrupt):
        attack(tmp_path / "a", victim, progress=interrupt)
    for call in 2 * calls[1:]:
        call()
    settings["shift"] = 3
    for call in calls:
        with pytest.raises(rfc.InputError, match="your code no longer repeats"):
            call()


def edit(folder, key, name, value):
    held = json.loads((folder / "run.json").read_text())
    held[key][name] = value
    (folder / "run.json").write_text(json.dumps(held))


def test_only_versions_that_affect_the_results_stop_a_run_from_growing(folder):
    for name in ("ray", "zoopt", "torch"):
        edit(folder, "versions", name, "0.1")
    attack(folder, seeds=3)
    edit(folder, "versions", "scipy", "0.1")
    assert attack(folder, seeds=3).about.versions["scipy"] == "0.1"
    with pytest.raises(rfc.InputError, match=r"holds results from scipy 0\.1"):
        attack(folder, seeds=4)


@pytest.mark.slow
def test_cfc_records_its_device_and_does_not_continue_on_another(tmp_path):
    torch = pytest.importorskip("torch")
    model = make("cfc", n_clusters=2, device="cpu")
    run, here = attack(tmp_path, model, seeds=1), {"device": "cpu", "torch": torch.__version__}
    assert run.metadata["devices"] == {"cfc": here}
    assert here.items() <= json.loads(run.results.notes[0]).items()
    edit(tmp_path, "devices", "cfc", here | {"device": "cuda"})
    with pytest.raises(rfc.InputError, match="results of cfc on cuda"):
        attack(tmp_path, model)
    assert len(attack(tmp_path / "other", model, seeds=1).trials) == 1
