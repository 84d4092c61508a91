"""Writing files so that none is ever half there or open to other users, and naming them without credentials."""

import os
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rfc._util.errors import InputError

# The command line's arguments, which a run records.
COMMAND: ContextVar[Sequence[str] | None] = ContextVar("command", default=None)
UNFINISHED = ".partial"


def make_folder(path: Path, private: bool = True) -> None:
    """Make it and its missing parents. A private one is its owner's alone. One that exists stays as it is."""
    for folder in reversed([path, *path.parents]):
        if not folder.is_dir():
            folder.mkdir(0o700 if private else 0o777, exist_ok=True)


def create(path: str | Path, private: bool = True) -> BinaryIO:
    """Open a new file. A private one is its owner's alone from the moment that it exists."""
    return open(path, "wb", opener=partial(os.open, mode=0o600 if private else 0o666))


@contextmanager
def whole_or_absent(path: str, move: Callable[[str, str], object], remove: Callable[[str], object]) -> Iterator[str]:
    """A hidden name beside `path` to write to. The file takes its real name only when the block has ended well."""
    folder, slash, name = path.rpartition("/")
    unfinished = f"{folder}{slash}.{name}.{secrets.token_hex(4)}{UNFINISHED}"
    try:
        yield unfinished
        move(unfinished, path)
    except BaseException:
        with suppress(OSError):
            remove(unfinished)
        raise


@contextmanager
def writing(path: Path, private: bool) -> Iterator[BinaryIO]:
    """A file on a disk that is whole or absent. Whatever describes individuals must be `private`."""
    make_folder(path.parent, private)
    with whole_or_absent(path.as_posix(), os.replace, os.unlink) as unfinished, create(unfinished, private) as file:
        yield file


def write_whole(path: Path, content: bytes, private: bool = False) -> Path:
    try:
        with writing(path, private) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path


def without_secrets(text: str) -> str:
    """Text that may hold a file-system address, less the user, password and signatures in it."""
    if "://" not in text:
        return text
    return re.sub(
        r"(?i)(?<=[?&])(\w*(?:sig|token|secret|key|password)\w*)=[^&]*",
        r"\1=...",
        re.sub(r"://[^?]*:[^?]*@", "://", text),
    )
