"""The job files that come with the project."""

import os
from functools import cache
from importlib.util import find_spec
from itertools import product

import pytest

import rfc
from reproduction import figures
from reproduction.evidence import gather
from reproduction.experiments import EXPERIMENTS, JOBS
from reproduction.page import write_page
from rfc.study import read_job

ALL = sorted(JOBS.rglob("*.toml"))
every_job = pytest.mark.parametrize("path", ALL, ids=lambda path: path.relative_to(JOBS).as_posix())
IMAGES = {"mnist-usps", "office31", "digits", "yale", "mtfl", "yale-uncropped"}


def settings(name, *keys):
    """Every combination of these keys that a job's grids hold."""
    job = read_job(JOBS / f"{name}.toml")
    values = ([getattr(grid, key) for key in keys] for grid in [*job.attack, *job.reconstruction])
    return {each for row in values for each in product(*(v if isinstance(v, list) else [v] for v in row))}


def lacking(path):
    job = read_job(path, quick=True)
    grids = [*job.attack, *job.reconstruction]
    if any("cfc" in name for grid in grids for name in grid.clusterer) and not find_spec("torch"):
        return "CFC needs torch"
    wanted = {name for grid in grids for name in grid.data if name not in job.data or not job.data[name].optional}
    present = {"digits"}
    if os.environ.get("RFC_DATA"):
        present = {each["name"] for each in rfc.datasets.catalogue() if each["status"].startswith("present")}
    absent = wanted & {each["name"] for each in rfc.datasets.catalogue()} - present
    return f"set RFC_DATA to a folder that holds {', '.join(sorted(absent))}" if absent else None


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def quick_run(runs):
    """Each job runs once, and each data set is read once."""
    real, loaded = rfc.datasets.load, {}

    def load(source, **options):
        key = repr((source, options))
        if key not in loaded:
            loaded[key] = real(source, **options)
        return loaded[key]

    @cache
    def run(path):
        reason = lacking(path)
        if reason:
            pytest.skip(reason)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rfc.datasets, "load", load)
            return rfc.run_job(
                path, runs / "-".join(path.relative_to(JOBS).with_suffix("").parts), quick=True, workers=0
            )

    return run


@every_job
def test_a_job_is_valid_without_its_data(path, tmp_path, monkeypatch):
    monkeypatch.setenv("RFC_DATA", str(tmp_path))
    assert read_job(path).description
    assert read_job(path, quick=True) != read_job(path)


@pytest.mark.thorough
@pytest.mark.slow
@every_job
def test_the_quick_form_runs(path, quick_run):
    run = quick_run(path)
    statuses = [status for part in (run.attacks, run.leakage) if part for status in part.trials.status]
    assert statuses == ["done"] * len(run.about.trials)


@pytest.mark.thorough
@pytest.mark.slow
def test_the_page_has_a_place_for_every_job(quick_run, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "sweep", lambda scores, path: None)  # slow, and drawn in test_reproduction.py
    jobs = [each.job(cut=False) for each in EXPERIMENTS]
    for path in jobs:
        quick_run(path)
    page = write_page(gather(runs), tmp_path).read_text(encoding="utf-8")
    assert "not run" not in page
    assert "reproduced**" not in page  # one seed settles nothing


def test_every_job_belongs_to_an_experiment():
    known = {each.job(cut) for each in EXPERIMENTS for cut in (False, True)}
    assert [path.name for path in ALL if path not in known] == ["example.toml"]


@pytest.mark.parametrize("name", ["attack-15-of-rows", "attack-15-of-pool", "attack-sweep"])
def test_the_attacks_have_the_published_budgets_and_objectives(name):
    found = settings(name, "data", "clusterer", "objective", "budget")
    assert sorted(each[:2] for each in found) == sorted(product(IMAGES, ["sfd-published", "fsc", "kfc-published"]))
    assert found >= {
        ("mnist-usps", "sfd-published", "balance", 50),
        ("mnist-usps", "fsc", "entropy", 10),
        ("office31", "sfd-published", "balance", 20),
        ("office31", "fsc", "balance", 20),
        ("digits", "sfd-published", "balance", 25),
        ("digits", "fsc", "entropy", 15),
        ("yale", "sfd-published", "entropy", 20),
        ("yale", "fsc", "entropy", 10),
    }
    assert settings(name, "search", "seeds") == {("racos", 10)}


def test_the_shares_of_liars_are_the_published_ones():
    assert settings("attack-15-of-rows", "pool", "fraction") == {(None, 0.15)}
    assert {round(share / pool, 6) for pool, share in settings("attack-15-of-pool", "pool", "fraction")} == {0.15}
    for name, data in product(["attack-sweep", "cfc-sweep"], IMAGES):
        pool = 0.1 if data == "office31" else 0.3
        shares = [each[2] for each in settings(name, "data", "pool", "fraction") if each[:2] == (data, pool)]
        assert sorted(shares) == pytest.approx([pool * eighths / 8 for eighths in range(1, 9)])
