"""What a run keeps of the smallest coalition that it found."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rfc._util.result import Name, Result, Score
from rfc.results.states import CoalitionStatus
from rfc.spec.attack import DEFAULT_THREAT

Count = Annotated[int, Field(ge=0, lt=2**63)]
Share = Annotated[float, Field(ge=0, le=1)]
End = Literal["highest", "lowest", "is", "is not"]


class CurvePoint(Result):
    """How one number of attackers did, who were drawn at random."""

    fraction: float
    attackers: Count
    liars: Count | None
    "Those of them who really lied, on average."
    search: str
    "The most harmful one."
    clean: Score
    attacked: Score
    attacked_low: Score
    attacked_high: Score
    broken: bool
    "Whether the mean is beyond the floor."
    confident: bool
    "Whether its whole 95% interval is."


class ListCheck(Result):
    """How one list of liars did on victim seeds that had no part in finding it or its size."""

    trial: str
    liars: Count
    holds: bool
    "Whether it breaks the floor on average."
    seeds: Count
    breaks: Count
    "The seeds on which it does."
    breaks_anyway: Count
    "Those that break it without the lies."
    refused: Count
    clean: Score
    attacked: Score
    confident: bool
    "Whether the whole 95% interval is beyond the floor."


class Harm(Result):
    """The cluster and the group that the lies leave worst off."""

    cluster: int
    group: Name
    count: Count
    "The group's rows in that cluster."
    cluster_size: Count
    group_size: Count
    share: Share
    "The group's share of that cluster."
    clean_share: Share
    "The same without the lies."
    overall_share: Share
    tiny_cluster: bool
    tiny_group: bool


class Claim(Result):
    """The liars who tell the same lie."""

    true_group: Name | None
    reported_group: Name | None
    count: Count


class Trait(Result):
    """A feature on which nearly all the liars stand out."""

    feature: Name
    end: End
    liars: Count
    "Those who have the trait."
    overall_share: Share
    "The share of all rows that have it."


class CoalitionRecord(Result):
    """The answer of a search for the smallest coalition."""

    status: CoalitionStatus
    floor: float
    threat: str = DEFAULT_THREAT
    liars: Count | None
    "The fewest that were found to break the floor."
    fraction: float | None
    "The share of all rows that their attacker controls."
    confident_fraction: float | None
    "The least share whose whole 95% interval is beyond the floor."
    aimed: bool = False
    "Whether liars were chosen among all rows, and not only drawn."
    aimed_liars: Count | None = None
    scattered_liars: Count | None = None
    "The same count for attackers who are drawn at random."
    guaranteed_liars: Count | None = None
    "What the clusterer provably survives."
    fresh_seeds: Count = 0
    fresh_breaks: Count = 0
    "The fresh seeds on which the list breaks the floor."
    refusals: Count = 0
    "Refits that lies made the clusterer refuse."
    check: ListCheck | None = None
    "Of that list, or else of the best one tried."
    harm: Harm | None = None
    claims: list[Claim] = Field(default_factory=list)
    traits: list[Trait] = Field(default_factory=list)
    sought_up_to: float | None = None
    "The largest share of all rows that was allowed to lie."
    curve: list[CurvePoint]
    "Empty if no attackers were drawn at random."

    @property
    def counts_attackers(self) -> bool:
        """Whether `liars` counts attackers, not all of whom lie, because the run did not record who does."""
        return bool(self.curve) and self.curve[0].liars is None

    @model_validator(mode="after")
    def _has_its_evidence(self) -> Self:
        if not self.curve and self.sought_up_to is None:
            raise ValueError("it does not say how many liars were tried")
        shown = self.check is not None or any(point.broken for point in self.curve)
        if self.status == CoalitionStatus.BROKEN and not (self.liars and shown):
            raise ValueError("it is broken, but by no liars")
        return self
