import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import typer

from rfc.cli import app
from rfc.study import read_job

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def examples(language):
    return [pytest.param(code, id=page.name) for page in PAGES for kind, code in blocks(page) if kind == language]


def commands(code):
    return [words for line in code.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


@pytest.mark.parametrize("code", examples("python"))
def test_the_examples_run(code):
    exec(code, {})


def test_the_tutorial_runs_from_top_to_bottom(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    for kind, code in blocks(ROOT / "docs" / "tutorial.md"):
        if kind != "sh":
            Path(code.split()[1]).write_text(code)
        for program, *arguments in commands(code) if kind == "sh" else []:
            if program == "python":
                runpy.run_path(*arguments)
            else:
                status, _, err = run(*arguments)
                assert status == 0, err
    del sys.modules["mine"]
    assert "by_rank" in Path("shared.html").read_text(encoding="utf-8")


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
    assert read_job(tmp_path / "job.toml").attack


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if heading else []
        assert not heading or heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
