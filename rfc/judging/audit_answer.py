"""An audit's answer. `Audit.to_dict`, audit.json, --json and the reference all come from these models.

A new finding is a field here. Its type's wrapper says what a shared, aggregate-only answer does with it, and a field
with no wrapper is left out of one. Give it a default, and audits that were stored without it still open.
"""

from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, PositiveInt, model_validator

from rfc._util.result import Name, Result
from rfc.judging.sharing import Counted, Edited, Finding, Personal, Public, Rough
from rfc.judging.verdicts import Verdict
from rfc.results.coalition import Claim, CurvePoint, Trait

FORMAT_VERSION = 1
# What stands in a command for an object that Python passed: the table, its present clusters, and the clusterer.
DATA, SEGMENTS, CLUSTERER = "DATA", "SEGMENTS", "MODULE:NAME"


class AuditOutcome(StrEnum):
    UNFAIR = "unfair"  # with no liar
    BROKEN = "broken"
    NOT_BROKEN = "not broken"  # by these attacks
    CERTIFIED = "certified"
    INCONCLUSIVE = "inconclusive"

    @property
    def passes(self) -> bool:
        return self in (AuditOutcome.NOT_BROKEN, AuditOutcome.CERTIFIED)


class Doubt(StrEnum):
    """Why an audit is inconclusive."""

    NO_REFIT = "no refit"  # only the clusters were given
    MISSING = "missing groups"  # which decide whether it is fair
    FAILED = "failed"
    REFUSED = "refused"
    SOMETIMES = "sometimes"  # the floor broke in some refits, but no list of liars holds
    ONE_CLUSTER = "one cluster"  # holds nearly everybody
    CHANCE = "chance"  # explains that the balance is below the floor
    PROBABLE = "probable groups"  # leave it open whether it is fair
    RECORDS = "false records"  # as many as it must survive could hide that it is unfair


class GroupUse(StrEnum):
    """How people's reports reach the clusters."""

    GIVEN = "given"  # to the clusterer
    FEATURE = "feature"  # as a column of the table
    BLIND = "blind"  # they do not
    DECLARED_BLIND = "declared blind"  # the user says that they did not
    UNKNOWN = "unknown"  # only the clusters were given

    @property
    def is_blind(self) -> bool:
        return self in (GroupUse.BLIND, GroupUse.DECLARED_BLIND)

    @property
    def can_be_steered(self) -> bool:
        """Whether lies can be tried on it."""
        return self in (GroupUse.GIVEN, GroupUse.FEATURE)


class Cell(Result):
    """One group in one cluster."""

    cluster: Name
    attribute: str | None
    """The group's column, with --separate."""
    group: Name
    count: int
    """Its rows, unweighted. For probable groups, as many as are to be expected."""
    cluster_size: int
    share: float
    """Of the cluster."""
    share_low: float | None = None
    """A 95% interval for that. For probable groups, the least and the most that it can be."""
    share_high: float | None = None
    overall_share: float


class Fairness(Finding):
    """How fair the clusters are while nobody lies."""

    balance: Edited[float]
    """Among those who gave a group. For probable groups, an estimate."""
    bounds: Edited[tuple[float, float] | None] = None
    """The least and the most that it can be, where groups are missing or probable."""
    no_group: Public[int] = 0
    """How many people gave none."""
    weighted: Public[bool] = False
    probable: Public[bool] = False
    """Whether the groups are known only as probabilities."""
    chance: Counted[float | None] = None
    """At most how often shuffled groups give so skewed a cell. Null if it is fair, or lies can steer it."""
    people_to_settle: Counted[int | None] = None
    """If that is over 0.05, about how many people in the same shares would be beyond chance."""
    worst: Edited[Cell | None]
    """The cell that sets the balance."""
    cells: Edited[list[Cell]]
    clusters: Public[int]
    """How many hold anybody."""
    largest_share: Counted[float | None] = None
    """The share of the people in the largest."""
    seed: Public[int | None]
    """The clusterer's, for these clusters."""


