import base64
import csv
import json
import math
import shlex
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from scipy import stats

import rfc
from rfc.cli import main
from rfc.clustering import make
from rfc.judging.setting import typical_change
from rfc.report import build, wording
from rfc.report.blocks import Chart, Code, Column, Notes, Panel, Style, Table
from rfc.report.evidence import examples
from rfc.report.evidence.attacks import Attacks
from rfc.report.figures import drawing
from rfc.report.narrator import attack_tables
from rfc.report.render import formats
from rfc.report.render.page import render
from tests.samples import blobs
from tests.victims.scripted import Scripted

STORED = Path(__file__).parents[1] / "stored" / "format-1"
X, CODES, Y = blobs(n=150)
NAMES = ["=1+1 <script>alert(1)</script>", r"_a $\nope{$ & 50% | *b*"]
GROUP_COLUMN = "<i>who's</i> $x"
SECRET = "Zebedee"


class Page(HTMLParser):
    """What a browser would make of it."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces, self.hidden = [], [], False
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.hidden = tag == "style"

    def handle_data(self, data):
        if not self.hidden:
            self.pieces.append(data)

    def values(self, tag, attribute):
        return [attributes.get(attribute) for name, attributes in self.tags if name == tag]


def attack(model, groups=CODES, **options):
    defaults = {"search": "random", "budget": 2, "seeds": 3, "replays": 1, "workers": 0}
    return rfc.attack(model, X, sensitive_features=groups, **(defaults | options))


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def drawn(report):
    return Page(report.html).text


def points(ax):
    return [(list(line.get_xdata()), list(line.get_ydata())) for line in ax.lines]


def has_line(ax, x, y):
    return any(len(xs) == len(x) and np.allclose([xs, ys], [x, y]) for xs, ys in points(ax))


def commands(report):
    """Those that its page offers."""
    blocks = [each for section in report.sections for each in section.blocks]
    steps = [each.command for each in report.outline.conclusions if each.command]
    return steps + [each.text for each in blocks if isinstance(each, Code) and not each.folded]


def block(report, name, kind=Chart):
    (found,) = (b for section in report.sections for b in section.blocks if isinstance(b, kind) and b.name == name)
    return found


@pytest.fixture(scope="module")
def plain():
    return attack(Scripted("fine"))


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing is most of a page's cost."""
    monkeypatch.setattr(drawing, "svg", lambda panel, width: "")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "our people's.csv"
    frame = pd.DataFrame(X, columns=list("abcd")).assign(kind=Y, person=[f"{SECRET}{at}" for at in range(len(X))])
    frame.assign(**{GROUP_COLUMN: np.array(NAMES)[CODES]}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def arguments(table):
    return [
        "attack",
        str(table),
        "--group",
        GROUP_COLUMN,
        "--id",
        "person",
        "--label",
        "kind",
        "--clusterer",
        "kfc",
        "--search",
        "random,regions",
        "--fraction",
        "0.1,0.3",
        "--budget",
        "5",
        "--seeds",
        "3",
        "--replays",
        "2",
        "--workers",
        "0",
        "--out",
        str(table.parent / "first run"),
    ]


@pytest.fixture(scope="module")
def folder(arguments):
    assert command(*arguments) == 0
    return Path(arguments[-1])


@pytest.fixture(scope="module")
def page(folder):
    return Page((folder / "report.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def report(folder):
    return build(folder)


@pytest.fixture(scope="module")
def by_seed(folder):
    """Balance on the fresh victim seeds, from the Parquet file alone."""
    fresh = pd.read_parquet(folder / "results.parquet").query("replay > 0")
    return fresh.pivot_table("balance", ["search", "fraction", "seed"], "condition")


@pytest.mark.slow
def test_the_page_opens_with_the_verdict_and_ends_with_the_command(page, report, arguments):
    assert page.values("section", "id")[:3] == ["verdict", "threat-model", "warnings"]
    assert page.values("figure", "id") == [
        f"figure-{name}" for name in ("fairness", "ratio", "queries", "tradeoff", "shares", "people")
    ]
    assert "10% or 30% of all rows, drawn at random" in page.text
    assert shlex.join(["rfc", *arguments]) in commands(report)


@pytest.mark.slow
def test_the_page_needs_nothing_else_and_names_stay_text(page):
    assert not {tag for tag, _ in page.tags} & {"script", "link", "iframe", "object", "i"}
    assert all(link[0] == "#" and link[1:] in page.values("section", "id") for link in page.values("a", "href"))
    for source in page.values("img", "src"):
        kind, content = source.split(",")
        assert kind == "data:image/svg+xml;base64"
        links = [
            value
            for element in ElementTree.fromstring(base64.b64decode(content)).iter()
            for name, value in element.items()
            if name.endswith("href")
        ]
        assert all(link.startswith(("#", "data:")) for link in links)
    assert all(name in page.text for name in [*NAMES, GROUP_COLUMN])
    assert SECRET not in page.text


@pytest.mark.slow
@pytest.mark.parametrize(("harms", "p_range"), [([0.1, 0.15, 0.2], (0.025, 0.05)), ([0.14, 0.15, 0.16], (0, 0.025))])
def test_a_harm_at_one_share_of_two_is_doubted_unless_it_survives_bonferroni(harms, p_range, undrawn):
    assert p_range[0] < stats.ttest_1samp(harms, 0).pvalue < p_range[1]
    run = attack(make("kfc", n_clusters=3), fraction=[0.1, 0.3])
    results = run.results
    harmed = (results.condition == "attacked") & (results.fraction == 0.3)
    results["value"] = results["balance"] = 0.9 - harmed * results.seed.map(dict(enumerate(harms)))
    text = drawn(build(run))
    assert run.summary.verdict[1] == "vulnerable"
    assert ("The harm shows at 1 of the 2 shares" in text) == ("kfc is vulnerable" in text) == (p_range[0] == 0)
    assert ("among 2 settings it could be chance" in text) == (p_range[0] > 0)


@pytest.mark.slow
def test_scores_are_means_with_t_intervals_and_percentage_changes(report, page, by_seed):
    rows = report.tables["scores-balance"].set_index(["search", "fraction"])
    assert len(rows) == 4
    for key, seeds in by_seed.groupby(["search", "fraction"]):
        for stage in ("clean", "random", "attacked"):
            mean, half = seeds[stage].mean(), stats.t.ppf(0.975, 2) * stats.sem(seeds[stage])
            low, high = max(mean - half, 0), min(mean + half, 1)
            assert list(rows.loc[key, [stage, f"{stage}_low", f"{stage}_high"]]) == pytest.approx([mean, low, high])
        change = 100 * (seeds.attacked.mean() / seeds.clean.mean() - 1)
        assert rows.attacked_percent[key] == pytest.approx(change)
        assert f"]{change:+.1f}%" in page.text
    assert list(report.tables["scores-group_entropy"].group[:2]) == sorted(NAMES)


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [(0, 0, "undefined"), (0, 1, "infinite"), (2, 0, "-100.0%"), (-2, -3, "-50.0%"), (math.inf, math.inf, "undefined")],
)
def test_percentage_changes(before, after, text):
    assert wording.percent(wording.percent_change(before, after)) == text


@pytest.mark.slow
def test_figures_draw_the_stored_numbers(report, folder, by_seed):
    means = by_seed.groupby(["search", "fraction"]).mean()
    (ax,) = report.figure("fairness").axes
    for search in ("random", "regions"):
        assert has_line(ax, [0, 10, 30], [means.clean[search, 0.1], *means.attacked[search]])

    worst = means.loc[list(rfc.load_run(folder).verdicts[["search", "fraction"]].itertuples(index=False, name=None))]
    assert has_line(report.figure("ratio").axes[0], [10, 30], worst.attacked / worst.clean)
    assert list(points(report.figure("tradeoff").axes[0])[1][1]) == pytest.approx(worst.iloc[1][["clean", "attacked"]])

    queries = pd.read_parquet(folder / "queries.parquet").query("fraction == 0.3")
    best = queries.assign(best=queries.groupby("trial").value.cummin()).groupby(["search", "query"]).best.mean()
    ax = report.figure("queries").axes[1]
    assert all(has_line(ax, [1, 2, 3, 4, 5], best[search]) for search in ("random", "regions"))


@pytest.mark.slow
def test_one_trial_up_close(report, folder):
    shares = report.tables["shares"]
    rows = pd.read_parquet(folder / "rows.parquet")
    labels, lies = (
        pd.read_parquet(folder / f"{name}.parquet", filters=[("trial", "==", shares.trial[0])]).set_index("condition")
        for name in ("labels", "perturbations")
    )
    assert shares.replay[0] == labels.fresh_replay["attacked"] > 0
    lies = lies.loc["attacked"]
    scored = ~rows.row.isin(lies.row)
    for stage, condition in [("before", "clean"), ("after", "attacked")]:
        expected = pd.crosstab(labels.fresh_labels[condition][scored], rows.group[scored].to_numpy(), normalize="index")
        found = shares.pivot(index="cluster", columns="group", values=f"{stage}_share").dropna()
        assert np.allclose(sorted(found.to_numpy().tolist()), sorted(expected.to_numpy().tolist()))
    _, *liars = points(report.figure("people").axes[0])
    lied = lies.row[lies.true_group != lies.reported_group]
    assert sorted(x for xs, _ in liars for x in xs) == sorted(rows.x[lied])


@pytest.mark.slow
def test_the_fresh_labels_are_a_typical_replays_and_stay_out_of_the_runs_table(folder):
    run, stored = rfc.load_run(folder), pd.read_parquet(folder / "labels.parquet")
    pd.testing.assert_frame_equal(run.labels, stored.drop(columns=["fresh_replay", "fresh_labels"]))
    assert stored.fresh_labels.notna().tolist() == (stored.condition != "random").tolist()
    for row in stored.dropna().itertuples():
        result = run.results.query(
            "trial == @row.trial and condition == @row.condition and replay == @row.fresh_replay"
        )
        scored = ~run.rows.row.isin(run.perturbations.row[run.perturbations.trial == row.trial])
        assert rfc.metrics.balance(row.fresh_labels[scored], sensitive_features=CODES[scored]) == result.balance.item()


@pytest.mark.parametrize(
    ("attacked", "place"),
    [([0.1, 0.5, 0.8], 1), ([1, 1, 0], 2), ([math.nan, 1.1, 1.2], 1), ([-math.inf, 1, 1], 0), ([math.nan] * 3, None)],
)
def test_a_typical_change_shows_harm_if_the_mean_does(attacked, place):
    assert typical_change([1, 1, 1], attacked) == place


@pytest.mark.slow
def test_axes_and_bands_end_where_the_scores_do(undrawn):
    run = attack(Scripted("fine"), fraction=[0.3, 0.1, 0.2], objective=["balance", "2*balance+cluster_l1"], budget=1)
    for table, column in [(run.results, "value"), (run.results, "balance"), (run.queries, "best")]:
        table[column] = (1 - table.seed % 2 * table.fraction) * np.where(
            table.objective == "balance", 1, 1 if column == "balance" else 2
        )
    run.results.loc[run.results.condition == "clean", "balance"] = 1
    report = build(run)
    tops = {"fairness": [1, 2], "ratio": [1], "queries": [1, 1, 1, 2, 2, 2], "tradeoff": [1, 2]}
    for name, most in tops.items():
        for ax, top in zip(report.figure(name).axes, most, strict=False):
            bands = [path.vertices[:, 1].max() for each in ax.collections for path in each.get_paths()]
            assert max(ax.get_ylim()[1], *bands, 0) <= top, name
    assert report.tables["scores-value"].attacked_high.max() == 2
    assert [panel.title for panel in block(report, "queries").panels] == [
        f"fine, against {objective}, {share}% liars"
        for objective in ("balance", "2*balance+cluster_l1")
        for share in (10, 20, 30)
    ]


@pytest.mark.parametrize(("occupied", "words"), [(9.8, None), (9.2, "not every cluster is used"), (7, "collapsed")])
def test_only_a_real_loss_of_clusters_is_a_collapse(occupied, words, plain):
    run = plain.seen_as(rfc.Run)
    run.trials["params"], run.results["occupied_clusters"] = '{"n_clusters": 10}', occupied
    found = [each for each in run.summary.warnings[0] if "occupied" in each]
    assert [words in each for each in found] == ([True] if words else [])


def test_renaming_clusters_moves_nobody():
    before, after = examples.matched(np.array([5, 5, 5, 7, 7, 7, 9, 9]), np.array([2, 2, 0, 0, 0, 0, 1, 1]))
    assert list(before != after) == [False, False, True, *[False] * 5]


@pytest.mark.slow
def test_exports(report, tmp_path):
    files = {path.name for path in report.export(tmp_path, ["csv", "md", "tex"])}
    assert files == {f"{name}.{kind}" for name in report.tables for kind in ("csv", "md", "tex")}
    assert pd.read_csv(tmp_path / "verdicts.csv").change.tolist() == pytest.approx(report.tables["verdicts"].change)
    assert set(pd.read_csv(tmp_path / "shares.csv").group) == {f"'{NAMES[0]}", NAMES[1]}
    assert r"\_a \$\textbackslash{}nope\{\$ \& 50\% \textbar{} {*}b{*}" in (tmp_path / "shares.tex").read_text()


def test_names_stay_text_in_tables():
    names = [*NAMES, "@x", "+1", "-2+3", "\t=A1", "a\nb", "[x](www.y.z)", "`c` ~~d~~ &amp; \\", "![e](f) http://g.h"]
    data = pd.DataFrame({"name": names, "change": -0.5})
    table = Table("t", "T", "C", data, [Column("name", lambda row: row["name"], False), Column("n", lambda row: "-1%")])
    cells = list(csv.reader(formats.csv(table).splitlines(keepends=True)))[1:]
    assert [name.removeprefix("'") for name, _ in cells] == names
    assert not any(name.strip()[0] in "=+-@" for name, _ in cells)
    assert {change for _, change in cells} == {"-0.5"}

    shown = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(formats.markdown(table)))
    assert {tag for tag, _ in shown.tags} == {"p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert all(" ".join(name.split()) in shown.text for name in names)

    rows = formats.latex(table).split("\\midrule\n")[1].split("\n\\bottomrule")[0].splitlines()
    assert [row.replace(r"\&", "").count("&") for row in rows] == [1] * len(names)
    assert rows[7] == r"{[}x{]}(www.y.z) & \ensuremath{-}1\% \\"


@pytest.mark.slow
def test_names_stay_text_in_figures_whatever_the_users_settings():
    name = NAMES[1]
    chart = Chart("c", "", "", [Panel(name, lambda ax: ax.set_xlabel(f"{name}\x07"))], [(name, Style("red"))])
    with matplotlib.rc_context({"text.usetex": True}):
        assert [text.get_text() for text in drawing.figure(chart).legends[0].get_texts()] == [name]
        assert name in "".join(ElementTree.fromstring(drawing.svg(chart.panels[0], 3)).itertext())
        with pytest.warns(UserWarning, match="show as boxes"):
            assert drawing.image(chart, "pdf").startswith(b"%PDF")
        assert matplotlib.rcParams["text.usetex"]


def tells(X, groups, seed, reference=None):
    if reference[0]:
        raise ValueError(f"cannot place {SECRET}")
    return np.r_[2, np.cumsum(groups[1:] == groups[0]) % 2]  # the first row is a cluster of its own


@pytest.mark.slow
def test_aggregate_only_leaves_out_individuals(table, tmp_path, run, monkeypatch):
    monkeypatch.setattr(drawing, "svg", lambda panel, width: repr(panel))  # what it would draw, as text
    job = f"""description = "About {SECRET}"
        [data.people]
        source = {json.dumps(str(table))}
        group = {json.dumps(GROUP_COLUMN)}
        id = "person"
        [[attack]]
        data = "people"
        clusterer = "tests.report.test_report:tells"
        params = {{ reference = [[0, 424242], [1, 424242]] }}
        search = "random"
        budget = 1
        seeds = 1
        replays = 0"""
    (tmp_path / "job.toml").write_text(job)
    found = rfc.run_job(tmp_path / "job.toml", out=tmp_path / "run", workers=0)
    metadata = json.loads((found.path / "run.json").read_text())
    metadata["command"] = ["attack", "--param", "reference=[424242]", "--param=r=[424242]", "--param", "delta=0.1"]
    metadata["datasets"][0]["notice"].append(f"skipped {SECRET}")
    (found.path / "run.json").write_text(json.dumps(metadata))
    whole = build(found.path)
    assert all(text in repr(whole.sections) for text in (f"cannot place {SECRET}", "424242"))
    assert whole.tables["shares"].groupby("cluster").before_rows.sum().min() == 1

    status, out, _ = run("report", found.path, "--aggregate-only", "--export", tmp_path / "x", "--format", "csv,md,tex")
    html = (found.path / "report.html").read_text(encoding="utf-8")
    assert (status, out.splitlines()[-1]) == (0, f"The report is in {found.path / 'report.html'}")
    assert "figure-people" not in html
    assert "figure-shares" in html
    assert "1 trial failed" in html
    assert "The command of the run is left out" in html
    assert pd.read_csv(tmp_path / "x" / "shares.csv").groupby("cluster").before_rows.sum().min() >= 10
    everything = html + "".join(path.read_text(encoding="utf-8") for path in (tmp_path / "x").iterdir())
    everything += "".join(base64.b64decode(source.split(",")[1]).decode() for source in Page(html).values("img", "src"))
    assert SECRET not in everything
    assert "424242" not in everything
    assert "not empty" in run("report", found.path, "--aggregate-only", "--export", tmp_path / "x")[2]


@pytest.mark.slow
def test_failed_refused_undefined_and_infinite_scores():
    def segregates(X, groups, seed):
        return CODES

    models = [Scripted("raises"), Scripted("refuses-lies", CODES), segregates]
    report = build(attack(models, objective="cluster_kl"))
    text = drawn(report)
    assert "3 trials failed. ZeroDivisionError: out of luck" in text
    assert "refused 6 of 6 queries" in text
    assert "infinite in some trials" in text
    assert "segregates0.000 [0.000, 0.000]0.000 [0.000, 0.000]undefined0.000+0.000 [+0.000, +0.000]undefined" in text
    scores = report.tables["scores-cluster_kl"].set_index("clusterer")
    assert scores.seeds.to_dict() == {"raises": 0, "refuses-lies": 3, "segregates": 3}
    assert scores.attacked["segregates"] == math.inf
    assert math.isnan(scores.random["refuses-lies"])
    assert "Every trial failed" in drawn(build(attack(Scripted("raises"), seeds=1)))


@pytest.mark.slow
@pytest.mark.parametrize("ended", [0, 1])
def test_an_unfinished_run(tmp_path, ended, undrawn):
    def stop(done, total):
        if len(list((tmp_path / "parts").glob("*.done.arrows"))) >= ended and (tmp_path / "parts").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attack(Scripted("fine"), seeds=40, out=tmp_path, progress=stop)
    n_ended = len(list((tmp_path / "parts").glob("*.done.arrows")))
    text = drawn(build(tmp_path))
    assert bool(n_ended) == bool(ended)
    assert f"Unfinished. Only {n_ended} of the 40 attack trials" in text
    assert (f"After {n_ended} of 40 trials" if ended else "no verdict yet") in text


@pytest.mark.slow
def test_a_run_of_the_first_format_is_drawn_and_offers_no_command_with_gaps():
    report = build(STORED)
    assert report.figure_names == ["fairness", "ratio", "queries", "tradeoff"]
    assert "not drawn, because this run is from a version that kept" in repr(report.sections)
    assert commands(report) == [shlex.join(["rfc", "report", str(STORED), "--aggregate-only", "--out", "shared.html"])]


@pytest.mark.slow
def test_comparing_runs(tmp_path, undrawn):
    first, second = (
        attack(Scripted("fine"), budget=n, out=tmp_path / name / "run") for name, n in [("a", 1), ("b", 4)]
    )
    report = build(first, second)
    assert report.save() == str(first.path / "comparison.html")
    (row,) = report.tables["run-differences"].to_dict("records")
    values = [each.results.query("condition == 'attacked' and replay == 1").value for each in (second, first)]
    assert (row["run"], row["other_run"]) == ("b/run", "a/run")
    assert [row["difference_low"], row["difference_high"]] == pytest.approx(
        list(stats.ttest_rel(*values).confidence_interval())
    )
    second = second.seen_as(
        rfc.Run, trials=[plan.model_copy(update={"data_hash": "x"}) for plan in second.about.trials]
    )
    (row,) = attack_tables.run_differences(Attacks({"a": first, "b": second}, {}, False)).data.to_dict("records")
    assert math.isnan(row["difference_low"])  # other data is not paired


@pytest.mark.slow
def test_a_job_with_several_data_sets_no_liars_and_an_audit(npz, tmp_path, run, undrawn):
    npz("one", X=X, s=CODES, y=Y % 2)
    npz("two", X=X[:90], s=np.array(["f", "m"])[CODES[:90]])
    (tmp_path / "job.toml").write_text("""
        data = { one = { source = "one.npz" }, two = { source = "two.npz" } }
        quick = { attack = { seeds = 1, budget = 1, replays = 0 }, reconstruction = { seeds = 1 } }
        [[attack]]
        data = ["one", "two"]
        clusterer = "kfc"
        k = 2
        fraction = [0, 0.2]
        [[reconstruction]]
        data = "one"
        target = "correlation-remover"
        tolerance = [0, 0.1]
        grid = { n_estimators = 2 }""")
    status, out, err = run("run", tmp_path / "job.toml", "--quick", "--workers", 0, "--out", tmp_path / "run")
    assert (status, out.splitlines()[-1]) == (0, f"The report is in {tmp_path / 'run' / 'report.html'}"), err
    text = Page((tmp_path / "run" / "report.html").read_text(encoding="utf-8")).text
    assert all(words in text for words in ("quick form", "Guessing people's groups", "This is 1 of 2 cases"))
    report = build(tmp_path / "run")
    assert list(report.tables["scores-balance"].fraction) == [0, 0.2, 0, 0.2]
    assert list(report.tables["verdicts"].fraction) == [0.2, 0.2]
    audit = pd.read_parquet(tmp_path / "run" / "reconstruction.parquet")
    (ax,) = report.figure("accuracy").axes
    assert all(has_line(ax, [0, 0.1], audit[f"{name}_accuracy"]) for name in ("majority", "no_model", "corrected"))
    assert set(build(tmp_path / "run", only={"dataset": "two"}).tables["shares"].group) == {"f", "m"}
    clean = build(tmp_path / "run", only={"fraction": "0.0"})
    assert "Nobody lies" in clean.sections[0].blocks[0].headline
    (image,) = clean.export(tmp_path / "x", "png")
    assert (image.name, Image.open(image).width) == ("tradeoff.png", 1000)


@pytest.mark.slow
def test_a_large_run_says_what_is_left_out():
    small = attack(Scripted("fine"), seeds=1, budget=1)
    fractions = np.arange(1, 6) / 100

    def read(name):
        table = small._read(name)
        if name == "rows":
            return table
        copies = [table.to_pandas().assign(fraction=each, trial=str(each)) for each in fractions]
        return type(table).from_pandas(pd.concat(copies), preserve_index=False)

    trials = [small.about.trials[0].model_copy(update={"fraction": each, "trial": str(each)}) for each in fractions]
    large = rfc.Run(read, small.about.model_copy(update={"trials": trials}), None)
    report = build(large)
    assert len(report.figure("queries").axes) == 3
    assert "This is 3 of 5 cases" in repr(report.sections)
    assert len(report.tables["scores-balance"]) == 5

    long = Table("t", "T", "", pd.DataFrame({"n": range(1234)}), [Column("n", lambda row: str(row["n"]))])
    shown = Page(render("glance.html", blocks=[long], warnings=Notes([])))
    assert len(shown.values("td", "class")) == 20
    assert "These are the first 20 of 1,234 rows" in shown.text
    assert formats.latex(long).count(r" \\") == 1 + 1234


def deals(X, groups, seed):
    """Fair, until anyone lies."""
    return np.arange(len(X)) % 2 if np.array_equal(groups, CODES) else CODES


@pytest.mark.slow
def test_notebooks(folder):
    options = {"floor": 0.5, "precision": 0.9, "search": "regions", "budget": 1, "seeds": 1, "replays": 1, "workers": 0}
    found = rfc.smallest_coalition(deals, X, sensitive_features=CODES, max_fraction=0.03, **options)
    assert "1 person who misreports their group can make deals unfair" in Page(found._repr_html_()).text
    assert has_line(build(found).figure("fairness").axes[0], [0, 1], [0.5, 0.5])
    shown = Page(rfc.load_run(folder)._repr_html_())
    assert "kfc on our people's" in shown.text
    assert not {tag for tag, _ in shown.tags} & {"style", "img", "script"}


@pytest.mark.slow
def test_a_report_that_fails_does_not_fail_the_run(npz, tmp_path, run, monkeypatch):
    monkeypatch.setattr(drawing, "svg", lambda *arguments: 1 / 0)
    quick = ["--clusterer", "kfc", "-k", 2, "--replays", 0, "--budget", 1, "--seeds", 1, "--workers", 0]
    status, _, err = run("attack", npz(X=X, s=CODES), *quick, "--out", tmp_path / "run")
    assert (status, list(rfc.load_run(tmp_path / "run").trials.status)) == (0, ["done"])
    assert "the report was not written" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["nowhere"], "is not a run folder"),
        (["--out", "trials.parquet"], "must end in .html"),
        (["--format", "csv"], "needs --export"),
        (["--export", "x", "--format", "docx"], "unknown format 'docx'"),
        (["--only", "kfc"], "such as dataset=digits"),
        (["--only", "colour=red"], "unknown setting 'colour'"),
        (["--only", "clusterer=sfd"], "they have fair-kmeans"),
    ],
)
def test_bad_input(run, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    status, out, err = run("report", STORED, *options)
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in err
