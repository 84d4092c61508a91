"""What run.json holds: a run's data, its planned trials, and how it was carried out."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, SerializeAsAny, field_validator, model_validator

from rfc._util.limits import load_json
from rfc._util.plain import as_plain
from rfc._util.result import Name, Result
from rfc.datasets.population import Population
from rfc.results.coalition import CoalitionRecord, Count, Share
from rfc.results.schemas import FORMAT_VERSION
from rfc.results.states import RunKind

_Names = Annotated[list[Name], Field(min_length=1)]


class _Part(Result):
    model_config = ConfigDict(extra="ignore")  # a later release may add keys


class DataInfo(_Part):
    """One data set of a run."""

    name: str
    hash: str
    shape: tuple[Count, Count]
    groups: _Names
    group_sizes: list[Count]
    attributes: list[_Names] = Field(default_factory=list)
    "The groups of each attribute, if they are separate, merged or partly missing."
    group_column: str | None = None
    "The columns that the groups came from."
    features: list[str] = Field(default_factory=list)
    favourable: str | None = None
    "The outcomes of a classifier that were taken as favourable."
    notice: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, people: Population, digest: str, favourable: str | None = None) -> Self:
        groups = people.groups
        return cls(
            name=people.name,
            hash=digest,
            shape=people.X.shape,
            groups=groups.names.tolist(),
            group_sizes=groups.counts.tolist(),
            **({} if groups.plain else {"attributes": [each.labels for each in groups.each]}),
            group_column=people.group_column,
            features=list(people.feature_names),
            favourable=favourable,
            notice=list(people.notice),
        )

    @model_validator(mode="after")
    def _a_size_for_each_group(self) -> Self:
        if len(self.groups) != len(self.group_sizes):
            raise ValueError("groups and group_sizes differ in length")
        return self


class TrialPlan(_Part):
    """The settings that every kind of trial has."""

    trial: str
    "A hash of all the others."
    dataset: str
    seed: int
    params: dict[str, JsonValue]
    data_hash: str
    code: str | None = None
    "A hash of the users' code that it runs."


class AttackPlan(TrialPlan):
    """The settings of one trial of an attack."""

    clusterer: str
    search: str
    objective: str
    fraction: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    budget: Count
    pool: Share | None
    replays: Count
    batch_size: Count | None
    selection: str | None = None
    "Who may lie, as JSON."
    only_objective: bool = False
    "Whether its replays have no other scores."

    @field_validator("selection")
    @classmethod
    def _holds_an_object(cls, selection: str | None) -> str | None:
        if selection is not None and not isinstance(load_json(selection, "it"), dict):
            raise ValueError("it holds no object")
        return selection


class RequestPlan(AttackPlan):
    """A trial that a run starts from, which then chooses further ones as it goes."""

    floor: float
    precision: float | None = None
    "Only a search for the smallest coalition that draws attackers at random has one."
    aimed_budget: Count | None = None


class LeakagePlan(TrialPlan):
    """The settings of one trial of leakage."""

    target: str
    metric: str | None
    tolerance: float | None
    adversary: str | None
    known: Share | None


def _of_its_kind(plan: object) -> object:
    if isinstance(plan, TrialPlan):
        return plan
    kind = LeakagePlan if isinstance(plan, dict) and "target" in plan else AttackPlan
    return kind.model_validate(plan)


class JobInfo(_Part):
    """The job file that a run came from."""

    name: str
    description: str | None
    quick: bool
    text: str


class NodeUsage(_Part):
    """What one node did."""

    jobs: Count = 0
    refits: Count = 0
    cpu_seconds: float = 0


class Usage(_Part):
    """One of the times that a run was started."""

    seconds: float
    driver_cpu_seconds: float
    nodes: dict[str, NodeUsage]


class Device(_Part):
    """What a clusterer was trained on."""

    device: str
    torch: str


class RunInfo(_Part):
    """All that a run records besides its tables."""

    format_version: int = FORMAT_VERSION
    kind: RunKind
    datasets: Annotated[list[DataInfo], Field(min_length=1)]
    trials: list[Annotated[SerializeAsAny[TrialPlan], BeforeValidator(_of_its_kind)]]
    "Every planned one, as an `AttackPlan` or a `LeakagePlan`."
    request: list[RequestPlan] = Field(default_factory=list)
    "Empty, unless the run chooses its trials as it goes."
    margin: Share | None = None
    "The harm that counts."
    versions: dict[str, str]
    command: list[str] = Field(default_factory=list)
    job: JobInfo | None = None
    usage: list[Usage] = Field(default_factory=list)
    devices: dict[str, Device] = Field(default_factory=dict)
    "By the clusterer's name."
    coalition: CoalitionRecord | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = {each.name for each in self.datasets}
        kinds = {RunKind.ATTACK: AttackPlan, RunKind.RECONSTRUCTION: LeakagePlan, RunKind.MIXED: TrialPlan}
        for at, plan in enumerate(self.trials):
            if plan.dataset not in names:
                raise ValueError(f"trials.{at}.dataset is none of its data sets")
            if not isinstance(plan, kinds[self.kind]):
                raise ValueError(f"trials.{at} is not of the run's kind")
        return self

    @property
    def is_seeking(self) -> bool:
        """Whether it is a search for the smallest coalition that has not ended."""
        return self.coalition is None and any(each.precision or each.aimed_budget for each in self.request)

    def planned(self) -> pd.DataFrame:
        """A row for each of `trials`."""
        return _as_table(self.trials)

    def requested(self) -> pd.DataFrame:
        """A row for each trial of the `request`."""
        return _as_table(self.request)

    def as_written(self) -> dict[str, Any]:
        """The content of run.json, which leaves out what a run does not have."""
        content = self.model_dump(exclude_unset=True)
        if self.coalition:
            content["coalition"] = as_plain(content["coalition"])
        absent: tuple[object, ...] = (None, [], {})
        kept = {key: value for key, value in content.items() if value not in absent}
        first = {"format_version": self.format_version, "kind": self.kind, "data": kept["datasets"][0]}
        return first | kept | {"trials": content["trials"]}

    def as_json(self) -> bytes:
        """A line for each trial. Indenting thousands of them would take seconds, and many times the file's size."""
        content = self.as_written()
        trials = ",\n    ".join(map(json.dumps, content.pop("trials")))
        head = json.dumps(content, indent=2).removesuffix("\n}")
        return f'{head},\n  "trials": [\n    {trials}\n  ]\n}}\n'.encode()


def _as_table(plans: Sequence[TrialPlan]) -> pd.DataFrame:
    return pd.DataFrame([dict(plan) for plan in plans])
