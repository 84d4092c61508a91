"""Nobody is named unless that is asked for, and what a shared page hides cannot be worked out from the rest."""

import json
import re
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import rfc
from rfc import checks
from rfc.metrics.cells import describe
from rfc.report.narrator.audit.privacy import without_individuals
from rfc.report.privacy import redaction
from tests.auditing.test_audit import people, quickly, table  # noqa: F401
from tests.report.test_report import undrawn  # noqa: F401

STORED = Path(__file__).parents[1] / "stored" / "audit-format-1"
BY_RANK = ["--clusterer", "tests.auditing.test_audit:by_rank", "--workers", 0]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_audit_of_format_1_opens_whole_and_names_its_liars_only_when_asked(tmp_path, run):
    folder = shutil.copytree(STORED, tmp_path / "audit")
    found, stored = rfc.load_audit(folder), json.loads((STORED / "audit.json").read_text())
    answer = found.to_dict()
    for key, value in stored.items():
        assert ({name: answer[key][name] for name in value} if isinstance(value, dict) else answer[key]) == value
    assert found.members.equals(pd.read_csv(STORED / "liars.csv"))
    assert found.members.equals(pd.read_parquet(STORED / "coalition" / "members.parquet"))
    assert rfc.load_run(folder / "coalition").metadata["coalition"]["liars"] == len(found.members) == 14
    assert rfc.load_run(folder / "leakage").summary.gain.item() == pytest.approx(stored["leakage"]["gain"])
    assert contents(folder) == contents(STORED)

    for text in (str(found), found._repr_html_(), json.dumps(found.to_dict(show_people=False))):
        assert ("person-" in text, "liars.csv" in text) == (False, True)
    for flags, named in [([], 0), (["--aggregate-only"], 0), (["--show-people"], 14)]:
        assert run("report", folder, *flags)[0] == 0
        assert (folder / "report.html").read_text().count("person-") == named
    assert "choose one" in run("report", folder, "--aggregate-only", "--show-people")[2]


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
    traits = [{"feature": "job=mayor", "end": "is", "liars": 1}, {"feature": "age", "end": "highest", "liars": 1}]
    assert redaction.nameless(traits) == traits[1:]


def test_an_aggregate_only_audit_writes_no_identifier_and_no_row(table, quickly, run):  # noqa: F811
    command = [
        "audit",
        *table,
        "--clusterer",
        "tests.report.test_privacy:listed",
        "--param",
        "hint=[424242]",
        "--workers",
        0,
    ]
    status, out, err = run(*command, "--aggregate-only", "--out", "shared", "--json")
    files = contents(Path("shared"))
    assert (status, json.loads(out)["outcome"]) == (0, "broken")
    assert set(files) == {"audit.json", "report.html", "request.json"}
    for text in (out, err, *map(bytes.decode, files.values())):
        assert not re.search(r'person-|"row"|424242|F \(96\)', text)
    assert rfc.load_audit("shared").members.empty
    assert "holds no people" in run("report", "shared", "--show-people")[2]
    assert "holds an aggregate-only audit" in run(*command, "--out", "shared")[2]
    assert contents(Path("shared")) == files


def listed(X, groups, seed, hint=None):
    return (pd.Series(X[:, 0]).groupby(groups).rank(pct=True) > 0.5).to_numpy()


def rows_of(counts):
    cells = np.repeat(np.arange(counts.size), counts.ravel())
    return np.divmod(cells, counts.shape[1])


def shared(counts):
    """What may be shared of the stored audit, had its clusters these counts."""
    clusters, groups = rows_of(counts)
    fairness = describe(checks.categories(clusters, "labels"), checks.groups(groups))
    answer = json.loads((STORED / "audit.json").read_text())
    return without_individuals(answer | {"fairness": answer["fairness"] | rfc._util.plain.as_plain(fairness)})[
        "fairness"
    ]


def test_no_linear_program_narrows_down_a_small_cell():
    rng, shown, small = np.random.default_rng(0), 0, 0
    for _ in range(40):
        shape = rng.integers(2, 7), rng.integers(2, 5)
        counts = rng.poisson(np.outer(rng.choice([0.2, 1, 1, 3], shape[0]), rng.choice([4, 40, 90], shape[1])))
        counts[0], counts[:, 0] = counts[0] + 1, counts[:, 0] + 1
        cells, places = shared(counts)["cells"], np.indices(shape)
        known = [(np.ones(shape), counts.sum())]
        for cell in cells:
            row, column = places[0] == cell["cluster"], places[1] == cell["group"]
            known += [(row & column, cell["count"]), (row, cell["cluster_size"])]
            known += [(column, round(cell["overall_share"] * counts.sum()))]
            assert min(cell["count"], cell["cluster_size"] - cell["count"]) >= 10
        sums = {"A_eq": [mask.ravel() for mask, _ in known], "b_eq": [total for _, total in known]}
        for one in np.eye(counts.size)[counts.ravel() < 10]:
            assert linprog(one, **sums).fun < 1e-6
            assert -linprog(-one, **sums).fun > 10 - 1e-6
        assert len(cells) == counts.size or counts.min() < 10
        shown, small = shown + len(cells), small + (counts < 10).sum()
    assert min(shown, small) > 80


