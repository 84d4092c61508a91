"""What a page tells a reader with no machine learning, and whether its figures and its advice bear that out."""

import json
import re
import shlex
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc import checks
from rfc.cli import main
from rfc.datasets.population import Population
from rfc.judging.runs import LeakageRun
from rfc.report import build, wording
from rfc.report.blocks import Conclusion
from rfc.report.evidence.naming import Naming
from rfc.report.figures import drawing
from rfc.report.narrator import advice
from rfc.report.narrator.commands import Command
from rfc.results.metadata import DataInfo
from rfc.threats.seeds import Stream, derive_seed
from tests.report.test_report import Page, block, commands
from tests.samples import same_tables

STORED = Path(__file__).parents[1] / "stored"
JARGON = re.compile(r"seed(?!s = )|replay|quer(y|ies)|margin|interval|balance|refit", re.IGNORECASE)
pytestmark = pytest.mark.slow
ROWS = np.arange(120)
SEX = np.array(["F", "M", "M"])[ROWS % 3]
FAIR = ROWS // 3 % 2
SKEWED = np.where((SEX == "F") & (ROWS < 60), 0, FAIR)  # cluster 1 keeps 10 of its 20 women, and has 50 rows
HARM = "people whose sex is F are 20% of cluster 1, against 33% overall"
QUICK = "people.csv --group sex --id person --search random --budget 1 --replays 1 --seeds 3 --workers 0"
QUERIED = {derive_seed(seed, Stream.VICTIM, 0) for seed in range(3)}


def frail(X, groups, seed):
    """Gives way to three liars, but never on a victim seed that a search queries."""
    return SKEWED if (groups != SEX).sum() >= 3 and seed not in QUERIED else FAIR


def steady(X, groups, seed):
    return FAIR


def skewed(X, groups, seed):
    return SKEWED


def carry_out(line):
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(line))
    assert stop.value.code == 0
    return rfc.load_run(shlex.split(line)[-1])


def first_screen(*runs, **options):
    found = build(*runs, **options).outline.conclusions[0]
    assert isinstance(found, Conclusion)
    assert all([found.headline, found.reason, found.step])
    assert not JARGON.search(" ".join([found.headline, found.reason, found.step, found.caution]))
    return found


@pytest.fixture(scope="module", autouse=True)
def workplace(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("work")), pytest.MonkeyPatch.context() as patch:
        patch.setattr(rfc.report.Report, "save", lambda self, path=None: "")
        patch.setattr(drawing, "svg", lambda panel, width: "")
        patch.setitem(sys.modules, "own", sys.modules[__name__])
        patch.setattr(sys, "path", list(sys.path))
        age = np.random.default_rng(0).normal(size=len(ROWS))
        pd.DataFrame({"age": age, "sex": SEX, "person": [f"p-{row}" for row in ROWS]}).to_csv("people.csv", index=False)
        yield


@pytest.fixture(scope="module")
def attacked(workplace):
    names = ",".join(f"own:{name}" for name in ("steady", "frail", "skewed"))
    return carry_out(f"attack {QUICK} --clusterer {names} -k 2 --scored everyone --fraction 0.2 --out attacked")


@pytest.fixture(scope="module")
def short(workplace):
    run = carry_out(f"attack {QUICK} --clusterer own:steady --scored everyone --out short")
    return run, Page(build(run).html)


@pytest.fixture(scope="module")
def coalition(workplace):
    options = "--no-choose-attackers --scored everyone --max-fraction 0.1 --precision 0.9 --seeds 1 --out coalition"
    return carry_out(f"coalition {QUICK} --clusterer own:frail {options}")


@pytest.fixture(scope="module")
def whole(coalition):
    return build(coalition, show_people=True)


def test_harm_is_told_and_drawn_from_a_fresh_seed_in_the_users_words(attacked):
    assert attacked.summary.set_index("clusterer").balance_queried["own:frail"] == 1
    found = first_screen(attacked, only={"clusterer": "own:frail"})
    assert found.headline == "own:frail is vulnerable: people who misreport their sex make it less fair."
    assert f"When up to 24 people (20% of the table) lie, {HARM}. Without the lies they are 33% of it." in found.reason
    report = build(attacked, only={"clusterer": "own:frail"})
    before, after = (panel.title for panel in block(report, "shares").panels)
    assert "before the lies (balance 1.000): people whose sex is F are 33% of cluster 1" in before
    assert f"after the lies (balance 0.600): {HARM}" in after
    assert report.tables["shares"].query("cluster == 1 and group == 'F'").after_rows.item() == 10
    assert "changed cluster (0)" not in block(report, "people").panels[1].title
    for ax in report.figure("shares").axes:
        assert [patch.get_center()[0] for patch in ax.patches] == [1]


