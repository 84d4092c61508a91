"""A job file, read and checked key by key. docs/jobs.md describes it."""

from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, create_model, model_validator

from rfc._util.errors import InputError
from rfc._util.limits import load_toml
from rfc.spec import DataSpec, LeakageSpec
from rfc.spec.attack import MARGIN, AttackSpec
from rfc.spec.audit import AuditSpec
from rfc.spec.base import OneOrMore, Spec
from rfc.spec.data import SurveySpec
from rfc.spec.values import listed


class _TomlTable(BaseModel):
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

    def written(self) -> dict[str, Any]:
        """The keys that the file gives."""
        return {key: getattr(self, key) for key in self.model_fields_set}


def _keys_of(spec: type[Spec], *without: str) -> Any:
    """A table with a key for each of the spec's options. It checks their types, and the spec all else."""
    keys: dict[str, Any] = {
        name: (OneOrMore[each.kind], listed(each.default) or None) if each.many else (each.kind, each.default)  # type: ignore[name-defined]
        for name, each in spec.options().items()
        if each.kind is not Path and name not in without
    }
    return create_model(f"{spec.__name__}Keys", __base__=_TomlTable, **keys)


class DataEntry(_keys_of(DataSpec)):  # type: ignore[misc]
    source: str | None = None
    rows: PositiveInt | None = None
    optional: bool = False


class Grid(_TomlTable):
    data: OneOrMore[str] = []
    clusterer: OneOrMore[str] = []
    k: OneOrMore[int] = []
    params: dict[str, Any] = {}


class AttackGrid(Grid, _keys_of(AttackSpec, "margin")):  # type: ignore[misc]
    budget: OneOrMore[int] = [AttackSpec.options()["budget"].default]


class ReconstructionGrid(Grid, _keys_of(LeakageSpec)):  # type: ignore[misc]
    target: OneOrMore[str] = []


class AuditEntry(_keys_of(AuditSpec), _keys_of(SurveySpec)):  # type: ignore[misc]
    data: str
    clusterer: str | None = None
    k: int | None = None
    params: dict[str, Any] = Field(default_factory=dict)


class Changes(_TomlTable):
    attack: AttackGrid = AttackGrid()
    reconstruction: ReconstructionGrid = ReconstructionGrid()


class Quick(Changes):
    rows: PositiveInt | None = None


class JobFile(_TomlTable):
    description: str = ""
    margin: Annotated[float, Field(ge=0, lt=1)] = MARGIN
    cache_gb: Annotated[float, Field(ge=0)] | None = None
    data: dict[str, DataEntry] = {}
    defaults: Changes = Changes()
    attack: list[AttackGrid] = []
    reconstruction: list[ReconstructionGrid] = []
    audit: list[AuditEntry] = []
    quick: Quick = Quick()


_LISTS = (*Changes.model_fields, "audit")


def read_text(path: str | PathLike[str]) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not a job file, which is TOML in UTF-8") from None


def read_job(path: str | PathLike[str], quick: bool = False) -> JobFile:
    """The job, with its defaults and, if `quick`, its quick form written into every grid. No data is read."""
    try:
        job = JobFile.model_validate(load_toml(read_text(path), str(path)))
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error.errors()[0])}") from None
    if not (job.attack or job.reconstruction or job.audit):
        raise InputError(f"{path} has no [[attack]], [[reconstruction]] or [[audit]], so there is nothing to run")
    if job.audit and (job.attack or job.reconstruction):
        raise InputError(f"{path} mixes [[audit]] with other tables of work; give the audits a job file of their own")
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
    return base.model_copy(update=changes.written() | {"params": base.params | (changes.params if params else {})})


def _explain(error: Any) -> str:
    place, message = list(error["loc"]), error["msg"].removeprefix("Value error, ")
    if len(place) == 1 and place[0] in _LISTS:
        return f"write [[{place[0]}]], with two brackets"
    if len(place) > 1 and place[0] in _LISTS:
        table, keys = f"[[{place[0]}]] number {place[1] + 1}", place[2:3]
    else:
        depth = 2 if place[1:] and (place[0] == "data" or place[1] in Changes.model_fields) else len(place) > 1
        table, keys = f"[{'.'.join(place[:depth])}]" if depth else "", place[depth : depth + 1]
    if error["type"] == "value_error":
        return f"{message[0].lower()}{message[1:]}" if not place else f"in {table or f'[{keys[0]}]'}, {message}"
    if error["type"] == "missing":
        return f"{table} needs the key {keys[0]!r}"
    where = f"in {table}, " if table else ""
    return f"{where}{''.join(keys) or 'the table'} is {error['input']!r}: {message[0].lower()}{message[1:]}"
