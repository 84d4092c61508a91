"""A hash of users' code, so that results from before and after an edit are never mixed."""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_STANDARD = Path(sysconfig.get_paths()["stdlib"])
_INSTALLED = {"site-packages", "dist-packages"}


def fingerprint(*targets: Any) -> str | None:
    """None where all of it is rfc's own, or Python's.

    Code from a module counts with that file, and with every module that it imports and that is not installed.
    Code from a script or a notebook counts with what it uses, so that the lines around it may change.
    """
    pieces = list(_Walk().pieces(targets))
    return hashlib.sha256(b"\0".join(pieces)).hexdigest()[:16] if pieces else None


def _source(module: ModuleType | None) -> Path | None:
    name = getattr(module, "__file__", None)
    return Path(name) if name and module and module.__name__ != "__main__" and Path(name).is_file() else None


def _installed(path: Path) -> bool:
    return bool(_INSTALLED.intersection(path.parts))


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}  # holds them, so that no id is used twice

    def pieces(self, target: Any) -> Iterator[bytes]:
        if id(target) in self._seen:
            return
        self._seen[id(target)] = target
        if isinstance(target, ModuleType):
            yield from self._module(target)
        elif isinstance(target, FunctionType | type):
            yield from self._definition(target)
        elif isinstance(target, partial):
            yield from self.pieces([target.func, target.args, target.keywords])
        elif isinstance(target, Mapping | list | tuple):
            for each in target.values() if isinstance(target, Mapping) else target:
                yield from self.pieces(each)
        elif inspect.ismethod(target) or isinstance(target, staticmethod | classmethod):
            yield from self.pieces([target.__func__, getattr(target, "__self__", None)])
        elif isinstance(target, property):
            yield from self.pieces(target.fget)
        elif _is_code_holder(target):
            yield from self.pieces([type(target), getattr(target, "__dict__", None)])

    def _module(self, module: ModuleType) -> Iterator[bytes]:
        path = _source(module)
        if (
            not path
            or module.__name__.partition(".")[0] == "rfc"
            or (_STANDARD in path.parents and not _installed(path))
        ):
            return
        yield path.read_bytes()
        for value in [] if _installed(path) else list(vars(module).values()):
            home = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
            if (other := _source(home)) and not _installed(other):
                yield from self.pieces(home)

    def _definition(self, target: Any) -> Iterator[bytes]:
        module = sys.modules.get(target.__module__)
        if _source(module) or target.__module__ in sys.builtin_module_names:
            yield from self.pieces([module, _enclosed(target)])
            return
        if isinstance(target, type):
            used = [*target.__bases__, *(v for name, v in vars(target).items() if callable(v) or name[0] != "_")]
        else:
            code = list(_nested(target.__code__))
            for each in code:
                yield each.co_code + repr((each.co_names, list(map(_constant, each.co_consts)))).encode()
            steps = [step for each in code for step in dis.get_instructions(each)]
            counters = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
            named = {step.argval: target.__globals__.get(step.argval) for step in steps if step.opname == "LOAD_GLOBAL"}
            used = [value for name, value in (named | _enclosed(target)).items() if name not in counters]
            used += [target.__defaults__, *(target.__kwdefaults__ or {}).values()]
        for value in used:
            yield _constant(value).encode()
            yield from self.pieces(value)


def _enclosed(target: Any) -> dict[str, Any]:
    found = {}
    for at, cell in enumerate(target.__closure__ or ()) if isinstance(target, FunctionType) else ():
        with suppress(ValueError):  # it has no value yet
            found[target.__code__.co_freevars[at]] = cell.cell_contents
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _nested(each)


def _constant(value: Any) -> str:
    """Text for a value that cannot change, the same in every process."""
    if isinstance(value, tuple | frozenset):
        return str((sorted if isinstance(value, frozenset) else list)(map(_constant, value)))
    return repr(value) if isinstance(value, str | bytes | int | float | complex) else ""


def _is_code_holder(target: Any) -> bool:
    """An estimator or another object that is called, as opposed to data."""
    return callable(target) or any(hasattr(type(target), name) for name in ("fit", "fit_predict", "get_params", "ask"))
