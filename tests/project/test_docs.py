"""The manual's examples print what it shows, its commands parse, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

from docs.outputs import FENCE, MANUAL, README, RESEARCH, ROOT, commands, follow, renewed, shows
from rfc.cli import app
from rfc.study import read_job

WRITE_UPS = [*sorted((ROOT / "benchmarks").glob("*.md")), ROOT / "reproduction/README.md"]
PAGES = [README, ROOT / "CONTRIBUTING.md", *MANUAL, *WRITE_UPS]
GENERATED = re.compile(r"<!-- \w+ -->.*?<!-- end -->", re.DOTALL)
DIARY = re.compile(
    r"\b(targets?|missed|another run|no longer|previously|formerly|(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7})\b", re.IGNORECASE
)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def read(page):
    return page.read_text(encoding="utf-8")


def examples(language, pages=PAGES):
    return [code for page in pages for kind, code in FENCE.findall(read(page)) if kind == language]


@pytest.mark.parametrize(
    ("shown", "right"),
    [
        ("a 0.50\nb 12\nc", True),
        ("a   0.51\n\n...", True),
        ("...\nb 12\n...\nc\n...", True),
        ("a 0.52\n...", False),
        ("...\nb 13\n...", False),
        ("a 0.50\nb 12", False),
        ("...\nc\n...\nb 12\n...", False),
    ],
)
def test_shown_output_may_differ_only_in_gaps_and_last_digits(shown, right):
    assert shows(shown, "a 0.50\nb 12\nc\n") == right


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("balance 0.1\n", "title\nbalance 0.50\n12 liars break it\nend\n"),
        ("...\n7 liars broke it\n...\n", "...\n12 liars break it\n...\n"),
        ("title\n...\nbalance 0.99\n...\n", "title\nbalance 0.50\n...\n"),
    ],
)
def test_renewed_output_keeps_the_lines_that_were_chosen(shown, expected):
    assert renewed(shown, "title\nbalance 0.50\n12 liars break it\nend\n") == expected


@pytest.mark.slow
@each([page for page in MANUAL if examples("python", [page]) or examples("text", [page])])
def test_the_examples_print_what_the_page_shows(page, folder, run):
    for block, printed in follow(read(page)):
        assert shows(block[2], printed), f"the page shows\n{block[2]}\nbut the example prints\n{printed}"
    if page == RESEARCH:
        (export,) = [code for code in examples("sh", [page]) if "--export" in code]
        assert run(*commands(export)[0][1:])[0] == 0
        assert "by_rank" in read(Path("shared.html"))
        assert {file.suffix for file in Path("paper").iterdir()} == {".csv", ".tex"}


@each(PAGES)
def test_no_output_goes_unmarked(page):
    assert not re.search(r"^```\n\n```\n", read(page), re.MULTILINE)


@each(MANUAL)
def test_a_page_starts_with_an_example(page):
    opening, fence, _ = read(page).partition("\n```")
    assert fence
    assert "\n## " not in opening
    assert len(opening.split()) <= 80


@each(PAGES)
def test_a_page_keeps_no_diary(page):
    written = GENERATED.sub("", FENCE.sub("", read(page)))
    prose = re.sub(r"`(?:([\da-f]{7})|[^`]*)`", r"\1", written)  # of code, only commits count
    assert not DIARY.findall(prose)


@each(PAGES)
def test_nothing_is_installed_by_our_name_from_pypi(page):
    assert not re.search(r"(pip|pipx|tool) install +[\"']?(rfc|robust.fair.clustering)(?![^\n`]*@)", read(page))


def test_every_command_has_only_options_that_exist():
    group = typer.main.get_command(app)
    found = [words for code in examples("sh") for words in commands(code) if "rfc" in words[:-1]]
    calls = [words[words.index("rfc") + 1 :] for words in found if words[0] in ("rfc", "ray", "python")]
    assert {name for name, *_ in calls} >= {"attack", "audit", "run", "report", "reconstruct"}
    for name, *arguments in calls:
        group.commands[name].make_context(name, arguments)


def test_the_job_files_are_valid(tmp_path):
    assert examples("toml")
    for code in examples("toml"):
        (tmp_path / "job.toml").write_text(code)
        job = read_job(tmp_path / "job.toml")
        assert job.attack or job.audit


@each([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_to_files_and_headings(page):
    dead = []
    for file, heading in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", read(page)):
        linked = page.parent / file if file else page
        if not linked.exists() or (heading and heading not in anchors(linked)):
            dead.append(f"{file}#{heading}")
    assert not dead


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_code_mentions_only_pages_that_exist():
    sources = [file for name in ("rfc", "benchmarks", "reproduction") for file in (ROOT / name).rglob("*.py")]
    mentioned = {name for file in sources for name in re.findall(r"\bdocs/\w+\.md", read(file))}
    assert mentioned
    assert [name for name in mentioned if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in read(README)] == []
