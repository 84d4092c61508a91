"""Refusing work that cannot fit, before it starts."""

from pathlib import Path

import psutil

from rfc._util.errors import InputError

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def total_memory() -> int:
    """The bytes that this machine has, or its container where that is less."""
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(text) for text in limits if text.isdigit())])


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    total = total_memory()
    if n_bytes > total:
        raise InputError(f"{what} needs about {n_bytes / 1e9:,.1f} GB, but there are {total / 1e9:,.1f} GB; {advice}")
