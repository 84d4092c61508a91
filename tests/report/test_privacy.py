"""Nobody is named unless that is asked for, and what a shared page hides cannot be worked out from the rest."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.results.coalition import CoalitionRecord
from tests.auditing.test_audit import people, quickly, table  # noqa: F401
from tests.report.test_report import undrawn  # noqa: F401

BY_RANK = ["--clusterer", "tests.auditing.test_audit:by_rank", "--workers", 0]


@pytest.mark.slow
def test_no_command_names_anybody(table, quickly, run, undrawn):  # noqa: F811
    people().assign(side=lambda each: each.sex == "F").to_csv("sides.csv", index=False)
    sides = ["sides.csv", *table[1:], "--clusters", "side"]
    short = ["--budget", 1, "--seeds", 1, "--replays", 1]
    Path("job.toml").write_text(
        '[data.mine]\nsource = "people.csv"\ngroup = "sex"\nid = "customer"\n'
        '[[audit]]\ndata = "mine"\nclusterer = "tests.auditing.test_audit:by_rank"'
    )
    said = {}
    for name, *arguments in [
        ["run", "job.toml", "--workers", 0, "--out", "audits"],
        ["coalition", *table, *BY_RANK, *short, "--aimed-budget", 200, "--out", "coalition"],
        ["report", "coalition", "--export", "shown", "--format", "csv,md,tex", "--out", "page.html"],
        ["reconstruct", *sides, "--seeds", 1, "--workers", 0, "--out", "leakage"],
        ["cluster", *table, "-k", 2, "--out", "clusters.csv", "--save", "model.json"],
        ["assign", "model.json", "people.csv", "--out", "placed.csv"],
        ["repair", *sides, "--out", "moves.csv"],
    ]:
        status, out, err = run(name, *arguments, "--json")
        assert (status, "person-" in out + err) == (0, False), err
        said[name] = json.loads(out), err
    for path in [*Path().rglob("*.html"), *Path("shown").iterdir(), Path("model.json")]:
        assert "person-" not in path.read_text(encoding="utf-8")
    (audit,), coalition = said["run"][0]["audits"], said["coalition"][0]
    assert audit["liars"]["members"] == coalition["members"] == []
    assert len(pd.read_csv(Path(audit["folder"], audit["liars"]["members_file"]))) == audit["liars"]["count"]
    assert len(pd.read_parquet(Path("coalition", coalition["members_file"]))) == coalition["liars"]
    assert "liars.csv" in said["run"][1]
    assert "members.parquet" in said["coalition"][1]
    assert "members.parquet" in Path("page.html").read_text(encoding="utf-8")


def test_a_category_that_few_liars_share_is_not_quoted():
    folder = Path(__file__).parents[1] / "stored" / "audit-format-1" / "coalition"
    record = json.loads((folder / "run.json").read_text())["coalition"]
    traits = [("job=mayor", "is", 1), ("job=clerk", "is", 10), ("age", "highest", 1)]
    record["traits"] = [
        {"feature": name, "end": end, "liars": liars, "overall_share": 0.1} for name, end, liars in traits
    ]
    run = rfc.load_run(folder).seen_as(rfc.Run, coalition=CoalitionRecord(**record))
    for show_people in (False, True):
        told = repr(rfc.report.build(run, show_people=show_people).outline.brief())
        assert ["mayor" in told, "clerk" in told, "high age" in told] == [show_people, True, True]


def test_a_shared_page_does_not_name_a_feature_that_stands_in_for_the_groups():
    run = rfc.load_run(Path(__file__).parents[1] / "stored" / "audit-format-1" / "leakage")
    run.trials["stand_in"], run.trials["warnings"] = True, [["job=mayor tells"]] * len(run.trials)
    for shared in (False, True):
        told = repr(rfc.report.build(run, aggregate_only=shared).outline.warnings)
        assert ("mayor" in told, "may stand in" in told) == (not shared, shared)


def rows_of(counts):
    cells = np.repeat(np.arange(counts.size), counts.ravel())
    return np.divmod(cells, counts.shape[1])


@pytest.mark.slow
def test_runs_whose_small_cells_differ_get_the_same_shared_tables(undrawn):  # noqa: F811
    pages = []
    for few, rest in [(1, 12), (2, 25)]:
        counts = np.array([[few, 60 - few, 100, 95], [rest, 90 - rest, 90, 105]])
        groups, labels = rows_of(counts)
        run = rfc.attack(
            lambda X, groups, seed, labels=labels: labels,
            np.ones((len(groups), 1)),
            sensitive_features=groups,
            search="random",
            budget=1,
            seeds=1,
            replays=1,
            scored="everyone",
            workers=0,
        )
        report = rfc.report.build(run, aggregate_only=True)
        assert report.tables["shares"].before_rows.tolist() == [100, 90, 95, 105]
        assert "Rough figures" in report.html
        tables = {name: each.drop(columns="trial", errors="ignore").to_csv() for name, each in report.tables.items()}
        pages.append([tables, repr(report.sections[:3])])
    assert pages[0] == pages[1]
