"""Writing files so that none is ever half there, and naming them without credentials."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from rfc.errors import InputError

# The command line's arguments, which a run records.
COMMAND: ContextVar[Sequence[str] | None] = ContextVar("command", default=None)


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """A path for a file or folder, which takes its real name only when complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        if unfinished.is_file():
            unfinished.unlink()


def write_whole(path: Path, content: bytes) -> Path:
    try:
        with whole_or_absent(path) as unfinished:
            unfinished.write_bytes(content)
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
