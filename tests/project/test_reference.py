"""The generated parts of the manual are current, and the names that it promises exist."""

import inspect
import re
from pkgutil import resolve_name

import typer

from docs import reference
from rfc.cli import app


def test_the_reference_is_current():
    stale = [page.name for page, text in reference.pages().items() if page.read_text(encoding="utf-8") != text]
    assert not stale, "run python -m docs.reference"


def test_every_option_stands_under_its_command_or_under_reading_a_table():
    sections = dict(re.findall(r"^## ([^\n]*)\n(.*?)(?=^## |\Z)", "\n".join(reference.commands()), re.M | re.S))
    for name, command in typer.main.get_command(app).commands.items():
        text = sections[f"rfc {name}"]
        if "#reading-a-table" in text:
            text += sections["Reading a table"]
        flags = {flag for each in command.params for flag in each.opts if flag.startswith("-")}
        assert flags - set(re.findall(r"--?[\w-]+", text)) == {"--json"}, name


def test_what_comes_back_has_the_members_that_the_manual_lists():
    page = (reference.FOLDER / "python.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(rfc[\w.]+)` \|.*\| (.*) \|$", page, re.MULTILINE)
    assert len(rows) > 10
    for function, listed in rows:
        kind = inspect.get_annotations(inspect.unwrap(resolve_name(function)), eval_str=True)["return"]
        members = {*dir(kind), *(name for base in kind.__mro__ for name in inspect.get_annotations(base))}
        assert set(re.findall(r"`(\w+)`", listed)) <= members, function
