"""A job file, read and checked key by key. docs/jobs.md describes it."""

import tomllib
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rfc.errors import InputError
from rfc.poisoning.plan import DEFAULT_SEARCH, TIME_LIMIT
from rfc.results.verdict import MARGIN

T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), Field(min_length=1)]
Count = Annotated[int, Field(gt=0)]
Name = str | int  # a column of a table without a header has a number


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(key, cls.model_fields, 1)
                hint = f"did you mean {near[0]!r}?" if near else f"the known ones are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return given


class Data(_Table):
    """Every key but the first three goes to `rfc.datasets.load`."""

    source: str | None = None
    rows: Count | None = None
    optional: bool = False
    group: Several[Name] | None = None
    cut: dict[str, Several[float]] | None = None
    label: Name | None = None
    clusters: Name | None = None
    predictions: Name | None = None
    train: Name | None = None
    id: Name | None = None
    features: Several[Name] | None = None
    drop: Several[Name] | None = None
    categorical: Several[Name] | None = None
    scale: str | None = None
    drop_missing: bool = False
    missing: Several[str] | None = None
    decimal: str | None = None
    header: Name | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None


class Grid(_Table):
    data: Several[str] = []
    clusterer: Several[str] = []
    k: Several[int] = []
    params: dict[str, Any] = {}
    seeds: int | list[int] = 5


class Attack(Grid):
    search: Several[str] = [DEFAULT_SEARCH]
    objective: Several[str] = ["balance"]
    fraction: Several[float] = [0.15]
    budget: Several[int] = [50]
    pool: float | None = None
    replays: int = 3
    batch_size: int | None = None
    attacker_group: Name | None = None
    choose_attackers: bool = False
    time_limit: float = TIME_LIMIT


class Reconstruction(Grid):
    target: Several[str] = []
    metric: Several[str] = ["statistical-parity"]
    tolerance: Several[float] = [0]
    adversary: Several[str] = ["a-prime"]
    known: float = 0.15
    classifier: str | None = None
    grid: dict[str, Several[Any]] | None = None
    threshold: float | None = None
    positive: Name | None = None


class Changes(_Table):
    attack: Attack = Attack()
    reconstruction: Reconstruction = Reconstruction()


class Quick(Changes):
    rows: Count | None = None


class Job(_Table):
    description: str = ""
    margin: Annotated[float, Field(ge=0, lt=1)] = MARGIN
    cache_gb: Annotated[float, Field(ge=0)] | None = None
    data: dict[str, Data] = {}
    defaults: Changes = Changes()
    attack: list[Attack] = []
    reconstruction: list[Reconstruction] = []
    quick: Quick = Quick()


def read_text(path: str | PathLike[str]) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not a job file, which is TOML in UTF-8") from None


def read_job(path: str | PathLike[str], quick: bool = False) -> Job:
    """The job, with its defaults and, if `quick`, its quick form written into every grid. No data is read."""
    try:
        job = Job.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error.errors()[0])}") from None
    if not (job.attack or job.reconstruction):
        raise InputError(f"{path} has no [[attack]] and no [[reconstruction]], so there is nothing to run")
    if quick and "quick" not in job.model_fields_set:
        raise InputError(f"{path} has no [quick] table, so it has no quick form")
    if not quick:
        job.quick = Quick()
    for kind in Changes.model_fields:
        grids = getattr(job, kind)
        for number, grid in enumerate(grids):
            grids[number] = _over(_over(getattr(job.defaults, kind), grid), getattr(job.quick, kind), params=False)
            if not grids[number].data:
                raise InputError(f"{path}: [[{kind}]] number {number + 1} needs the key 'data'")
    return job


def _over(base: Grid, changes: Grid, params: bool = True) -> Grid:
    given = {key: getattr(changes, key) for key in changes.model_fields_set - {"params"}}
    return base.model_copy(update=given | {"params": base.params | changes.params if params else base.params})


def _explain(error: Any) -> str:
    place, message = list(error["loc"]), error["msg"].removeprefix("Value error, ")
    if len(place) == 1 and place[0] in Changes.model_fields:
        return f"write [[{place[0]}]], with two brackets"
    if len(place) > 1 and place[0] in Changes.model_fields:
        table, keys = f"[[{place[0]}]] number {place[1] + 1}", place[2:3]
    else:
        depth = 2 if place[1:] and (place[0] == "data" or place[1] in Changes.model_fields) else len(place) > 1
        table, keys = f"[{'.'.join(place[:depth])}]" if depth else "", place[depth : depth + 1]
    if error["type"] == "value_error":
        return f"{message[0].lower()}{message[1:]}" if not place else f"in {table or f'[{keys[0]}]'}, {message}"
    where = f"in {table}, " if table else ""
    return f"{where}{''.join(keys) or 'the table'} is {error['input']!r}: {message[0].lower()}{message[1:]}"
