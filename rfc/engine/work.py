"""What a runner needs to know of a kind of trial."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import pyarrow as pa

from rfc._util.plugins import LazyPickle
from rfc.engine.journal import Journal
from rfc.engine.workers import Cache, Job, Routine
from rfc.results.folder import FolderWriter
from rfc.results.metadata import DataInfo, TrialPlan
from rfc.results.states import RunKind
from rfc.victims import Victim


@dataclass(frozen=True, kw_only=True)
class Trial(ABC):
    """A pure piece of a run. The fields that it is compared by are its settings, and settle its results."""

    plan_type: ClassVar[type[TrialPlan]]

    dataset: str
    seed: int
    params: str  # JSON
    data_hash: str
    code: str | None  # a hash of the users' code that it runs

    @property
    @abstractmethod
    def victim(self) -> str:
        """The name of the model that it is about."""

    @property
    def steps(self) -> int:
        """The progress that it stands for."""
        return 1

    @property
    def width(self) -> int:
        """The most jobs of it that can wait at once."""
        return 1

    @property
    def parallel(self) -> float:
        """The workers that it keeps busy on average."""
        return 1

    @property
    def uses(self) -> Hashable:
        """Equal for trials that run the same users' code in the same roles."""
        return self.code, self.dataset, self.victim

    def settings(self) -> dict[str, object]:
        """As JSON holds them."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.compare}

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps(self.settings(), sort_keys=True).encode()).hexdigest()[:16]

    def columns(self) -> dict[str, object]:
        """As the tables hold it."""
        return {"trial": self.id, **self.settings()}

    def plan(self) -> TrialPlan:
        """As run.json lists it."""
        return self.plan_type.model_validate(self.columns() | {"params": json.loads(self.params)})


class TrialJob(Job):
    """A job with all that one may have."""

    urgent, loyalty = False, 0.0

    @property
    def stack(self) -> Hashable:
        return None

    @property
    def stack_size(self) -> int:
        return 0

    def run_together(self, jobs: Sequence[Any], host: Any) -> list[Any]:
        return [job.run(host) for job in jobs]

    @property
    def family(self) -> Hashable:
        return None

    @property
    def time_limit(self) -> float | None:
        return None

    @property
    def refits(self) -> int:
        return 0

    def record(self, result: Any, journal: Journal) -> None:
        """Save what a resumed trial need not repeat."""


class Context(NamedTuple):
    """What a running trial is given."""

    spent: Callable[[int], None]  # hears of its progress
    has_gpus: bool
    journal: Journal | None
    shared: dict[str, Any]  # for the trials on the same data
    remote: bool  # whether the workers are other processes
    load: Callable[[], tuple[int, int]]  # the trials that have not ended, and the workers


Tables = Mapping[str, pa.Table]
Kind = TypeVar("Kind", bound=Trial)


class Planned(NamedTuple):
    work: int  # its number among the run's
    trial: Trial


class Work(ABC, Generic[Kind]):
    """Checked trials of one kind on one data set."""

    kind: ClassVar[RunKind]
    trials: list[Kind]
    victims: Mapping[str, Victim]  # by name; a model that is no clusterer has none

    @property
    @abstractmethod
    def rows(self) -> pa.Table:
        """A row for each person."""

    @abstractmethod
    def about(self) -> DataInfo:
        """The data set's entry in run.json."""

    @abstractmethod
    def memory(self, processes: int) -> float:
        """About the most bytes that so many workers and the driver hold."""

    @abstractmethod
    def own_code(self) -> Sequence[LazyPickle]:
        """Users' objects that its workers need, other than the victims."""

    @abstractmethod
    def host(self) -> Callable[[Cache], object]:
        """Makes what its jobs run on, in each worker. It must pickle."""

    @abstractmethod
    def run(self, trial: Kind, context: Context) -> Routine[Tables]: ...

    @abstractmethod
    def packages(self) -> set[str]:
        """Those whose versions can change its results, beyond the numerical ones that every trial uses."""

    @abstractmethod
    def recheck(self, trial: Kind, writer: FolderWriter) -> Routine[bool]:
        """Whether repeating a little of it gives what the folder holds."""


def planned(works: Sequence[Work]) -> list[Planned]:
    return [Planned(number, trial) for number, work in enumerate(works) for trial in work.trials]
