"""What a runner needs to know of attacks and of leakage audits."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import pyarrow as pa

from rfc._util.plugins import LazyPickle
from rfc.engine.journal import Journal
from rfc.engine.workers import Cache, Job, Routine
from rfc.results.folder import FolderWriter
from rfc.results.states import RunKind
from rfc.victims import Victim


def trial_id(spec: Mapping[str, Any]) -> str:
    """A hash of the specification. Keys that were added to the format count only where they are used."""
    hashed = {name: value for name, value in spec.items() if name not in ("selection", "code") or value}
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()[:16]


class Trial(ABC):
    """A subclass is a frozen dataclass, whose fields are its whole specification."""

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

    def plain(self) -> dict[str, Any]:
        return vars(self)

    def spec(self) -> dict[str, Any]:
        """The specification as plain values, after `trial`, which is its hash."""
        return {"trial": trial_id(plain := self.plain()), **plain}

    def described(self, parse: Callable[[str], object] = json.loads) -> dict[str, Any]:
        """As run.json lists it."""
        return self.spec() | {"params": parse(self.params)}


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
Planned = tuple[int, Trial]  # a work's number, and one of its trials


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
    def about(self) -> dict[str, Any]:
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
    def trial_like(self, saved: Mapping[str, Any]) -> Kind | None:
        """The trial that run.json describes so, if it is one of this work's and `recheck` can take it."""

    @abstractmethod
    def recheck(self, trial: Kind, writer: FolderWriter) -> Routine[bool]:
        """Whether repeating a little of it gives what the folder holds."""
