"""rfc report"""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import rfc
from rfc._util.errors import InputError
from rfc.cli import options
from rfc.cli.answering import Reply
from rfc.cli.flags import flag, split
from rfc.spec.names import FORMATS

ShowPeople = Annotated[bool, flag("", "Name the liars, with their groups.", "--show-people")]


def report(
    runs: Annotated[
        list[str], typer.Argument(metavar="DIR...", help="An audit's or a run's folder, or runs to compare.")
    ],
    out: Annotated[
        Path | None, flag("FILE", "The page. Default: report.html in DIR, or comparison.html in the first DIR.")
    ] = None,
    aggregate_only: options.AggregateOnly = False,
    show_people: ShowPeople = False,
    only: Annotated[
        list[str] | None, flag("SETTING=VALUE", "Show only these trials, such as dataset=digits. Repeatable.")
    ] = None,
    export: Annotated[Path | None, flag("FOLDER", "Also write each table and figure as a file.")] = None,
    format: Annotated[str | None, flag("A,B", f"For --export: any of {', '.join(FORMATS)}. Default: all.")] = None,
) -> Reply:
    """Write a run's report as one HTML page that works offline, or compare several runs."""
    from rfc.auditing.result import is_audit
    from rfc.report import build
    from rfc.report.results import Written

    if any(map(is_audit, runs)):
        if len(runs) > 1 or only or export or format:
            raise InputError("an audit has one page. To compare, filter or export, name the run folders inside it")
        page = rfc.load_audit(runs[0]).save(out, aggregate_only, show_people)
        print(f"The report is in {page}")
        return Reply(Written(report=page, files=[]))
    if format is not None and export is None:
        raise InputError("--format says what --export writes, so it needs --export FOLDER")
    chosen: dict[str, list[str]] = {}
    for text in only or []:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--only takes a setting and its value, such as dataset=digits, not {text!r}")
        chosen.setdefault(key.strip(), []).append(value)
    document = build(*runs, aggregate_only=aggregate_only, show_people=show_people, only=chosen)
    files = []
    if export is not None:
        with warnings.catch_warnings(record=True) as caught:
            files = document.export(export, FORMATS if format is None else split(format))
        for message in dict.fromkeys(str(each.message) for each in caught):
            print(f"warning: {message}", file=sys.stderr)
        print(f"{len(files)} tables and figures are in {export}")
    page = document.save(out)
    print(f"The report is in {page}")
    return Reply(Written(report=page, files=[str(file) for file in files]))
