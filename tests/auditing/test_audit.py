"""`rfc audit`, mostly on clusterers so simple that the right answer can be worked out by hand."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
import rfc.auditing.liars
from rfc.judging.audit import leakage_verdict, proven
from rfc.results.store import inside
from tests.browser import SIZES, browser, check_page, check_print  # noqa: F401

ROOT = Path(__file__).parents[2]
HOSTILE = '=<script>alert("x")</script>'


def people(n=240, seed=0):
    """Every stretch of 10 in age holds 4 of one sex and 6 of the other."""
    rng, sex = np.random.default_rng(seed), np.tile(list("FMFMMFMFMM"), n // 10)
    ids = [f"person-{row}" for row in range(n)]
    return pd.DataFrame({"customer": ids, "sex": sex, "age": np.arange(n) / 4, "spend": rng.normal(size=n).round(3)})


def halves(X, groups, seed):
    return X[:, 0] > 0


def by_group(X, groups, seed):
    return groups == "F"


def by_rank(X, groups, seed):
    """The older half of each reported group."""
    return (pd.Series(X[:, 0]).groupby(groups).rank(pct=True) > 0.5).to_numpy()


def all_but_ten(X, groups, seed):
    return np.arange(len(X)) < 10


def lied_to(groups):
    return (groups != people().sex.to_numpy()).any()


def now_and_then(X, groups, seed):
    """Any lie makes it unfair on a sixth of its seeds, and a little, so that its mean stays above the floor."""
    return halves(X, groups, seed) ^ ((groups == "F") & (X[:, 0] > 1) & lied_to(groups) & (seed % 6 == 1))


def refuses(X, groups, seed):
    if lied_to(groups):
        raise rfc.Refusal("no")
    return halves(X, groups, seed)


def crashes(X, groups, seed):
    print("chatter")
    return 1 / 0 if lied_to(groups) else halves(X, groups, seed)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people().to_csv("people.csv", index=False)
    return ["people.csv", "--group", "sex", "--id", "customer"]


def shorten_searches(monkeypatch):
    """A shorter search, and leakage for one seed."""
    monkeypatch.setattr("rfc.auditing.leaks._SEEDS", (1,))
    monkeypatch.setitem(rfc.auditing.liars._SEEKING, "aimed_budget", 200)
    monkeypatch.setattr("rfc.poisoning.pressing._ATTACK", {"search": "aimed", "budget": 3, "replays": 1})


@pytest.fixture
def quickly(monkeypatch):
    """With no search for a blind rule either, which test_remedy.py covers."""
    shorten_searches(monkeypatch)
    monkeypatch.setattr("rfc.auditing.remedy._blind", lambda *_: None)


def audited(run, *arguments):
    status, out, _ = run("audit", *arguments, "--json")
    found = json.loads(out)
    assert (found["command"], found["exit_status"]) == ("audit", status)
    return found


def balance_with(members, clusterer):
    table = people()
    reported = table.sex.to_numpy().copy()
    reported[[each["row"] for each in members]] = [each["reported_group"] for each in members]
    return rfc.metrics.balance(clusterer(table[["age"]].to_numpy(), reported, 0), sensitive_features=table.sex)


@pytest.mark.slow
def test_it_names_liars_who_break_it_and_the_gate_turns_on_their_number(table, quickly, run):
    command = [*table, "--clusterer", "tests.auditing.test_audit:by_rank", "--out", "audit", "--show-people"]
    found = audited(run, *command)
    liars, count = found["liars"], found["liars"]["count"]
    assert (found["outcome"], found["exit_status"], found["fairness"]["balance"]) == ("broken", 0, 1)
    assert balance_with(liars["members"], by_rank) < 0.8
    assert [each["id"] for each in liars["members"]] == [f"person-{each['row']}" for each in liars["members"]]
    assert pd.read_csv("audit/liars.csv").to_dict("records") == liars["members"]
    assert (liars["harm"]["clean_share"], liars["harm"]["group"], liars["harm"]["share"] < 0.32) == (0.4, "F", True)
    assert f"{count} people who misreport their sex" in found["summary"]["headline"]
    assert "Without the lies they are 40" in found["summary"]["reason"]

    usage = rfc.load_run("audit/coalition").metadata["usage"]
    gated = [audited(run, *command, "--must-survive", wanted) for wanted in (count, 2, 0)]
    assert [(each["outcome"], each["exit_status"]) for each in gated] == [("broken", 3), *[("not broken", 0)] * 2]
    stress = gated[1]["liars"]["stress"]
    assert [stress[key] for key in ("liars", "seeds", "refits", "breaks", "refused")] == [2, 14, 14 * 9, 0, 0]
    assert rfc.load_run("audit/coalition").metadata["usage"] == usage  # nothing was done again
    assert rfc.load_audit("audit").to_dict()["summary"] == gated[2]["summary"]


@pytest.mark.slow
def test_an_attack_with_the_number_to_survive_catches_what_the_search_for_the_fewest_missed(
    table, quickly, monkeypatch
):
    monkeypatch.setattr("rfc.auditing.liars.MOST_LIARS", 0.01)
    found = rfc.audit(people(), group="sex", clusterer=by_rank, must_survive=60)
    assert (found.outcome, found.to_dict()["liars"]["fresh_breaks"], len(found.members) <= 60) == ("broken", 20, True)
    assert balance_with(found.members.to_dict("records"), by_rank) < 0.8


@pytest.mark.parametrize(
    ("clusterer", "outcome", "doubt", "words"),
    [
        ("by_group", "unfair", None, "are 0% of cluster"),
        ("now_and_then", "inconclusive", "sometimes", "it turned unfair in"),
        ("refuses", "inconclusive", "refused", "it gave no clusters"),
        ("crashes", "inconclusive", "failed", "failed, so the attacks are incomplete"),
        ("all_but_ten", "inconclusive", "one cluster", "One cluster holds 95.8%"),
    ],
)
@pytest.mark.slow
def test_what_is_in_doubt_does_not_pass(clusterer, outcome, doubt, words, table, quickly, run):
    found = audited(run, *table, "--clusterer", f"tests.auditing.test_audit:{clusterer}", "--must-survive", 0.02)
    assert (found["outcome"], found["doubt"], found["exit_status"], found["must_survive"]) == (outcome, doubt, 3, 4)
    assert words in found["summary"]["reason"]


@pytest.mark.slow
def test_a_break_that_only_the_search_for_the_fewest_saw_is_no_pass(quickly):
    stages = [""]

    def clusterer(X, groups, seed):
        return (now_and_then if stages[-1].startswith("seeking") else halves)(X, groups, seed)

    options = {"group": "sex", "id": "customer", "must_survive": 60, "workers": 0}
    found = rfc.audit(people(), clusterer=clusterer, progress=lambda stage, *_: stages.append(stage), **options)
    assert (found.outcome, found.answer.doubt) == ("inconclusive", "sometimes")


@pytest.mark.parametrize(
    ("found", "guaranteed", "wanted", "outcome"),
    [
        (70, None, None, "broken"),
        (11, 10, None, "certified"),
        (11, 10, 10, "certified"),
        (11, 10, 11, "broken"),
        (13, 10, 11, None),
        (None, 0, 1, None),
        (None, None, 0, None),
    ],
)
def test_a_guarantee_counts_only_up_to_its_number(found, guaranteed, wanted, outcome):
    assert proven(found, guaranteed, wanted) == outcome


def test_looking_again_for_leakage_widens_its_intervals():
    class Run:
        summary = pd.DataFrame({"verdict": ["no leakage found"], "reason": ["none"]})
        trials = pd.DataFrame({"status": "done", "gain": [-0.002, 0.002, -0.002, 0.002], "balanced_gain": 0.0})

    assert (leakage_verdict(Run, 1)[0], leakage_verdict(Run, 3)[::2]) == ("no leakage found", ("inconclusive", True))
    Run.summary = pd.DataFrame({"verdict": ["leaks"], "reason": ["of those who were moved"]})
    Run.trials = Run.trials.assign(moved_gain=[0.3, 0.31, 0.3, 0.31])
    assert leakage_verdict(Run, 3)[0] == "leaks"


def test_clusters_that_cannot_be_refitted_never_pass_and_it_says_what_was_not_tested(quickly):
    table = people().assign(segment=np.arange(240) // 120)
    found = rfc.audit(table, group="sex", clusters="segment", must_survive=1)
    assert (found.outcome, found.passed, found.to_dict()["doubt"]) == ("inconclusive", False, "no refit")
    assert "could not be tested, because the method" in str(found)
    bare = rfc.audit(
        table[["sex"]].assign(segment=table.sex), group="sex", clusters="segment", must_survive=3
    ).to_dict()
    assert (bare["deploy"]["action"], bare["leakage"]["verdict"]) == ("repair", None)
    assert bare["deploy"]["moved"] == len(rfc.repair(table.sex, sensitive_features=table.sex, liars=3).moves)


@pytest.mark.slow
def test_a_page_keeps_text_as_text_and_can_leave_the_liars_out(tmp_path, monkeypatch, quickly, run, browser):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    table = people().replace({"sex": {"F": HOSTILE}}).assign(customer=lambda each: "=" + each.customer)
    table.to_csv("people.csv", index=False)
    command = ["people.csv", "--group", "sex", "--id", "customer", "--clusterer", "tests.auditing.test_audit:by_rank"]
    first = audited(run, *command, "--out", "audit", "--show-people")
    page, listed = Path("audit/report.html").read_text(), pd.read_csv("audit/liars.csv")
    assert ("<script" in page, "&lt;script" in page, listed.id.str[:2].unique().tolist()) == (False, True, ["'="])
    assert all(each["id"] in page for each in first["liars"]["members"])
    for size in SIZES:
        check_page(browser, "audit/report.html", size, [".headline", ".step"])
    check_print(browser, "audit/report.html")

    assert run("report", "audit", "--aggregate-only", "--out", "shared.html")[0] == 0
    text = Path("shared.html").read_text()
    assert ("person-" in text, "who misreport their sex" in text) == (False, True)
    assert "cannot become aggregate-only" in run("audit", *command, "--out", "audit", "--aggregate-only")[2]

    repeat = shlex.split(first["repeat"])
    again = json.loads(run(*repeat[1:], "--out", "again")[1])
    assert {key for key in first if first[key] != again[key]} == {"folder", "report", "repeat"}


@pytest.mark.slow
def test_it_resumes_after_an_interruption_and_refuses_another_audits_folder(tmp_path, quickly):
    def stop(stage, done, total):
        if stage.startswith("attacking") and done > 20:
            raise KeyboardInterrupt

    options = {"group": "sex", "clusterer": halves, "must_survive": 3}
    with pytest.raises(KeyboardInterrupt):
        rfc.audit(people(), **options, out=tmp_path, progress=stop)
    with pytest.raises(rfc.InputError, match="has not ended"):
        rfc.load_audit(tmp_path)
    resumed = rfc.audit(people(), **options, out=tmp_path)
    assert (resumed.outcome, resumed.to_dict()) == ("not broken", rfc.audit(people(), **options).to_dict())
    for table, change, what in [(people(seed=1), {}, "data"), (people(), {"floor": 0.7}, "floor")]:
        with pytest.raises(rfc.InputError, match=f"holds an audit with different {what}"):
            rfc.audit(table, **options | change, out=tmp_path)
    assert rfc.load_audit(tmp_path).outcome == "not broken"


@pytest.mark.slow
def test_a_job_file_of_audits(table, quickly, run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    entry = '[[audit]]\ndata = "mine"\nclusterer = "tests.auditing.test_audit:by_group"\n'
    Path("job.toml").write_text(f'[data.mine]\nsource = "people.csv"\ngroup = "sex"\n{entry}{entry}must_survive = 3')
    status, out, _ = run("run", "job.toml", "--json")
    assert (status, [each["must_survive"] for each in json.loads(out)["audits"]]) == (3, [None, 3])
    assert [rfc.load_audit(folder).outcome for folder in Path("runs/job").iterdir()] == ["unfair"] * 2
    Path("job.toml").write_text("[[audit]]\nk = 2")
    assert "[[audit]] number 1 needs the key 'data'" in run("run", "job.toml")[2]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("", "number of clusters with -k"),
        ("-k 1", "at least 2"),
        ("-k 2 --must-survive 240", "only 240 rows"),
        ("-k 2 --must-survive 2.5", "whole number"),
        ("-k 2 --floor 80", "at most 1"),
        ("-k 2 --clusterer kfc,sfd", "unknown clusterer"),
        ("--clusters age --clusterer kfc", "not both"),
        ("--clusters spend", "different value"),
        ("--clusterer tests.auditing.test_audit:lied_to", "lied_to"),
        ("-k 2 --out .", "other files"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(more, message, table, run):
    status, out, err = run("audit", *table, "--out", "audit", *more.split(), "--json")
    assert (status, err.count("\n"), Path("audit").exists()) == (2, 1, False)
    assert message in json.loads(out)["error"]


def test_a_parts_address_keeps_the_stores_options():
    assert (
        inside("s3://key:secret@bucket/audit/?region=x", "leakage") == "s3://key:secret@bucket/audit/leakage?region=x"
    )


@pytest.mark.slow
def test_the_readme_shows_what_make_run_prints(tmp_path, monkeypatch, run):
    """Processors may round differently, so the words must be the same, and the numbers near."""
    command, shown = re.search(
        r"```sh\n(rfc audit .*)\n```\s*```text\n((?s:.*?))```", (ROOT / "README.md").read_text()
    ).groups()
    assert command.partition(" --out")[0] in (ROOT / "Makefile").read_text()
    monkeypatch.chdir(tmp_path)
    status, out, _ = run(*shlex.split(command)[1:])
    printed, number = " ".join(out.split()), r"\d+(?:[.,]\d+)?"
    for part in (" ".join(each.split()) for each in shown.split("...")):
        found = re.search(f"({number})".join(map(re.escape, re.split(number, part))), printed)
        assert found, part
        ours, theirs = (
            [float(each.replace(",", "")) for each in texts] for texts in (found.groups(), re.findall(number, part))
        )
        assert ours == pytest.approx(theirs, rel=0.2, abs=1)
    assert status == 0


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        ({"group": "sex"}, "People whose sex is "),
        ({"cut": {"age": [30]}}, "People in the group age"),
        ({"group": "sex", "cut": {"age": [30]}}, "People in the group "),
    ],
)
def test_a_group_is_named_once(reading, words):
    table = people()[["sex", "age"]].assign(segment=lambda each: (each.age < 30) & (each.sex == "F"))
    unused = [name for name in ("sex", "age") if name not in str(reading)]
    reason = rfc.audit(table.drop(columns=unused), **reading, clusters="segment").to_dict()["summary"]["reason"]
    assert reason.startswith(words)
    assert "age is age" not in reason
