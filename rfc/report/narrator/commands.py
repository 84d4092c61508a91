"""The command that made a run, and those that follow from it."""

import shlex
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from rfc.judging.runs import JudgedRun
from rfc.report.privacy import redaction
from rfc.spec import AttackSpec, CoalitionSpec, DataSpec, LeakageSpec, RunSpec, TableSpec
from rfc.spec.base import spelling

_OF_ONE_TABLE = ("attack", "coalition", "reconstruct")


def _takes_a_value(flag: str) -> bool:
    specs = (AttackSpec, CoalitionSpec, LeakageSpec, DataSpec, RunSpec)
    valued = (spelling(name) for spec in specs for name, each in spec.options().items() if each.metavar)
    return flag in ("--clusterer", "--param", "--target", "-k", *valued)


@dataclass(frozen=True)
class Command:
    """One of rfc's commands on one table. An option that is a switch has no value."""

    name: str
    data: str
    options: Sequence[tuple[str, str | None]]

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        data, options, rest = "", list[tuple[str, str | None]](), iter(arguments[1:])
        for word in rest:
            flag, equals, value = word.partition("=")
            if word == "--":
                data = next(rest, data)
            elif not word.startswith("-"):
                data = word
            elif word.startswith("-k") and word[2:]:
                options.append(("-k", word[2:]))
            elif equals:
                options.append((flag, value))
            else:
                options.append((flag, next(rest, "") if _takes_a_value(flag) else None))
        return cls(arguments[0], data, options)

    @classmethod
    def recorded(cls, run: JudgedRun) -> Self | None:
        """None for a job, and for a run from Python."""
        arguments = run.about.command
        return cls.parse(arguments) if arguments and arguments[0] in _OF_ONE_TABLE else None

    def values(self, flag: str) -> list[str]:
        return [value for name, value in self.options if name == flag and value is not None]

    def giving(self, **options: object) -> Self:
        """With these options in place of any of the same name. A list repeats its option, and None drops it."""
        given = [each for each in self.options if each[0] not in map(spelling, options)]
        for name, value in options.items():
            values = value if isinstance(value, list) else [value]
            given += [(spelling(name), str(each)) for each in values if each is not None]
        return replace(self, options=given)

    def on_its_table(self, name: str, also: Container[str] = ()) -> Self:
        """Another command, which reads the same data in the same way."""
        kept = set(map(spelling, TableSpec.options()))
        return replace(self, name=name, options=[each for each in self.options if each[0] in kept or each[0] in also])

    @property
    def arguments(self) -> list[str]:
        options = [word for option in self.options for word in option if word is not None]
        return [self.name, *options, "--", self.data] if self.data[:1] == "-" else [self.name, self.data, *options]


def typed(arguments: Sequence[str], aggregate_only: bool) -> str:
    """As a shell takes it. Empty if a page that is to be shared may not show all of it."""
    if not arguments:
        return ""
    if aggregate_only and any(redaction.argument(before, word) != word for before, word in pairwise(arguments)):
        return ""
    return shlex.join(["rfc", *arguments])
