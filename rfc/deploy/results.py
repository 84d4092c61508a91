"""What the commands on one clustering answer."""

from pathlib import Path

from rfc._util.result import Name, Result, Rows, Score
from rfc.judging.audit_answer import Cell


class ClusterSize(Result):
    cluster: Name
    rows: int
    """With those who gave no group."""


class Headcount(Result):
    """Who is in which cluster."""

    rows: int
    sizes: list[ClusterSize]
    balance: float | None = None
    """Among those who gave a group. Null unless there are two groups."""
    bounds: tuple[float, float] | None = None
    """The least and the most that it can be, whatever the groups of those who gave none."""
    no_group: int
    """How many people gave none."""
    worst: Cell | None = None
    """The cell that sets the balance."""
    cells: list[Cell]


class Promise(Result):
    """The true balance is at least `floor` if at most `liars` lie, refit included."""

    liars: int
    floor: float
    groups: list[Name]
    extra_cost: Score | None = None
    """Of a fit: its k-means cost over that of its start. 0.03 is 3% more."""
    moved: dict[Name, int] | None = None
    """Of a fit: the people of each group whom its start puts in another cluster."""


class Future(Result):
    """What a blind model can say of people yet to come."""

    balance: float
    """A 95% lower bound on theirs."""
    floor: float
    rows_needed: int | None
    """For the bound to reach the floor, if it falls short for want of rows."""


class WorstCase(Result):
    least_balance: float
    """If `liars` records are wrong."""
    most_liars: int | None
    """That may be wrong for the floor to hold. Null if it may not hold as it is."""


class Certificate(Result):
    """What these fixed clusters survive, if nobody is moved."""

    liars: int
    floor: float
    everyone: WorstCase
    others: WorstCase
    """Among those who are recorded rightly."""


class ScoredClusters(Headcount):
    scores: dict[str, int | Score | list[Score]]
    """Every metric, by name."""
    warnings: list[str]


class ClusterResult(ScoredClusters):
    """A fit."""

    clusterer: str
    out: Path
    model: Path | None
    """The saved model's file."""
    guarantee: Promise | None
    certificate: Certificate | None
    """Where there is no guarantee."""
    future: Future | None


class ScoreResult(ScoredClusters):
    """Clusters that exist."""

    certificate: Certificate
    passed: bool | None
    """Whether it passed --must-survive."""


class AssignResult(Headcount):
    """New people, placed."""

    out: Path
    guarantee: Promise | None
    """For a batch of certified-kmeans."""
    warnings: list[str]


class RepairResult(Headcount):
    """The segments after a repair."""

    balance_before: float
    moved: int
    fewest: bool
    """Whether no fewer moves would do."""
    noise: int
    """The people in no segment, such as DBSCAN's -1. They count in no figure."""
    out: Path
    model: Path | None
    """The saved model's file."""
    guarantee: Promise | None
    """Of that model."""
    future: Future | None
    warnings: list[str]


class PriceResult(Result):
    """What a guarantee costs."""

    floor: float
    prices: Rows
    """Each with `clusterer`, `liars`, `balance`, `cost` and `extra_cost`."""
    figure: Path | None


class ScorecardLine(Result):
    column: str
    term: str
    points: list[float]
    """For each cluster."""


class ScorecardResult(Result):
    """A blind model's rule. A person goes to the cluster with the most points."""

    clusters: list[Name]
    lines: list[ScorecardLine]
    sql: Path | None
    """The file with the rule as SQL."""
