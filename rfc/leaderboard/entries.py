"""The methods that are entered, each with its few settings."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc.auditing.request import choose
from rfc.datasets import Dataset
from rfc.leaderboard.definition import Setting
from rfc.spec.audit import parse_param
from rfc.spec.run import TIME_LIMIT
from rfc.spec.values import listed
from rfc.victims import Victim
from rfc.victims.choosing import split_name

MOST_SETTINGS = 3  # each further one could only raise a score


class Entrant(NamedTuple):
    """A method with one of its settings, for one data set."""

    method: str
    setting: str
    victim: Victim


@dataclass(frozen=True)
class Method:
    name: str
    clusterer: object
    settings: Sequence[Setting]
    fixed: Setting

    def entries(self, data: Dataset, k: int) -> list[Entrant]:
        """A bad parameter is refused here."""
        found = []
        for setting in self.settings:
            victim = choose(data, self.clusterer, k, {**self.fixed, **setting})
            assert victim
            victim.model.check(data.X)
            found.append(
                Entrant(self.name, _text(setting), replace(victim, name=self.name).limited(TIME_LIMIT.default))
            )
        return found


def _text(setting: Setting) -> str:
    return " ".join(f"{name}={value}" for name, value in setting.items()) or "default"


def entered(clusterer: object, param: object, settings: object, taken: set[str]) -> list[Method]:
    """From what a user gives. A name that is `taken` gets a suffix."""
    named, given = _named(clusterer), [settings] if isinstance(settings, Mapping) else listed(settings)
    if (param or given) and len(named) != 1:
        raise InputError("parameters and settings are for one method at a time")
    chosen = [_setting(shlex.split(each) if isinstance(each, str) else each) for each in given] or [{}]
    if len(chosen) > MOST_SETTINGS or len(set(map(_text, chosen))) < len(chosen):
        raise InputError(f"a method may give up to {MOST_SETTINGS} settings, which must differ")
    fixed = _setting(param)
    return [Method(f"{name} (yours)" if name in taken else name, each, chosen, fixed) for name, each in named.items()]


def _setting(given: object) -> Setting:
    if isinstance(given, Mapping):
        return given
    return {name: value for _, name, value in map(parse_param, listed(given))}


def _named(given: object) -> dict[str, object]:
    if isinstance(given, Mapping):
        return {str(name): each for name, each in given.items()}
    methods = listed(given) if isinstance(given, list | tuple | None) else [given]
    pairs = [
        split_name(each) if isinstance(each, str) else (getattr(each, "name", plugins.name_of(each)), each)
        for each in methods
    ]
    return dict(zip(plugins.numbered(str(name) for name, _ in pairs), (each for _, each in pairs), strict=True))
