"""Several runs in a row, each in a folder of its own within one."""

import re
from collections.abc import Callable, Iterable

from rfc._util.plugins import numbered
from rfc.results.store import inside
from rfc.spec import RunSpec

Stage = Callable[[str, int, int], None]  # hears a stage's name, its steps that are done, and their total


def within(where: RunSpec, folder: str) -> RunSpec:
    """The same workers, and that folder inside the one of `where`, if it has any."""
    if not where.out:
        return where
    return where.model_copy(update={"out": inside(where.out, folder)})


def folder_names(labels: Iterable[str]) -> list[str]:
    """Distinct ones that any file system takes, whatever users have called things."""
    return [name.replace("#", ".") for name in numbered(re.sub(r"[^\w-]+", "-", label) for label in labels)]