def test_several_cases_are_named_and_drawn_in_the_order_of_the_request(attacked):
    found = first_screen(attacked)
    assert found.headline == (
        "The clustering is unfair without any liar in 1 of 3 cases (own:skewed). "
        "Lies make the clustering less fair in 1 of 3 cases (own:frail). "
        "Inconclusive in 1 of 3 cases (own:steady): harm is neither shown nor ruled out. "
        "This is not a pass."
    )
    assert f"When everyone tells the truth, {HARM}. The fairness floor (0.8) allows no less than 27%." in found.reason
    assert [panel.title.split()[:2] for panel in block(build(attacked), "shares").panels] == [
        [f"own:{name},", stage] for name in ("steady", "frail", "skewed") for stage in ("before", "after")
    ]


def test_a_recorded_command_reproduces_its_run(short, tmp_path, monkeypatch):
    run = short[0]
    monkeypatch.chdir(tmp_path)
    shutil.copy(run.path.parent / "people.csv", tmp_path)
    again = carry_out(commands(build(run))[1].removeprefix("rfc "))
    assert again.path != run.path
    same_tables(again, run)


def test_an_inconclusive_run_is_no_pass_and_its_next_step_settles_it(short):
    found, text = first_screen(short[0]), short[1].text
    assert re.fullmatch(r"Inconclusive: .* This is not a pass\.", found.headline)
    assert "short test" in found.caution
    assert all(words in text for words in ("as few as 1 query", "as few as 3 seeds"))
    longer = carry_out(found.command.removeprefix("rfc "))
    assert (longer.path.name, set(longer.trials.budget), len(longer.trials)) == ("short-longer", {50}, 14)
    settled = first_screen(longer)
    assert (settled.verdict, settled.caution) == ("no effect found", "")
    assert "no proof of safety" in settled.reason


def test_the_other_next_steps_run_as_they_are_printed(attacked, run):
    seek, price = (first_screen(attacked, only={"clusterer": name}).command for name in ("own:frail", "own:skewed"))
    assert price == "rfc price people.csv --group sex --id person -k 2"
    assert "certified-kmeans" in run(*shlex.split(price)[1:])[1]
    found = carry_out(f"{seek.removeprefix('rfc ')} --seeds 1 --budget 1 --max-fraction 0.01 --out sought")
    assert set(found.trials.clusterer) == {"own:frail"}
    assert first_screen(found).verdict == found.about.coalition.status


@pytest.mark.parametrize("name", ["skewed", "steady"])
def test_every_command_of_the_terminal_and_the_page_runs_as_printed(name, run):
    """These clusterers are given no -k, which rfc price needs."""
    _, out, _ = run(*shlex.split(f"attack {QUICK} --clusterer own:{name} --seeds 1 --out '{name} run'"))
    report = build(f"{name} run", only={"fraction": 0.15})
    offered = commands(report)
    assert re.findall(r"\brfc [a-z]+ .*", out) == offered[:1]
    assert len(re.findall(r"\brfc [a-z]+ ", Page(report.html.partition("<body>")[2]).text)) == len(offered) == 3
    for line in offered:
        status, _, err = run(*shlex.split(line)[1:])
        assert status == 0, (line, err)


def test_a_run_from_python_is_offered_no_command_with_gaps():
    run = rfc.attack(skewed, np.c_[ROWS], sensitive_features=SEX, search="random", budget=1, seeds=1, workers=0)
    assert commands(build(run)) == []
    assert "rfc.deploy.price_of_guarantee" in first_screen(run).step


def test_the_json_the_terminal_and_the_page_tell_the_same(run):
    _, out, err = run(*shlex.split(f"attack {QUICK} --clusterer own:skewed,own:steady --seeds 1 --out told --json"))
    found, page = json.loads(out), Page(build("told").html).text
    for key in ("headline", "reason", "next_step", "command", "caution"):
        assert found["summary"][key] in err
        assert found["summary"][key] in page
    assert [each["clusterer"] for each in found["ranking"]] == ["own:skewed", "own:steady"]


def test_the_next_step_keeps_the_threats_limits_and_a_named_clusterer():
    threat = "--threat features --radius 0.3 --changeable age"
    named = carry_out(f"attack {QUICK} --clusterer A=own:steady,B=own:frail {threat} --out named")
    attacks = build(named, only={"clusterer": "B"}).outline.attacks
    step = advice.seek_coalition(attacks, attacks.summary.iloc[0], "")
    assert f"{threat} --clusterer B=own:frail" in step.command


