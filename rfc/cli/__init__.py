"""The command line: it parses arguments, calls the library and prints.

Commands import the library only when they run, so that `rfc --help` is instant.
"""

import gc
import io
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

import rfc
from rfc._util.errors import InputError
from rfc._util.files import COMMAND, without_secrets
from rfc.cli.answering import answering
from rfc.cli.attack import attack, coalition
from rfc.cli.audit import audit
from rfc.cli.cluster import cluster
from rfc.cli.datasets import datasets
from rfc.cli.deploy import assign, monitor, scorecard
from rfc.cli.leaderboard import leaderboard
from rfc.cli.reconstruct import reconstruct
from rfc.cli.remedies import price, repair
from rfc.cli.report import report
from rfc.cli.run import run
from rfc.cli.score import score
from rfc.cli.stopping import promptly

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    audit,
    attack,
    coalition,
    cluster,
    assign,
    scorecard,
    monitor,
    repair,
    price,
    score,
    reconstruct,
    run,
    leaderboard,
    report,
    datasets,
):
    app.command()(answering(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rfc {rfc.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Stress-test fair clustering against people who misreport their group, and audit what fair models leak."""


def main(arguments: list[str] | None = None) -> None:
    """Exit status: 0 done, 1 some trials failed, 2 bad input or a full disk, 3 a gate was not passed, 130 Ctrl-C."""
    if arguments is None:  # the process is ours, and its imports make millions of objects that all stay
        gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console such as cp1252 lacks the letters of many names
            stream.reconfigure(errors="backslashreplace")
    token = COMMAND.set([without_secrets(each) for each in (sys.argv[1:] if arguments is None else arguments)])
    try:
        with promptly() if arguments is None else nullcontext():
            app(arguments, prog_name="rfc")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        COMMAND.reset(token)