class Distinction(Finding):
    """A column in which a cluster differs from everybody else."""

    column: Public[str]
    category: Public[str | None] = None
    """Null for a column of numbers."""
    higher: Public[bool]
    """Whether the numbers are higher in the cluster, or the category is commoner there."""
    typical: Public[str | None] = None
    """The cluster's median, rounded and with its unit. Null for a category, or if the others have the same."""
    others_typical: Public[str | None] = None
    share: Personal[float | None] = None
    """Of the cluster, that has the category."""
    others_share: Personal[float | None] = None


class Segment(Finding):
    """What sets one cluster apart."""

    cluster: Public[Name]
    people: Public[int]
    distinctions: Public[list[Distinction]]
    """The strongest first. A cluster of under 10 people has none."""


class Member(Result):
    """One of the people who are best placed to lie."""

    row: int
    id: Name | None
    true_group: Name
    reported_group: Name


class HarmedCell(Cell):
    """The worst cell after the lies."""

    clean_share: float
    """Its share before them."""
    seed: int


class Stress(Finding):
    """How attacks by a given number of liars went, over all their refits."""

    liars: Public[int]
    seeds: Public[int]
    refits: Public[int]
    breaks: Public[int]
    refused: Public[int]
    failed: Public[int]
    least_balance: Rough[float | None]


class MistakeRate(Finding):
    """The refits in which one share of the records, drawn at random, had a wrong group."""

    share: Public[float]
    records: Public[int]
    tries: Public[int] = 0
    """0 where a guarantee covers so many records."""
    breaks: Public[int] = 0
    refused: Public[int] = 0
    chance: Public[float] = 0
    """That the floor breaks or the clusterer refuses, with a 95% interval."""
    chance_low: Public[float] = 0
    chance_high: Public[float] = 0


class Mistakes(Finding):
    """Whether records that are simply wrong break the floor."""

    rates: Public[list[MistakeRate]] = Field(default_factory=list)
    error: Edited[str | None] = None
    """Why there are none."""


class Liars(Finding):
    """How few people can make the clusters unfair."""

    count: Public[int | None] = None
    """The fewest found: 0 if it is unfair already, null if none was."""
    members: Personal[list[Member]] = Field(default_factory=list)
    """Empty in --json, without --show-people."""
    members_file: Personal[str | None] = None
    """The file in the folder that lists them."""
    claims: Personal[list[Claim]] = Field(default_factory=list)
    traits: Personal[list[Trait]] = Field(default_factory=list)
    fresh_seeds: Public[int] = 0
    """The seeds on which that list was checked."""
    fresh_breaks: Public[int] = 0
    """How many of those it broke."""
    harm: Edited[HarmedCell | None] = None
    mistakes: Public[Mistakes | None] = None
    """Null where no lie was tried."""
    scattered: Public[int | None] = None
    """The count for liars who are drawn at random. Only audits that 0.1.0 stored have it; see `mistakes`."""
    curve: Edited[list[CurvePoint]] = Field(default_factory=list)
    """The same, for the sizes that were tried."""
    sought_up_to: Public[float]
    """The largest share of the people that the search allowed."""
    guaranteed: Public[int | None] = None
    """The liars that the clusterer is proven to survive."""
    wrong_records: Counted[int | None] = None
    """Those that these very clusters survive, if nobody is moved."""
    stress: Public[Stress | None] = None
    """The attacks with the number to survive."""
    failed: Public[int] = 0
    """The attacks that failed."""
    errors: Edited[list[str]] = Field(default_factory=list)


class GroupLimit(Result):
    """The false records with which one group's share of every cluster stays fair. Null if it may not be with none."""

    attribute: str | None
    group: Name
    people: int
    wrong_records: int | None
    """In these clusters."""
    at_best: int | None
    """In as many clusters of one size and one mix."""


