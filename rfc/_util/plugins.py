"""Users' own clusterers, searches and objectives: finding them, naming them, and sending them to workers."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, Self

import cloudpickle
import numpy as np

from rfc._util.errors import InputError


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and ":" in value


def resolve(reference: str) -> Any:
    """The object that `package.module:name` names. The working folder is searched last."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return resolve_name(reference)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from None


def name_of(target: Any) -> str:
    while isinstance(target, partial):
        target = target.func
    return getattr(target, "__name__", type(target).__name__)


def numbered(names: Iterable[str]) -> list[str]:
    """The second of the same name is `name#2`."""
    seen, distinct = Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return distinct


def as_json(params: Mapping[str, Any]) -> str:
    """The same in every process: an object that JSON does not know is described without its address."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))

    return json.dumps(params, sort_keys=True, skipkeys=True, default=plain)


class LazyPickle:
    """Holds a user's object. A worker unpacks it on first use, so a failed import fails only the jobs that need it."""

    _packed: bytes
    _path: list[str]

    def __init__(self, content: Any) -> None:
        self.__dict__["content"] = content

    @cached_property
    def content(self) -> Any:
        sys.path.extend(folder for folder in self._path if folder not in sys.path)
        return cloudpickle.loads(self._packed)

    def __getstate__(self) -> dict[str, Any]:
        try:
            return {"_packed": cloudpickle.dumps(self.content), "_path": sys.path}
        except Exception as error:
            raise InputError(
                f"{name_of(self.content)} cannot be sent to Ray's workers ({error}); 0 workers run it in this process"
            ) from None

    @cached_property
    def travels(self) -> bool:
        try:
            return bool(self.__getstate__())
        except InputError:
            return False

    def __deepcopy__(self, memo: Any) -> Self:
        return self
