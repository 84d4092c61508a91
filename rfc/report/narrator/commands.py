"""The command that repeats a run, and those that follow from it."""

import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import pandas as pd

from rfc.datasets import NAMED
from rfc.judging.coalition import checks_a_list
from rfc.judging.runs import JudgedRun
from rfc.report.privacy import redaction
from rfc.spec import AttackSpec, CoalitionSpec, DataSpec, LeakageSpec, RunSpec, TableSpec
from rfc.spec.base import spelling
from rfc.spec.names import TARGETS
from rfc.threats.selection import selections, stated

_BLANKS = ("DATA", "COLUMN", "FILE", "CLUSTERER")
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
        data, options, rest = "DATA", list[tuple[str, str | None]](), iter(arguments[1:])
        for word in rest:
            flag, equals, value = word.partition("=")
            if word == "--":
                data = next(rest, data)
            elif not word.startswith("-"):
                data = word
            elif word.startswith("-k") and word[2:]:
                options.append(("-k", word[2:]))
            else:
                options.append((flag, value if equals else next(rest, "") if _takes_a_value(flag) else None))
        return cls(arguments[0], data, options)

    @classmethod
    def recorded(cls, run: JudgedRun) -> Self | None:
        """None for a job, and for a run from Python."""
        arguments = run.metadata.get("command") or [""]
        return cls.parse(arguments) if arguments[0] in _OF_ONE_TABLE else None

    def values(self, flag: str) -> list[str]:
        return [value for name, value in self.options if name == flag and value is not None]

    def giving(self, **options: Any) -> Self:
        """With these options in place of any of the same name. A list repeats its option, and None drops it."""
        kept = [each for each in self.options if each[0] not in map(spelling, options)]
        return replace(self, options=[*kept, *_options(options)])

    def on_its_table(self, name: str, also: Container[str] = ()) -> Self:
        """Another command, which reads the same data in the same way."""
        kept = set(map(spelling, TableSpec.options()))
        return replace(self, name=name, options=[each for each in self.options if each[0] in kept or each[0] in also])

    @property
    def arguments(self) -> list[str]:
        options = [word for option in self.options for word in option if word is not None]
        return [self.name, *options, "--", self.data] if self.data[:1] == "-" else [self.name, self.data, *options]


def hidden(arguments: Sequence[str]) -> list[str]:
    """For an aggregate-only report."""
    return [redaction.argument(*pair) for pair in pairwise(["", *arguments])]


def typed(arguments: Sequence[str]) -> str:
    return shlex.join(["rfc", *arguments])


def _options(options: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, pd.Series):
                each = ",".join(map(str, each.dropna().unique())) or None
            if each is not None and each is not False:
                yield spelling(name), None if each is True else str(each)


def reading(dataset: str) -> Command:
    """All that is known of how to read a data set, without a recorded command."""
    return Command("attack", dataset, []) if dataset in NAMED else Command("attack", "DATA", [("--group", "COLUMN")])


def how_to_complete(arguments: Sequence[str]) -> str:
    """For a command that was not recorded."""
    if any(word in _BLANKS for word in arguments):
        return "Fill in the words in capitals, and the options that the data was read with."
    return "Add any options that the data was read with."


def settings(params: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Values for --param. Lists are left out: a clusterer derives them, as cfc-published does J."""
    plain = {name: value for name, value in params.items() if redaction.is_setting(value)}
    return [f"{prefix}{name}={redaction.parameter(value, False)}" for name, value in plain.items()]


def rebuilt(run: JudgedRun) -> list[str]:
    """For a run from Python, or from a version that kept no command."""
    trials = pd.DataFrame(run.metadata.get("request") or run.metadata["trials"])
    source = reading(run.metadata["datasets"][0]["name"])
    trials = trials[~checks_a_list(trials)].reset_index(drop=True)
    if not len(trials):
        return source.arguments
    name, options = _audit(trials) if "target" in trials else _attack(trials, run.metadata)
    return replace(source, name=name).giving(**options, seeds=trials.seed.max() + 1).arguments


def _models(trials: pd.DataFrame, column: str) -> dict[str, Any]:
    models = trials.drop_duplicates(column)[[column, "params"]].to_numpy()
    params = [each for model, given in models for each in settings(given, f"{model}.")]
    return {"clusterer": trials[column], "param": params}


def _attack(trials: pd.DataFrame, metadata: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    who = stated(selections(trials).iloc[0])
    options = _models(trials, "clusterer") | {"objective": trials.objective, "replays": trials.replays}
    if "perturbation" in who:
        return "attack", options | {"perturbation": "FILE", "scored": who.get("scored")}
    options |= {
        "threat": who.get("threat"),
        "radius": who.get("radius"),
        "changeable": pd.Series(who.get("changeable", [])),
        "search": trials.search,
        "budget": trials.budget,
        "scored": who.get("scored"),
        "pool": trials.pool,
        "attackers": "FILE" if "rows" in who else None,
        "attacker_group": None if "group" not in who else str(who["group"]),
        "choose_attackers": "chosen" in who,
    }
    if "floor" in trials:
        aim = {key: trials.get(key) for key in ("floor", "precision", "aimed_budget")}
        options["no_choose_attackers"] = not ("aimed_budget" in trials or "chosen" in who)
        return "coalition", options | aim | {"max_fraction": trials.fraction.max()}
    batch = trials.batch_size if trials.batch_size.nunique() == 1 else None
    return "attack", options | {"fraction": trials.fraction, "batch_size": batch, "margin": metadata.get("margin")}


def _audit(trials: pd.DataFrame) -> tuple[str, dict[str, Any]]:
    if trials.metric.isna().all():
        model = {"clusters": "COLUMN"} if trials.target[0] == "clusters" else _models(trials, "target")
        return "reconstruct", model | {"known": trials.known}
    model = {"target": trials.target} if trials.target[0] in TARGETS else {"predictions": "COLUMN"}
    return "reconstruct", model | {key: trials[key] for key in ("metric", "tolerance", "adversary")}
