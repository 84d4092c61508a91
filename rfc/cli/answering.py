"""What every command has: an exit status, and with --json one object in place of its text."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from enum import IntEnum
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from rfc._util.errors import InputError
from rfc.cli.flags import flag

if TYPE_CHECKING:
    from rfc._util.result import Result


class Status(IntEnum):
    DONE = 0
    TRIALS_FAILED = 1
    BAD_INPUT = 2
    NOT_PASSED = 3


class Reply(NamedTuple):
    """`result` is what --json prints. `rfc.cli.results` lists each command's."""

    result: "Result"
    status: Status = Status.DONE


def answering(command: Callable[..., Reply]) -> Callable[..., None]:
    @wraps(command)
    def call(*, as_json: bool, **given: object) -> None:
        try:
            with _text_on_stderr() if as_json else nullcontext():
                answer = command(**given)
                fields = answer.result.to_dict() if as_json else {}
        except InputError as error:
            if as_json:
                _print(command.__name__, Status.BAD_INPUT, {"error": str(error)})
            raise
        if as_json:
            _print(command.__name__, answer.status, fields)
        raise typer.Exit(int(answer.status))

    hint = Annotated[bool, flag("", "Print one JSON object, and nothing else, on standard output.", "--json")]
    added = Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=hint)
    whole = signature(command)
    call.__signature__ = whole.replace(parameters=[*whole.parameters.values(), added])  # type: ignore[attr-defined]
    call.__annotations__ = command.__annotations__ | {"as_json": hint}
    return call


def _print(command: str, status: Status, fields: Mapping[str, object]) -> None:
    print(json.dumps({"command": command, "exit_status": int(status), **fields}, allow_nan=False))


@contextmanager
def _text_on_stderr() -> Iterator[None]:
    """Also what users' code, native libraries and child processes print."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)
