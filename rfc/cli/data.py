"""DATA and the options that say how to read it, which every command with data shares."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import rfc
from rfc.cli.options import option
from rfc.errors import InputError

if TYPE_CHECKING:
    from rfc.datasets import Dataset

Loader = Callable[..., "Dataset"]


def _load(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A CSV, TSV, Parquet, xlsx or .npz file, or a name from rfc datasets.")
    ],
    group: Annotated[list[str] | None, option("COL", "The protected column. Several make intersections.")] = None,
    cut: Annotated[list[str] | None, option("COL=P,Q", "A numeric group column, cut at these points.")] = None,
    label: Annotated[str | None, option("COL", "The true classes.")] = None,
    id: Annotated[str | None, typer.Option("--id", metavar="COL", help="An identifier for per-row output.")] = None,
    features: Annotated[list[str] | None, option("COLS", "The only columns to use as features.")] = None,
    drop: Annotated[list[str] | None, option("COLS", "Columns to leave out.")] = None,
    categorical: Annotated[list[str] | None, option("COLS", "Columns whose numbers are codes.")] = None,
    scale: Annotated[str | None, option("HOW", "standard (the default for tables), minmax or none.")] = None,
    drop_missing: Annotated[
        bool, typer.Option("--drop-missing", help="Drop rows that lack a group, label or cluster.")
    ] = False,
    missing: Annotated[list[str] | None, option("TEXT", "What means a gap, in place of NA, ? etc. Repeatable.")] = None,
    decimal: Annotated[str | None, option("MARK", "The decimal mark, where 1.234 could be either.")] = None,
    header: Annotated[str | None, option("LINE", "The header's line, from 1, or none.")] = None,
    delimiter: Annotated[str | None, option("CHAR", "What separates the columns: a character, or tab.")] = None,
    encoding: Annotated[str | None, option("NAME", "The text encoding, such as cp1251.")] = None,
    sheet: Annotated[str | None, option("NAME", "The spreadsheet's sheet.")] = None,
    **more: Any,
) -> "Dataset":
    if malformed := [text for text in cut or [] if "=" not in text]:
        raise InputError(f"--cut takes a column and points, such as age=25,65, not {malformed[0]!r}")
    return rfc.datasets.load(
        data, group=group, cut=dict(text.rsplit("=", 1) for text in cut or []), label=label, id=id, features=features,
        drop=drop, categorical=categorical, scale=scale, drop_missing=drop_missing, missing=missing or None,
        decimal=decimal, header=header, delimiter=delimiter, encoding=encoding, sheet=sheet, **more,
    )  # fmt: skip


def with_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command DATA and its options. Its first argument becomes a function that loads the data."""
    data, *reading, _ = inspect.signature(_load).parameters.values()
    _, *own = inspect.signature(command).parameters.values()

    def wrapped(**arguments: Any) -> None:
        command(partial(_load, **{each.name: arguments.pop(each.name) for each in (data, *reading)}), **arguments)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (data, *own, *reading)]
    wrapped.__name__, wrapped.__doc__ = command.__name__, command.__doc__
    wrapped.__annotations__ = {each.name: each.annotation for each in parameters}
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return wrapped
