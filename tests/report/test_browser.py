"""The pages in Chromium, at the widths of a desktop and a phone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.report import build
from rfc.report.figures import drawing
from tests.browser import SIZES, browser, check_nothing_overflows, check_page, check_print, check_tables, opened  # noqa: F401
from tests.report.test_first_screen import audited

STORED = Path(__file__).parents[1] / "stored"
pytestmark = pytest.mark.slow
ROWS = np.arange(240)
GROUPS = np.array(["Prefers_to_describe_themselves_in_their_own_words", "Married or in a civil partnership"])[ROWS % 2]
BLANK = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}"/>'
FIRST_SCREEN = (".headline", ".reason", ".step")


def gives_way_to_a_large_coalition(X, groups, seed):
    return ROWS % 2 if (groups != GROUPS).sum() > 30 else ROWS // 2 % 2


@pytest.fixture(scope="module")
def pages(browser, tmp_path_factory):  # noqa: F811
    """The job has attacks and leakage. Figures are blank but of their real size, which is all that the layout needs."""
    table = pd.DataFrame({"x": ROWS % 7, "marital status": GROUPS, "id": [f"{row:040}" for row in ROWS]})
    data, folder = rfc.datasets.load(table, group="marital status", id="id"), tmp_path_factory.mktemp("pages")
    found = rfc.smallest_coalition(
        gives_way_to_a_large_coalition,
        data.X,
        sensitive_features=data.groups,
        dataset=data,
        choose_attackers=False,
        search="random",
        budget=1,
        seeds=1,
        replays=1,
        precision=0.9,
        scored="everyone",
        workers=0,
    )
    reports = {
        "coalition": build(found, show_people=True),
        "job": build(STORED / "format-2"),
        "leakage": build(audited("predictions", [0.1, 0.2, 0.3])),
        "comparison": build(STORED / "format-2-supplied", found),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drawing, "svg", lambda panel, width: BLANK.format(width, panel.height))
        (folder / "leaderboard.html").write_text(rfc.leaderboard.run().page(), encoding="utf-8")
        for name, report in reports.items():
            report.save(folder / f"{name}.html")
    return {path.stem: path for path in folder.iterdir()}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", ["coalition", "job", "comparison"])
def test_a_page_fits_and_opens_with_its_outcome(browser, pages, name, size):  # noqa: F811
    clipped = check_page(browser, pages[name], size, FIRST_SCREEN)
    assert clipped or size == "desktop"


@pytest.mark.parametrize("name", ["coalition", "job", "leakage", "comparison", "leaderboard"])
def test_a_page_is_printed_whole(browser, pages, name):  # noqa: F811
    check_print(browser, pages[name])


def test_the_check_of_print_notices_what_stays_folded(browser, pages, tmp_path):  # noqa: F811
    html = pages["job"].read_text(encoding="utf-8").replace("</style>", ".fold { display: none }</style>")
    (tmp_path / "folded.html").write_text(html, encoding="utf-8")
    with pytest.raises(AssertionError):
        check_print(browser, tmp_path / "folded.html")


def test_the_leaderboards_methods_stay_in_view_on_a_phone(browser, pages):  # noqa: F811
    page = opened(browser, pages["leaderboard"], "phone")
    check_nothing_overflows(page)
    assert check_tables(page)
    for table in page.query_selector_all("table"):
        assert any("kfc" in cell.text_content() for cell in table.query_selector_all("td:first-child"))


def test_the_figures_load_and_the_checks_notice_a_broken_layout(browser, pages):  # noqa: F811
    faults = [
        (check_tables, ".hint { display: none }"),
        (check_tables, ".label { position: static }"),
        (check_nothing_overflows, ".headline { width: 500px }"),
    ]
    page = opened(browser, pages["coalition"], "phone")
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}
    assert page.evaluate("document.querySelectorAll('#table-liars + .fold tbody tr').length") > 30
    for check, rule in faults:
        style = page.add_style_tag(content=rule)
        with pytest.raises(AssertionError):
            check(page)
        style.evaluate("style => style.remove()")
