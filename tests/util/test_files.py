"""Who may read what `rfc` writes, files that come together or not at all, and the rules of Windows."""

import io
import os
import stat
import sys
from pathlib import Path

import psutil
import pytest
from pyarrow import fs

import rfc
from rfc.cli import export
from rfc.results.lock import Lease
from rfc.results.store import Store
from tests.auditing.test_audit import halves, people, quickly, table  # noqa: F401

ATTACK = {"search": "random", "budget": 2, "replays": 1, "workers": 0}


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.fixture
def no_umask():
    usual = os.umask(0)
    yield
    os.umask(usual)


@pytest.mark.slow
def test_peoples_files_are_their_owners_alone_from_the_start(table, quickly, run, no_umask, monkeypatch):  # noqa: F811
    made, real = {}, os.open

    def watching(path, flags, *more, **named):
        descriptor = real(path, flags, *more, **named)
        if flags & os.O_CREAT and Path(path).absolute().is_relative_to(Path.cwd()):
            made[str(path)] = stat.S_IMODE(os.fstat(descriptor).st_mode)
        return descriptor

    people().assign(side=lambda each: each.sex == "F").to_csv("sides.csv", index=False)
    assert run("cluster", *table, "-k", 2, "--out", "first.csv", "--save", "model.json")[0] == 0
    Path("mine").mkdir(0o755)
    before = set(Path().rglob("*"))
    monkeypatch.setattr(os, "open", watching)
    for command in [
        ["audit", *table, "--clusterer", "tests.auditing.test_audit:by_rank", "--workers", 0, "--out", "new/audit"],
        ["attack", *table, "-k", 2, "--budget", 1, "--seeds", 1, "--replays", 0, "--out", "mine"],
        ["report", "mine", "--out", "pages/page.html", "--export", "tables", "--format", "csv"],
        ["report", "new/audit", "--out", "audit.html"],
        ["assign", "model.json", "people.csv", "--out", "placed/placed.parquet"],
        ["repair", "sides.csv", "--group", "sex", "--clusters", "side", "--out", "moves.csv"],
    ]:
        assert run(*command)[0] == 0
    new = set(Path().rglob("*")) - before
    assert {(path.is_dir(), mode(path)) for path in new} == {(True, 0o700), (False, 0o600)}
    assert set(made.values()) == {0o600}
    assert any(".arrows" in name for name in made)
    assert (mode("first.csv"), mode("mine"), mode("model.json")) == (0o600, 0o700, 0o666)


@pytest.mark.parametrize("error", [rfc.InputError, KeyboardInterrupt])
def test_files_come_all_or_none_and_older_ones_stay(error, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("kept")

    def write():
        with export.all_or_none(old, new, tmp_path / "never", None):
            new.write_text("half of the job")
            raise error("stopped")

    with pytest.raises(error):
        write()
    assert list(tmp_path.iterdir()) == [old]


def test_a_failed_out_leaves_no_model_behind(table, run):  # noqa: F811
    status, _, err = run("cluster", *table, "-k", 2, "--out", "people.csv/clusters.csv", "--save", "model.json")
    assert (status, "cannot write" in err, os.listdir()) == (2, True, ["people.csv"])


def test_a_page_replaces_only_a_page(tmp_path):
    found = rfc.load_audit(Path(__file__).parents[1] / "stored" / "audit-format-1")
    found.save(found.save(tmp_path / "page.html"))
    (tmp_path / "mine.html").write_text("<p>my own</p>")
    with pytest.raises(rfc.InputError, match="never overwritten"):
        found.save(tmp_path / "mine.html")
    assert (tmp_path / "mine.html").read_text() == "<p>my own</p>"


def test_a_writer_whose_lease_was_taken_stops_at_once(tmp_path):
    lease = Lease(Store(tmp_path))
    (tmp_path / ".lock").write_text('{"token": "another"}')
    with pytest.raises(rfc.InputError, match="another process"):
        lease.check()
    lease.release()


class LikeWindows:
    """A file system that neither replaces nor removes a file that is open."""

    def __init__(self):
        self._real = fs.LocalFileSystem()

    def __getattr__(self, name):
        return getattr(self._real, name)

    def move(self, source, target):
        self._refuse_open(source, target)
        self._real.move(source, target)

    def delete_file(self, path):
        self._refuse_open(path)
        self._real.delete_file(path)

    def _refuse_open(self, *paths):
        if {each.path for each in psutil.Process().open_files()} & set(paths):
            raise PermissionError(13, "in use")


def test_a_run_is_extended_where_no_open_file_can_be_replaced(tmp_path, monkeypatch):
    def start(store, out, real=Store.__init__):
        real(store, out)
        store._fs = LikeWindows()

    def attack(seeds, out):
        return rfc.attack(halves, X, sensitive_features=people().sex, seeds=seeds, out=out, **ATTACK)

    monkeypatch.setattr(Store, "__init__", start)
    X = people()[["spend"]].to_numpy()
    first = attack([1, 2], tmp_path)
    one, two = first.trials.trial
    first.read("results", [one])
    extended = attack(3, tmp_path)
    assert extended.results.equals(attack(3, None).results)
    assert first.read("results", [two]).equals(extended.read("results", [two]))
    assert first.read("labels", [two]).seed.unique().tolist() == [2]
    assert not list(tmp_path.glob(".*"))


def test_a_console_that_lacks_a_names_letters_shows_their_codes(tmp_path, monkeypatch, run):
    table = people().replace({"sex": {"F": "女"}}).assign(side=lambda each: each.age > 30)  # noqa: F811
    table.to_csv(tmp_path / "people.csv", index=False)
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert run("score", tmp_path / "people.csv", "--group", "sex", "--clusters", "side")[0] == 0
    assert b"\\u5973" in console.buffer.getvalue()
