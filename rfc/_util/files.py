"""Writing files so that none is ever half there or open to other users, and naming them without credentials."""

import os
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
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


@contextmanager
def create(path: str, private: bool = True) -> Iterator[BinaryIO]:
    """A new file, which is on the disk when the block ends. A private one is its owner's alone from the start."""
    with open(path, "wb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def whole_or_absent(
    path: str,
    open_new: Callable[[str], AbstractContextManager[BinaryIO]],
    move: Callable[[str, str], object],
    remove: Callable[[str], object],
) -> Iterator[BinaryIO]:
    """Every file is written through this: under a hidden name, until the block has ended well."""
    folder, slash, name = path.rpartition("/")
    unfinished = f"{folder}{slash}.{name}.{secrets.token_hex(4)}{UNFINISHED}"
    try:
        with open_new(unfinished) as file:
            yield file
        move(unfinished, path)
    except BaseException:
        with suppress(OSError):
            remove(unfinished)
        raise


def writing(path: Path, private: bool) -> AbstractContextManager[BinaryIO]:
    """A file on a disk that is whole or absent. Whatever describes individuals must be `private`."""
    make_folder(path.parent, private)
    return whole_or_absent(path.as_posix(), partial(create, private=private), os.replace, os.unlink)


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
    without_user = re.sub(r"://[^?]*:[^?]*@", "://", text)
    return re.sub(r"(?i)(?<=[?&])(\w*(?:sig|token|secret|key|password)\w*)=[^&]*", r"\1=...", without_user)
