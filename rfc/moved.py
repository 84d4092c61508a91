"""Import paths of released versions whose code has moved. Nothing in rfc uses them."""

import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_VERDICT = "rfc.judging.verdicts:Verdict"
# Each old module, and the modules and enums that hold its names now.
MOVED = {
    "rfc.clustering.choosing": ["rfc.victims.choosing"],
    "rfc.clustering.own": ["rfc.victims.own"],
    "rfc.results": ["rfc.judging.runs"],
    "rfc.results.intervals": ["rfc.judging.intervals"],
    "rfc.results.leakage": ["rfc.judging.leakage", "rfc.judging.runs", _VERDICT],
    "rfc.results.run": ["rfc.judging.runs"],
    "rfc.results.summary": ["rfc.judging.summary"],
    "rfc.results.verdict": ["rfc.judging.attacks", "rfc.judging.verdicts", _VERDICT],
}


def forwarding(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for that module."""

    def find(name: str) -> Any:
        if f"{module}.{name}" in MOVED:
            return resolve_name(f"{module}.{name}:")
        if name in vars(sys.modules[module]).get("__all__", [name]):  # a package is asked for its submodules too
            for home in map(resolve_name, MOVED[module]):
                if name in vars(home):
                    return getattr(home, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class Finder(MetaPathFinder, Loader):
    """Python asks it last, so only for modules that have no file."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = forwarding(module.__name__)


sys.meta_path.append(Finder())