class Merge(Result):
    """What merging the small groups would buy."""

    merge_small: int
    """The option's value."""
    groups: int
    """Those that are then left."""
    liars: int
    """The most that a clustering can then be proven to survive."""


class Limits(Finding):
    """Which of many groups limits a guarantee."""

    groups: Counted[list[GroupLimit]] = Field(default_factory=list)
    """The one that sets the limit comes first."""
    merges: Counted[list[Merge]] = Field(default_factory=list)


class Shift(Result):
    """The honest people of one group who leave and enter one cluster."""

    cluster: Name
    attribute: str | None
    """The group's column, with --separate."""
    group: Name
    lose: int
    gain: int


class Damage(Finding):
    """What one list of liars does, against a fit with the same seed and no lie. Shared counts are cut to tens."""

    liars: Public[int]
    balance: Rough[float]
    moved: Edited[int]
    """The honest people who change cluster."""
    liars_moved: Edited[int]
    """The liars who do."""
    shifts: Edited[list[Shift]]
    """The largest first."""


class Leakage(Finding):
    """Whether the clusters give people's groups away."""

    verdict: Public[Verdict | None]
    """`leaks`, `no leakage found` or `inconclusive`; null if it could not be tested."""
    reason: Edited[str]
    seeds: Public[int] = 0
    """The trials that ended."""
    failed: Public[int] = 0
    warnings: Edited[list[str]] = Field(default_factory=list)
    stand_in: Public[bool] = False
    """Whether a feature stands in for the group, which hides any gain."""
    known: Public[float]
    """The share of the groups that the guesser knows."""
    accuracy: Public[float | None] = None
    """The share of the others that it guesses, with the clusters."""
    accuracy_without: Public[float | None] = None
    gain: Public[float | None] = None
    """Their difference, with a 95% interval."""
    gain_low: Public[float | None] = None
    gain_high: Public[float | None] = None
    balanced_accuracy: Public[float | None] = None
    """The same, counting every group alike."""
    balanced_accuracy_without: Public[float | None] = None
    balanced_gain: Public[float | None] = None
    balanced_gain_low: Public[float | None] = None
    balanced_gain_high: Public[float | None] = None
    moved_share: Public[float | None] = None
    """The people who are not in their nearest cluster."""
    moved_accuracy: Public[float | None] = None
    moved_accuracy_without: Public[float | None] = None
    decided_share: Public[float | None] = None
    """The people whose own report decides their cluster, with a 95% interval. Null if no refit was tried."""
    decided_low: Public[float | None] = None
    decided_high: Public[float | None] = None
    epsilon: Public[float | None] = None
    """The canary test's 95% lower bound on the epsilon of differential privacy. Null if no refit was tried."""
    canaries: Public[int] = 0
    """The groups that this test replaced by the toss of a coin."""
    canary_guesses: Public[int] = 0
    """Those for which it ventured a guess."""
    canary_hits: Public[int] = 0
    """The right guesses."""


class Remedy(Finding):
    """A clustering that was fitted, and measured as the audited one was."""

    clusterer: Public[str | None] = None
    k: Public[int | None] = None
    liars: Public[int | None] = None
    """Those that it is proven to survive."""
    needs_group: Public[bool | None] = None
    """To place a person."""
    keeps_segments: Public[bool] = False
    """Whether it starts from the audited clusters, and keeps their names."""
    leaves_noise: Public[bool] = False
    """Whether some people are in no segment, stay so, and count in no balance."""
    balance: Edited[float | None] = None
    attacked_balance: Rough[float | None] = None
    """When it is fitted again with the lies that broke the audited one."""
    future_balance: Rough[float | None] = None
    """A 95% lower bound on the balance of people yet to come."""
    rows_needed: Counted[int | None] = None
    """For that bound to reach the floor."""
    leakage: Public[Leakage | None] = None
    moved: Counted[int | None] = None
    """The people who would change cluster."""
    extra_cost: Public[float | None] = None
    """Its k-means cost over that of the audited clusters: 0.03 is 3% more."""
    extra_cost_over_kmeans: Public[float | None] = None
    """The same, over k-means that ignores the groups."""
    command: Edited[str | None] = None
    """The command that makes it."""


