"""A flag for each option of a spec."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

from rfc._util.errors import InputError
from rfc.spec.base import Many, Option, spec_arguments, spelling, spread

T = TypeVar("T")


def flag(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar or None, help=text)


def split(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in text.split(",")))


def with_flags(command: Callable[..., T]) -> Callable[..., T]:
    """The command gets its specs, made from the flags that were typed, so that `Spec.stated` lists just those."""
    specs = spec_arguments(command)

    @wraps(command)
    def call(*, context: typer.Context, **given: Any) -> T:
        for argument, kind in specs.items():
            flags = {name: each for name, each in kind.options().items() if _is_typed(name, context)}
            values = {name: _value(name, each, given[name]) for name, each in flags.items()}
            given = {name: value for name, value in given.items() if name not in kind.model_fields}
            given[argument] = kind.from_written(values)
        return command(**given)

    signature = spread(command, _parameter)
    context = Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)
    signature = signature.replace(parameters=[*signature.parameters.values(), context])
    call.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _is_typed(name: str, context: typer.Context) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _first_kind(option: Option) -> Any:
    return get_args(option.kind)[0] if isinstance(option.kind, UnionType) else option.kind


def _parameter(name: str, option: Option) -> Parameter | None:
    if option.metavar is None:
        return None
    kind = _first_kind(option)
    default, repeats = option.default, option.many is Many.REPEATS or get_origin(kind) is dict
    if option.many is Many.COMMAS:
        kind, default = str, None if default is None else str(default)
    negation = f"/--no-{spelling(name)[2:]}" if kind is bool and default is None else ""
    text = f"{option.help} Repeatable." if repeats else option.help
    about = flag(option.metavar, text, spelling(name) + negation)
    hint: Any = Annotated[(list[str] if repeats else kind) | None, about]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=hint)


def _value(name: str, option: Option, given: Any) -> object:
    if option.kind is Path:
        return _read_rows(given) if name == "perturbation" else _read_rows(given)["row"]
    if get_origin(option.kind) is dict:
        malformed = [text for text in given if "=" not in text]
        if malformed:
            raise InputError(f"{spelling(name)} takes {option.metavar}, such as age=25,65, not {malformed[0]!r}")
        return dict(text.rsplit("=", 1) for text in given)
    try:
        return list(map(_first_kind(option), split(given))) if option.many is Many.COMMAS else given
    except ValueError:
        raise InputError(f"{spelling(name)} takes numbers such as 0.05,0.15, not {given!r}") from None


def _read_rows(path: Path) -> Any:
    from rfc.datasets.reading import read_rows

    return read_rows(path)
