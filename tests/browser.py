"""A real browser for the tests of pages, and what every page must satisfy in it.

Import the fixture `browser` into a test file, and call `check_page(browser, path, size)` for each of `SIZES`,
and `check_print(browser, path)`.
"""

import shutil
from pathlib import Path

import pytest

SIZES = {"desktop": {"width": 1280, "height": 720}, "phone": {"width": 390, "height": 844}}
_PAPER = {"width": 703, "height": 1016}  # A4 within the pages' margins
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# Each table, after it has been scrolled as far right as it goes.
_TABLES = """() => [...document.querySelectorAll("table")].map(table => {
    const box = table.closest(".scroll"), edge = box.getBoundingClientRect().left, hint = box.querySelector(".hint");
    const words = hint.firstElementChild.getBoundingClientRect();
    const hinted = hint.offsetHeight >= words.height - 1 && words.height > 0 && words.right <= edge + box.clientWidth;
    box.scrollLeft = box.scrollWidth;
    const labels = [...table.rows].map(row => row.cells[0].getBoundingClientRect());
    const found = {
        name: table.rows[0].textContent,
        clipped: box.scrollWidth > box.clientWidth + 1,
        hinted,
        stuck: labels.every(label => Math.abs(label.left - edge) <= 1),
        covered: labels[0].width / box.clientWidth,
    };
    box.scrollLeft = 0;
    return found;
})"""
_OVERFLOWING = """() => [...document.body.querySelectorAll("*")]
    .filter(each => !each.parentElement.closest(".scroll"))
    .filter(each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
    .map(each => each.outerHTML.slice(0, 80))"""
_UNPRINTED = """() => [...document.querySelectorAll("main :is(table, img, pre, li, dd)")]
    .filter(each => !each.checkVisibility() || each.getBoundingClientRect().right > innerWidth + 1
        || each.getBoundingClientRect().bottom > (each.closest(".scroll") ?? each).getBoundingClientRect().bottom + 1)
    .map(each => each.textContent.slice(0, 120))"""
_SPLITTABLE = """() => [...document.querySelectorAll("figure, .panels div, tr")]
    .filter(each => getComputedStyle(each).breakInside != "avoid")
    .map(each => each.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    """One tab of the Chromium on PATH, or a skip. A new tab for each page would cost more than the checks."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield started.new_page(offline=True)
        started.close()


def opened(browser, path, size):
    """The tab, at the top of a file at one of `SIZES`, with everything unfolded. It may ask for no other file."""
    asked, address = [], Path(path).resolve().as_uri()

    def note(request):
        asked.append(request.url)

    browser.set_viewport_size(SIZES[size])
    browser.on("request", note)
    browser.goto(address)
    browser.remove_listener("request", note)
    assert [each for each in asked if not each.startswith("data:")] == [address]
    browser.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true }); scrollTo(0, 0)")
    return browser


def check_nothing_overflows(page):
    assert page.evaluate(_OVERFLOWING) == []
    assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def check_tables(page):
    """Just the clipped tables say so, and their labels stay, leaving room to read. Returns how many are clipped."""
    tables = page.evaluate(_TABLES)
    assert [each for each in tables if each["hinted"] != each["clipped"]] == []
    assert [each for each in tables if each["clipped"] and not (each["stuck"] and each["covered"] < 0.6)] == []
    return sum(each["clipped"] for each in tables)


def check_print(browser, path):
    """With nothing unfolded by hand, all is on the paper, within its width, and no figure or row may be split."""
    browser.set_viewport_size(_PAPER)
    browser.goto(Path(path).resolve().as_uri())
    browser.emulate_media(media="print")
    try:
        assert browser.evaluate(_UNPRINTED) == []
        assert browser.evaluate(_SPLITTABLE) == []
    finally:
        browser.emulate_media(media="screen")


def check_first_screen(page, selectors=(".headline",)):
    """The first match of each selector is whole in view before any scrolling."""
    for selector in selectors:
        box = page.evaluate("selector => document.querySelector(selector).getBoundingClientRect().toJSON()", selector)
        assert 0 <= box["top"] < box["bottom"] <= page.viewport_size["height"], selector


def check_page(browser, path, size, first_screen=(".headline",)):
    """All the checks. Returns how many tables are clipped."""
    page = opened(browser, path, size)
    check_first_screen(page, first_screen)
    check_nothing_overflows(page)
    return check_tables(page)