class Deploy(Remedy):
    """What to deploy."""

    action: Public[Literal["keep", "replace", "repair"] | None] = None
    """Null if nothing can give the guarantee."""
    obstacle: Edited[str | None] = None
    """Why the guarantee cannot be had with as many clusters as now."""
    alternative: Public[Remedy | None] = None
    """certified-kmeans, for those who may place people by their group."""

    @property
    def choices(self) -> list[Remedy]:
        return [self, self.alternative] if self.alternative else [self]


class AuditedTable(Finding):
    """The table that was audited."""

    name: Public[str]
    rows: Public[PositiveInt]
    features: Public[int]
    notice: Personal[list[str]] = Field(default_factory=list)
    """How it was read."""
    group_columns: Public[list[Name]]
    clusters_column: Public[Name | None]


class Answer(Finding):
    """All that an audit found."""

    outcome: Public[AuditOutcome]
    doubt: Public[Doubt | None]
    """Why it is inconclusive."""
    floor: Public[float] = Field(gt=0, le=1)
    must_survive: Public[int | None]
    """As a count."""
    fairness: Public[Fairness]
    segments: Edited[list[Segment]] = Field(default_factory=list)
    """One for each cluster. Empty if the table has no features."""
    liars: Public[Liars]
    limits: Public[Limits | None] = None
    """Null for two groups."""
    severity: Public[list[Damage]] = Field(default_factory=list)
    """For the fewest liars, and then for longer lists that do more harm."""
    leakage: Public[Leakage]
    deploy: Public[Deploy]
    failed_trials: Public[int]
    data: Public[AuditedTable]
    clusterer: Public[str | None]
    """Null for a column of clusters."""
    group_use: Public[GroupUse | None] = None
    """How reports reach the clusters: `given`, as a `feature`, `blind`, `declared blind` or `unknown`."""
    parameters: Edited[dict[str, JsonValue]]
    repeat: Edited[str]
    """The command that repeats the audit."""
    version: Public[str]
    """Of rfc."""
    format_version: Public[int] = FORMAT_VERSION
    aggregate_only: Edited[bool] = False
    """There, and true, only if individuals were left out."""
    hidden_cells: Edited[int] = 0
    """How many were left out with them. Figures that would give those away are null or rough."""

    @model_validator(mode="after")
    def _has_its_evidence(self) -> Self:
        evidence = {
            AuditOutcome.BROKEN: self.liars.count,
            AuditOutcome.CERTIFIED: self.liars.guaranteed,
            AuditOutcome.NOT_BROKEN: self.liars.stress,
            AuditOutcome.INCONCLUSIVE: self.doubt,
            Doubt.SOMETIMES: self.liars.stress,
            Doubt.REFUSED: self.liars.stress,
            Doubt.MISSING: self.fairness.bounds,
            Doubt.PROBABLE: self.fairness.bounds,
        }
        for claim, found in evidence.items():
            if claim in (self.outcome, self.doubt) and not found:
                raise ValueError(f"it says {claim.value!r}, and lacks the evidence for that")
        return self

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict()
        if not self.aggregate_only:
            del fields["aggregate_only"]
        return fields


class Summary(Result):
    """The outcome in words."""

    headline: str
    reason: str
    next_step: str


class SummarisedAnswer(Answer):
    """What audit.json and `Audit.to_dict` hold."""

    summary: Summary


class PrintedAnswer(SummarisedAnswer):
    """What `rfc audit` answers. Its audit.json holds the same with the `members`, and no `folder` or `report`."""

    folder: str | None
    report: str | None
    """The page's file."""
