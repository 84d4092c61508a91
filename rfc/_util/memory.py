"""Refusing work that cannot fit, before it starts."""

from pathlib import Path

import psutil

from rfc._util.errors import InputError

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def total_memory() -> int:
    """The bytes that this machine has, or its container where that is less."""
    limits = [text for path in _CONTAINER_LIMITS if path.exists() and (text := path.read_text().strip()).isdigit()]
    return min([psutil.virtual_memory().total, *map(int, limits)])


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    if n_bytes > (total := total_memory()):
        raise InputError(f"{what} needs about {n_bytes / 1e9:,.1f} GB, but there are {total / 1e9:,.1f} GB; {advice}")