def test_a_rare_group_does_not_hide_the_large_ones():
    cells = shared(np.array([[90, 80, 20, 1], [70, 95, 15, 0], [85, 85, 25, 2]]))["cells"]
    assert [(cell["cluster"], cell["group"]) for cell in cells] == list(product(range(3), range(2)))


@pytest.mark.parametrize("features", [False, True])
def test_tables_whose_small_cells_differ_get_the_same_shared_audit(features, monkeypatch):
    """Even a reader who knows how the page was made cannot tell them apart, by the balance or by anything else."""
    monkeypatch.setattr("rfc.auditing.steps.leakage.measure", lambda *_: leakage)
    leakage, answers = rfc.load_audit(STORED).to_dict()["leakage"], []
    for few, rest in [(1, 12), (2, 25), (3, 37)]:
        segment, sex = rows_of(np.array([[few, rest], [60 - few, 90 - rest], [100, 90], [95, 105]]))
        frame = pd.DataFrame({"segment": segment, "sex": sex})
        if features:
            frame["age"] = np.random.default_rng(0).normal(size=len(frame))
        found = rfc.audit(frame, group="sex", clusters="segment", must_survive=1, aggregate_only=True)
        answer = found.to_dict()
        assert ({cell["cluster"] for cell in answer["fairness"]["cells"]}, answer["hidden_cells"]) == ({2, 3}, 4)
        answers.append([answer["fairness"], answer["liars"], answer["summary"], answer["deploy"]["moved"]])
        answers[-1] += [] if features else [answer, found.html()]
    assert answers[0] == answers[1] == answers[2]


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


def test_a_shared_audit_does_not_tell_where_the_few_without_a_group_are():
    segment, sex = rows_of(np.array([[60, 60], [41, 59], [40, 40]]))
    frame = pd.DataFrame({"segment": segment, "sex": np.array(["F", "M"])[sex]})
    frame.loc[[0, 120, 121], "sex"] = None
    found = rfc.audit(frame, group="sex", clusters="segment", keep_missing=True, floor=0.85)
    (least, most), answer = found.to_dict()["fairness"]["bounds"], found.to_dict(aggregate_only=True)
    assert 0.8 < least < 0.85 < most < 0.9
    assert (answer["fairness"]["bounds"], answer["fairness"]["largest_share"]) == ([0.8, 0.9], None)
    assert "3 people gave no sex" in found.html(aggregate_only=True)


def test_a_new_answer_keeps_the_earlier_one(tmp_path):
    frame = people()[["sex"]].assign(segment=lambda each: each.sex)

    def audit(must_survive):
        rfc.audit(frame, group="sex", clusters="segment", must_survive=must_survive, out=tmp_path)
        return contents(tmp_path)

    first = audit(1)
    assert audit(1) == first
    audit(2)
    last = audit(3)
    assert all(last[f"earlier/1/{name}"] == first[name] for name in ("audit.json", "report.html"))
    folders = [tmp_path / "earlier" / "1", tmp_path / "earlier" / "2", tmp_path]
    assert [rfc.load_audit(each).to_dict()["must_survive"] for each in folders] == [1, 2, 3]
    (tmp_path / "audit.json").unlink()
    with pytest.raises(rfc.InputError, match="Its earlier answers are the folders in"):
        rfc.load_audit(tmp_path)


def test_an_audit_prints_the_warning_that_it_cites(quickly):  # noqa: F811
    frame = people().assign(segment=lambda each: each.sex, height=lambda each: 20.0 * (each.sex == "F") + each.spend)
    frame["title"] = frame.sex.map({"F": "Ms", "M": "Mr"})
    found = rfc.audit(frame, group="sex", clusters="segment", workers=0)
    for text in (str(found), found.html(), found.text(aggregate_only=True)):
        assert re.search(r"as the warning says.*Warning: .* stand in", " ".join(text.split()))
