"""What a release stored is what loads, and its documented calls still give its answers."""

import json
import shutil
import sys
from io import StringIO
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rfc
from tests.stored import calls

STORED = Path(__file__).parents[1] / "stored"
FOLDERS = sorted(path.name for path in STORED.glob("format-*"))
# The ids and the hashes of users' code are made in another way now, as the changelog says.
NOT_REPEATED = ["trial", "code", "seconds"]


def stored_tables(folder):
    """Each table's pieces, read without rfc."""
    pieces = [(path.stem, pq.ParquetFile(path).read()) for path in folder.glob("**/*.parquet")]
    for path in folder.glob("parts/*.done.arrows"):
        source = pa.BufferReader(path.read_bytes())
        while source.tell() < source.size():
            table = pa.ipc.open_stream(source).read_all()
            pieces.append((table.schema.metadata[b"table"].decode(), table))
    return [(name, table.to_pandas()) for name, table in pieces if name != "members"]


def is_within(stored, loaded):
    """Whether every stored value is there, at its place."""
    if isinstance(stored, dict):
        return all(is_within(value, loaded.get(key)) for key, value in stored.items() if value != [])
    if isinstance(stored, list):
        return len(stored) == len(loaded) and all(map(is_within, stored, loaded))
    return stored == loaded


@pytest.mark.parametrize("name", FOLDERS)
def test_what_was_stored_is_what_loads(name):
    run, pieces = rfc.load_run(STORED / name), stored_tables(STORED / name)
    for table, stored in pieces:
        part = run.leakage if table in ("reconstruction", "exposure") else run
        loaded = run.rows if table == "rows" else part.read(table, stored.trial.unique().tolist())
        pd.testing.assert_frame_equal(loaded[stored.columns], stored, check_exact=True, obj=table)
        whole = getattr(part, table)
        assert len(whole) == sum(len(each) for other, each in pieces if other == table)
        assert set(whole) == set(loaded) - {"fresh_replay", "fresh_labels"}

    recorded = json.loads((STORED / name / "run.json").read_text())
    if name == "format-2-early-coalition":
        for point in recorded["coalition"]["curve"]:
            point["attackers"] = point.pop("liars")
    assert is_within(recorded, run.metadata)


def test_what_only_the_notice_said_becomes_a_field():
    (data,) = rfc.load_run(STORED / "format-2").about.datasets
    assert (data.group_column, data.favourable) == ("sex", "1 in y; 1 in predictions")
    assert rfc.load_run(STORED / "format-1").about.datasets[0].group_column is None


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLDERS)
def test_a_stored_folder_gets_its_report(name):
    assert rfc.report.build(STORED / name).sections[0].title == "Verdict"


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(rfc.report.Report, "save", lambda *arguments, **options: "")
    calls.write_inputs()


@pytest.mark.parametrize("name", FOLDERS)
def test_a_stored_folder_is_never_continued_or_changed(name, inputs):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    folder = shutil.copytree(STORED / name, Path("run"))
    with pytest.raises(rfc.InputError, match=r"the work of rfc 0\.1\.0, which can be read but not continued"):
        rfc.run_job("job.toml", folder, workers=0)
    assert contents(folder) == contents(STORED / name)


def check_same(ours, theirs, what):
    """Numbers may differ in their last digits between processors."""
    kept = theirs.columns.difference(NOT_REPEATED, sort=False)
    pd.testing.assert_frame_equal(ours[kept], theirs[kept], check_exact=False, rtol=1e-9, atol=1e-12, obj=what)


@pytest.mark.slow
@pytest.mark.parametrize("name", calls.COMMANDS)
def test_a_documented_call_gives_the_releases_answers(name, inputs):
    run, released = calls.carry_out(name, "run"), rfc.load_run(STORED / name)
    for path in (STORED / name).glob("*.parquet"):
        check_same(pd.read_parquet(run.path / path.name), pd.read_parquet(path), path.name)
    for file, summary in calls.summaries(run).items():
        check_same(pd.read_csv(StringIO(summary.to_csv(index=False))), pd.read_csv(STORED / name / file), file)
    if released.about.coalition:
        ours, theirs = (pd.json_normalize(each.metadata["coalition"]) for each in (run, released))
        check_same(pd.DataFrame(ours.pop("curve")[0]), pd.DataFrame(theirs.pop("curve")[0]), "the curve")
        check_same(ours, theirs.drop(columns="check.trial"), "the coalition")
