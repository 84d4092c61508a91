"""The manual is run as a reader would run it: each page from top to bottom, in a folder with the practice table.

A `text` or `output` block is what the block before it prints, where a line of `...` stands for any lines. Every
`python` block runs. A `sh` block runs if it is on the researcher's path, if its output is shown, or if it leads
straight into a `python` block. A `py` or `toml` block whose first line names a file is saved as that file.
"""

import re
import runpy
import shlex
import sys
from itertools import pairwise
from pathlib import Path

import pytest
import typer

from rfc.cli import app
from rfc.study import read_job

ROOT = Path(__file__).parents[2]
README, RESEARCH = ROOT / "README.md", ROOT / "docs/research.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
RUN_ELSEWHERE = (README, ROOT / "docs/audit.md")
OUTPUT = ("text", "output")
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
DECIMAL = re.compile(r"([-+]?\d+\.\d+)")
DIARY = re.compile(
    r"\b(targets?|missed|another run|no longer|previously|formerly|(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7})\b", re.IGNORECASE
)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return FENCE.findall(read(page))


def examples(language):
    return [pytest.param(code, id=page.name) for page in PAGES for kind, code in blocks(page) if kind == language]


def commands(code):
    return [words for line in code.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


def leads_into_python(block, following):
    return following[1] == "python" and not block.string[block.end() : following.start()].strip()


def same_line(shown, printed):
    """Spacing aside. A decimal's last digit may be off by one, as it can be between processors."""
    ours, theirs = (DECIMAL.split(" ".join(line.split())) for line in (shown, printed))
    return ours[::2] == theirs[::2] and all(
        abs(float(a) - float(b)) < 1.5 * 0.1 ** len(a.partition(".")[2])
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def shows(shown, printed):
    lines = [line for line in printed.splitlines() if line.strip()]
    reached = {0}  # how many of the printed lines can be accounted for so far
    for line in filter(str.strip, shown.splitlines()):
        if line.strip() == "...":
            reached = set(range(min(reached, default=len(lines) + 1), len(lines) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(lines) and same_line(line, lines[n])}
    return len(lines) in reached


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


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    monkeypatch.setattr("rfc.engine.workers.joining.START_SECONDS", float("inf"))  # however slow the machine, no Ray
    yield tmp_path
    sys.modules.pop("mine", None)


@pytest.fixture
def follow(folder, run, capsys):
    def shell(program, *arguments):
        if program == "python":
            runpy.run_path(*arguments)
            return capsys.readouterr().out
        assert program == "rfc"
        status, out, err = run(*arguments)
        assert status in (0, 3), err  # an example may show a gate that is not passed
        return out

    def from_top_to_bottom(page, with_commands):
        names, printed = {}, None
        for place, (kind, code) in enumerate(blocks(page)):
            if kind in OUTPUT:
                assert printed is not None, f"no example prints this:\n{code}"
                assert shows(code, printed), f"the page shows\n{code}\nbut the example prints\n{printed}"
            printed = None
            if kind == "python":
                exec(code, names)
                printed = capsys.readouterr().out
            elif kind == "sh" and place in with_commands:
                printed = "".join(shell(*words) for words in commands(code))
            elif kind in ("py", "toml") and (named := re.match(r"# (\w+\.\w+)\n", code)):
                Path(named[1]).write_text(code, encoding="utf-8")

    return from_top_to_bottom


def test_the_researchers_path_runs_from_top_to_bottom(follow):
    follow(RESEARCH, range(len(blocks(RESEARCH))))
    assert "by_rank" in read(Path("shared.html"))
    assert {file.suffix for file in Path("paper").iterdir()} == {".csv", ".tex"}


@each([page for page in PAGES if page not in (RESEARCH, *RUN_ELSEWHERE)])
def test_the_examples_print_what_the_page_shows(page, follow):
    exec(blocks(RESEARCH)[0][1], {})
    pairs = enumerate(pairwise(FENCE.finditer(read(page))))
    follow(page, [place for place, (this, then) in pairs if then[1] in OUTPUT or leads_into_python(this, then)])


@each(PAGES)
def test_no_output_goes_unmarked(page):
    assert not re.search(r"^```\n\n```\n", read(page), re.MULTILINE)


@each(PAGES[1:])
def test_a_page_starts_with_an_example(page):
    opening, fence, _ = read(page).partition("\n```")
    assert fence
    assert "\n## " not in opening
    assert len(opening.split()) <= 80


@each(PAGES)
def test_a_page_keeps_no_diary(page):
    prose = re.sub(r"`(?:([\da-f]{7})|[^`]*)`", r"\1", FENCE.sub("", read(page)))  # of code, only commits count
    assert not DIARY.findall(prose)


@each(PAGES)
def test_nothing_is_installed_by_our_name_from_pypi(page):
    assert not re.search(r"(pip|pipx|tool) install +[\"']?(rfc|robust.fair.clustering)(?![^\n`]*@)", read(page))


def test_every_other_command_has_only_options_that_exist():
    group = typer.main.get_command(app)
    found = [words for example in examples("sh") for words in commands(*example.values) if "rfc" in words[:-1]]
    calls = [words[words.index("rfc") + 1 :] for words in found if words[0] in ("rfc", "ray", "python")]
    assert {name for name, *_ in calls} >= {"attack", "run", "report", "reconstruct", "score"}
    for name, *arguments in calls:
        group.commands[name].make_context(name, arguments)


@pytest.mark.parametrize("code", examples("toml"))
def test_the_job_files_are_valid(code, tmp_path):
    (tmp_path / "job.toml").write_text(code)
    job = read_job(tmp_path / "job.toml")
    assert job.attack or job.audit


@each(PAGES)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", read(target), re.MULTILINE) if heading else []
        assert not heading or heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
