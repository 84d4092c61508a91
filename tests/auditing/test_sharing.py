"""An audit names nobody unless asked, and what a shared one hides cannot be worked out from the rest."""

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
from rfc._util.plain import as_plain
from rfc.judging import audit_answer
from rfc.judging.audit_answer import Fairness
from rfc.judging.sharing import Finding, Sharing
from rfc.metrics.cells import describe
from rfc.report.privacy.answers import nameless, shareable
from tests.auditing.test_audit import people, quickly, table  # noqa: F401

STORED = Path(__file__).parents[1] / "stored" / "audit-format-1"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def like(answer, stored):
    """The answer without the fields that have been added since."""
    if isinstance(stored, dict):
        return {name: like(answer[name], value) for name, value in stored.items()}
    if isinstance(stored, list):
        return [like(*pair) for pair in zip(answer, stored, strict=True)]
    return answer


def test_an_audit_of_format_1_opens_whole_and_names_its_liars_only_when_asked(tmp_path, run):
    folder = shutil.copytree(STORED, tmp_path / "audit")
    found, stored = rfc.load_audit(folder), json.loads((STORED / "audit.json").read_text())
    answer = found.to_dict()
    assert answer["summary"]["headline"] == stored.pop("summary")["headline"]
    assert like(answer, stored) == stored
    assert found.members.equals(pd.read_csv(STORED / "liars.csv"))
    assert found.members.equals(pd.read_parquet(STORED / "coalition" / "members.parquet"))
    assert rfc.load_run(folder / "coalition").metadata["coalition"]["liars"] == len(found.members) == 14
    assert rfc.load_run(folder / "leakage").summary.gain.item() == pytest.approx(stored["leakage"]["gain"])
    assert contents(folder) == contents(STORED)

    for text in (str(found), found._repr_html_(), json.dumps(found.to_dict(show_people=False))):
        assert ("person-" in text, "liars.csv" in text) == (False, True)
    for flags, named in [([], 0), (["--aggregate-only"], 0), (["--show-people"], 14)]:
        assert run("report", folder, *flags)[0] == 0
        assert len(set(re.findall(r"person-\d+", (folder / "report.html").read_text()))) == named
    assert "choose one" in run("report", folder, "--aggregate-only", "--show-people")[2]


@pytest.mark.slow
def test_an_aggregate_only_audit_writes_no_identifier_and_no_row(table, quickly, run):  # noqa: F811
    command = [
        "audit",
        *table,
        "--clusterer",
        "tests.auditing.test_sharing:listed",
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
    fairness = Fairness(**as_plain(describe(checks.categories(clusters, "labels"), checks.groups(groups))), seed=0)
    return shareable(rfc.load_audit(STORED).answer.model_copy(update={"fairness": fairness})).fairness.to_dict()


@pytest.mark.slow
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
    monkeypatch.setattr("rfc.auditing.leaks._guessed", lambda *_: leakage)
    leakage, answers = rfc.load_audit(STORED).answer.leakage, []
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


def test_every_field_says_how_it_is_shared():
    kinds = [each for each in vars(audit_answer).values() if isinstance(each, type) and issubclass(each, Finding)]
    kinds = [each for each in kinds if not issubclass(each, audit_answer.SummarisedAnswer)]  # made after sharing
    assert audit_answer.Answer in kinds
    for kind in kinds:
        for name, field in kind.model_fields.items():
            assert sum(isinstance(each, Sharing) for each in field.metadata) == 1, (kind, name)


def test_a_new_finding_is_left_out_of_a_shared_answer_unless_its_field_says_otherwise():
    class More(Fairness):
        forgotten: str = ""
        public: audit_answer.Public[str] = ""

    answer = rfc.load_audit(STORED).answer
    more = More(**dict(answer.fairness), forgotten="person-1", public="fine")
    told = shareable(answer.model_copy(update={"fairness": more})).fairness
    assert (told.forgotten, told.public) == ("", "fine")


def test_a_category_that_few_liars_share_is_not_quoted():
    answer = rfc.load_audit(STORED).answer
    (age,) = answer.liars.traits
    job = age.model_copy(update={"feature": "job=mayor", "end": "is", "liars": 9})
    liars = answer.liars.model_copy(update={"traits": [job, age]})
    assert nameless(answer.model_copy(update={"liars": liars})).liars.traits == [age]


def test_an_earlier_releases_audit_is_read_and_never_continued(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "audit")
    with pytest.raises(rfc.InputError, match=r"by rfc 0\.1\.0, which can be read but not continued"):
        rfc.audit(people(120), group="sex", id="customer", k=2, out=folder)
    assert contents(folder) == contents(STORED)


def test_a_stored_pass_without_its_evidence_is_refused(tmp_path):
    stored = json.loads((STORED / "audit.json").read_text())
    for outcome in ("certified", "not broken"):
        (tmp_path / "audit.json").write_text(json.dumps(stored | {"outcome": outcome}))
        with pytest.raises(rfc.InputError, match="lacks the evidence"):
            rfc.load_audit(tmp_path)
