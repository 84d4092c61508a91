"""A hash of the source of users' code, so that results from before and after an edit are never mixed.

No hash can see all that code reads. So before a run goes on, it also repeats a little of what it has saved.
"""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType

_STANDARD = Path(sysconfig.get_paths()["stdlib"])


def fingerprint(*targets: object) -> str | None:
    """None where all of it is rfc's own, or Python's.

    Code from a module counts with that file, and with every module that it imports and that is not installed.
    Code from a script or a notebook counts with what it uses, so that the lines around it may change.
    """
    texts: list[bytes] = []
    seen: dict[int, object] = {}
    waiting = list(targets)
    while waiting:
        target = waiting.pop()
        if id(target) not in seen:
            seen[id(target)] = target  # held, so that no id is used twice
            texts += _texts(target)
            waiting += _parts(target)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16] if texts else None


def _texts(target: object) -> Iterator[bytes]:
    """What it adds to the hash by itself."""
    if isinstance(target, ModuleType):
        path = _users_file(target)
        if path:
            yield path.read_bytes()
    elif isinstance(target, FunctionType | type) and _is_in_a_script(target):
        yield target.__qualname__.encode()
        if isinstance(target, FunctionType):
            with suppress(OSError):  # there is none for what was typed at a prompt
                yield inspect.getsource(target).encode()
        yield repr([each for each in _used(target) if _is_constant(each)]).encode()


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, str | bytes | int | float)


def _parts(target: object) -> list[object]:
    """What it is made of that may be code."""
    if isinstance(target, ModuleType):
        return _own_imports(target)
    if isinstance(target, FunctionType | type):
        return _used(target) if _is_in_a_script(target) else [inspect.getmodule(target), *_enclosed(target)]
    if isinstance(target, Mapping):
        return list(target.values())
    if isinstance(target, list | tuple):
        return list(target)
    if isinstance(target, partial):
        return [target.func, target.args, target.keywords]
    if inspect.ismethod(target) or isinstance(target, staticmethod | classmethod):
        return [target.__func__, getattr(target, "__self__", None)]
    if isinstance(target, property):
        return [target.fget]
    is_estimator = any(hasattr(type(target), name) for name in ("fit", "fit_predict", "get_params", "ask"))
    if is_estimator or callable(target):
        return [type(target), getattr(target, "__dict__", None)]
    return []


def _used(target: FunctionType | type) -> list[object]:
    """A class's members, or the values that a function names."""
    if isinstance(target, type):
        members = [value for name, value in vars(target).items() if callable(value) or not name.startswith("_")]
        return [*target.__bases__, *members]
    used = [*_enclosed(target), *(target.__defaults__ or ()), *(target.__kwdefaults__ or {}).values()]
    blocks = [target.__code__]
    for block in blocks:  # a comprehension or an inner function has names of its own
        blocks += filter(inspect.iscode, block.co_consts)
        used += [target.__globals__[name] for name in block.co_names if name in target.__globals__]
    return used


def _enclosed(target: FunctionType | type) -> list[object]:
    values = []
    for cell in getattr(target, "__closure__", None) or ():
        with suppress(ValueError):  # it has no value yet
            values.append(cell.cell_contents)
    return values


def _own_imports(module: ModuleType) -> list[object]:
    if not _is_editable(module):
        return []
    homes = [
        value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
        for value in list(vars(module).values())
    ]
    return [home for home in homes if _is_editable(home)]


def _is_in_a_script(target: FunctionType | type) -> bool:
    return target.__module__ not in sys.builtin_module_names and _file(sys.modules.get(target.__module__)) is None


def _file(module: ModuleType | None) -> Path | None:
    name = getattr(module, "__file__", None)
    if module is None or module.__name__ == "__main__" or not name or not Path(name).is_file():
        return None
    return Path(name)


def _users_file(module: ModuleType | None) -> Path | None:
    """None for a module of rfc's or Python's."""
    path = _file(module)
    if module is None or path is None or module.__name__.partition(".")[0] == "rfc":
        return None
    return path if _is_installed(path) or _STANDARD not in path.parents else None


def _is_editable(module: ModuleType | None) -> bool:
    path = _users_file(module)
    return path is not None and not _is_installed(path)


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