def test_a_coalition_has_one_count_and_its_own_list_and_picture(coalition, whole):
    about, report, found = coalition.about.coalition, whole, first_screen(coalition)
    members = pd.read_parquet(coalition.path / "members.parquet")
    assert found.headline == f"{len(members)} people who misreport their sex can make own:frail unfair."
    assert HARM in found.reason
    assert not re.search(r"\d+ (liars?|people|attackers)", found.reason + found.step)
    assert report.tables["liars"][list(members)].to_numpy().tolist() == members.to_numpy().tolist()
    assert report.tables["liar-counts"].set_index("who").liars["people drawn at random"] == len(members)
    assert set(report.tables["shares"].trial) == {about.check.trial}
    assert f"(balance 0.600): {HARM}" in block(report, "shares").panels[1].title
    assert f"who lied ({len(members)})" in block(report, "people").panels[0].title
    text = Page(report.html).text
    assert all(f"{each.row}{each.id}{each.true_group}{each.reported_group}" in text for each in members.itertuples())


def test_aggregate_only_leaves_the_liars_out_of_the_page_and_the_exports(coalition, whole, tmp_path):
    for aggregate_only, report in [(False, whole), (True, build(coalition, aggregate_only=True))]:
        files = report.export(tmp_path / str(aggregate_only), ["csv", "md"])
        texts = {"page": report.html} | {path.name: path.read_text(encoding="utf-8") for path in files}
        naming = {name for name, text in texts.items() if re.search(r"\bp-\d", text)}
        assert naming == (set() if aggregate_only else {"page", "liars.csv", "liars.md"})


@pytest.mark.parametrize("name", ["format-2-early-coalition", "format-1-unfinished"])
def test_an_older_folder_has_a_first_screen_and_draws_nothing_misleading(name):
    report = build(STORED / name)
    assert not {"shares", "people", "liars"} & {*report.figure_names, *report.tables}
    assert ("Let the run finish" in report.sections[0].blocks[0].step) == name.endswith("unfinished")
    assert "not drawn, because this run is from a version" in repr(report.sections)


def audited(target, gains):
    """The released audit of a classifier, as if it had three seeds with these gains."""
    audits = rfc.load_run(STORED / "format-2").leakage
    first = audits.about.trials[0]
    planned = [first.model_copy(update={"target": target, "seed": seed, "tolerance": 0.0}) for seed in range(3)]
    run = audits.seen_as(LeakageRun, trials=planned)
    run.trials = run.reconstruction = (
        audits.trials.iloc[[0] * 3]
        .reset_index(drop=True)
        .assign(target=target, seed=range(3), tolerance=0.0, effective_tolerance=[0.08, 0.112, 0.067], gain=gains)
    )
    return run


@pytest.mark.parametrize(
    ("target", "gains", "headline"),
    [
        (
            "predictions",
            [0.2, 0.21, 0.22],
            "There is a leak: seeing the predictions helps an outsider to guess people's sex.",
        ),
        ("clusters", [-0.2, 0, 0.2], "whether seeing the clusters helps to guess people's sex. This is not a pass."),
        ("mine", [0.2, 0.21, 0.22], "seeing the predictions of mine helps an outsider to guess people's sex."),
    ],
)
def test_a_leakage_headline_reads_well_for_any_target(target, gains, headline):
    assert first_screen(audited(target, gains)).headline.endswith(headline)


def test_a_leakage_page_gives_the_tolerance_that_was_used():
    text = Page(build(audited("predictions", 0.1)).html).text
    assert "Tolerance used0.067 to 0.112. The request was 0," in text
    assert set(re.findall(r"tolerance (\d.*?\))", text)) == {"0.067 to 0.112 (raised from 0)"}


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"group": "sex"}, "people whose sex is F"),
        ({"group": ["sex", "home"]}, "people whose sex and home are F & a & b"),
        ({"group": ["home", "sex"], "separate": True}, "people whose home is a & b"),
        ({"cut": {"age": [60]}}, "people with age<60"),
    ],
)
def test_groups_are_named_by_their_columns(options, phrase):
    table = pd.DataFrame({"x": ROWS % 7, "age": ROWS, "sex": SEX, "home": np.array(["a & b", "c"])[ROWS % 2]})
    data = rfc.datasets.load(table, **options)
    people = Population(data.X, checks.groups(data.sensitive_features), data.rows).known_as(data)
    naming = Naming.of(DataInfo.of(people, ""))
    first = naming.attributes[0]
    assert first.people(naming.groups_of(pd.Series(data.groups))[0][0]) == phrase


@pytest.mark.parametrize(
    ("shares", "texts"),
    [((0.26, 0.33), ["26%", "33%"]), ((0.262, 0.264), ["26.2%", "26.4%"]), ((0.0004, 0), ["0.04%", "0.00%"])],
)
def test_different_shares_never_look_alike(shares, texts):
    assert wording.percentages(*shares) == texts


def test_a_command_is_understood_in_any_spelling():
    given = Command.parse(shlex.split("attack --separate --group=a --group b -k5 --budget 9 data.csv --drop-missing"))
    assert given.on_its_table("price", ["-k"]).arguments == shlex.split(
        "price data.csv --separate --group a --group b -k 5 --drop-missing"
    )
