"""What run.json must hold, so that an edited one is refused when it is read. It may hold further keys."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError, model_validator

from rfc._util.errors import InputError
from rfc.results.states import RunKind

Count = Annotated[int, Field(ge=0, lt=2**63)]
ABSENT: Any = None  # the default of a key that may be absent, but not null
Share = Annotated[float, Field(ge=0, le=1)]
Name = str | int | float | bool
Part = TypeVar("Part", bound=BaseModel)


class _Part(BaseModel):
    """A default only marks a key that may be absent. Nothing reads it."""

    model_config = ConfigDict(strict=True)


class _Data(_Part):
    name: str
    hash: str
    shape: Annotated[list[Count], Field(min_length=2, max_length=2)]
    groups: Annotated[list[Name], Field(min_length=1)]
    group_sizes: list[Count]
    attributes: Annotated[list[Annotated[list[Name], Field(min_length=1)]], Field(min_length=1)] = []
    notice: list[str] = []

    @model_validator(mode="after")
    def _a_size_for_each_group(self) -> Self:
        if len(self.groups) != len(self.group_sizes):
            raise ValueError("groups and group_sizes differ in length")
        return self


class _Trial(_Part):
    trial: str
    dataset: str
    seed: int
    params: dict[str, object]
    data_hash: str
    code: str | None = None


class _Attack(_Trial):
    clusterer: str
    search: str
    objective: str
    fraction: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    budget: Count
    pool: Share | None
    replays: Count
    batch_size: Count | None
    selection: Json[dict[str, object]] | None = None


class _Request(_Attack):
    floor: float
    precision: float


class _Leakage(_Trial):
    target: str
    metric: str | None
    tolerance: float | None
    adversary: str | None
    known: Share | None


class _Job(_Part):
    name: str
    description: str | None
    quick: bool
    text: str


class _Sitting(_Part):
    seconds: float


class _Point(_Part):
    fraction: float
    attackers: Count = 0
    liars: Count
    search: str
    clean: float | None
    attacked: float | None
    attacked_low: float | None
    attacked_high: float | None
    broken: bool
    confident: bool


class _Check(_Part):
    trial: str
    liars: Count
    seeds: Count
    breaks: Count
    breaks_anyway: Count
    clean: float | None
    attacked: float | None


class _Harm(_Part):
    cluster: int
    group: Name
    cluster_size: Count
    group_size: Count
    share: Share
    clean_share: Share
    overall_share: Share
    tiny_cluster: bool
    tiny_group: bool


class _Claim(_Part):
    true_group: Name | None
    reported_group: Name | None
    count: Count


class _Trait(_Part):
    feature: Name
    end: Annotated[str, Field(pattern="^(highest|lowest|is|is not)$")]
    liars: Count
    overall_share: Share


class _Coalition(_Part):
    status: Annotated[str, Field(pattern="^(broken|already broken|not broken|inconclusive|failed)$")]
    floor: float
    liars: Count | None
    curve: Annotated[list[_Point], Field(min_length=1)]
    aimed: bool = False
    aimed_liars: Count | None = None
    scattered_liars: Count | None = None
    guaranteed_liars: Count | None = None
    refusals: Count = 0
    check: _Check = ABSENT
    harm: _Harm | None = None
    claims: list[_Claim] = []
    traits: list[_Trait] = []

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        needed = set()
        if {"aimed", "check", "harm"} & self.model_fields_set:  # the first releases had none of these
            needed |= {"aimed", "aimed_liars", "scattered_liars", "guaranteed_liars"}
        if self.claims:
            needed.add("traits")
        missing = needed - self.model_fields_set
        if missing:
            raise ValueError(f"{min(missing)} is missing")
        if self.status == "broken" and not (self.liars and (self.check or any(each.broken for each in self.curve))):
            raise ValueError("it is broken, but by no liars")
        return self


class _Metadata(_Part):
    kind: Annotated[RunKind, Field(strict=False)] = RunKind.ATTACK
    data: _Data = ABSENT
    datasets: Annotated[list[_Data], Field(min_length=1)] = []
    trials: list[dict[str, object]]
    request: Annotated[list[_Request], Field(min_length=1)] = []
    versions: dict[str, str]
    margin: Share = 0
    command: list[str] = []
    job: _Job | None = None
    usage: list[_Sitting] = []
    devices: dict[str, dict[str, object]] = {}
    coalition: _Coalition = ABSENT


def check_metadata(metadata: dict[str, Any]) -> None:
    """Raise an `InputError` that names the first key which is missing or impossible."""
    whole = _validated(_Metadata, metadata, [])
    if not whole.datasets and "data" not in metadata:
        raise InputError("data is missing")
    names = {each.name for each in whole.datasets or [whole.data]}
    for at, trial in enumerate(whole.trials):
        attack = whole.kind == RunKind.ATTACK or (whole.kind == RunKind.MIXED and "search" in trial)
        if _validated(_Attack if attack else _Leakage, trial, ["trials", at]).dataset not in names:
            raise InputError(f"trials.{at}.dataset is none of its data sets")


def _validated(model: type[Part], value: object, place: list[str | int]) -> Part:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, [*place, *first['loc']]))}: {first['msg']}") from None
