"""The options of an attack, and of the search for the smallest coalition."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from rfc._util.errors import InputError
from rfc.spec.base import Many, option
from rfc.spec.names import SCORED, SEARCHES, THREATS
from rfc.spec.run import TIME_LIMIT, TrialSpec
from rfc.spec.values import Count, Flag, Natural, Number, Positive, Several, Share, among, checked, must

DEFAULT_THREAT, DEFAULT_SEARCH, DEFAULT_FRACTION = "groups", "regions", 0.15
AIMED = "aimed"
DEFAULT_RADIUS = 1.0
MARGIN = 0.05
FLOOR = 0.8  # on balance: the four-fifths rule


class PoisoningSpec(TrialSpec):
    """What an attack and a coalition search have in common."""

    threat: Annotated[str, among(THREATS)] = option(
        DEFAULT_THREAT, "NAME", str, f"What the attackers may change: {', '.join(THREATS)}."
    )
    radius: Positive | None = option(
        None, "R", float, f"How far the threat features moves a row, in deviations. Default: {DEFAULT_RADIUS:g}."
    )
    changeable: Several[Any] | None = option(
        None, "A,B", str | int, "The columns that the threat features may change. Default: all numbers.", Many.COMMAS
    )
    search: Several[Any] | None = option(
        None,
        "A,B",
        str,
        f"Any of {', '.join(SEARCHES)}, or your own. Default: {DEFAULT_SEARCH}, {AIMED} to choose among all rows, or "
        "crowding for the other threats.",
        Many.COMMAS,
    )
    objective: Several[Any] = option(
        "balance", "A,B", str, 'A fairness metric, a sum such as "5*balance+entropy", or your own.', Many.COMMAS
    )
    scored: Annotated[str, among(SCORED, "choice of scored rows")] | None = option(
        None,
        "WHO",
        str,
        "everyone, or the others: all but the attackers and their pool. Default: others, unless "
        "the attackers are chosen with no pool or list.",
    )
    pool: Share | None = option(None, "F", float, "Share of all rows that the attackers come from.")
    budget: Count = option(50, "N", int, "Queries per trial. A query is one refit.")
    replays: Natural = option(3, "N", int, "Fresh victim seeds on which each attack is scored again.")
    only_objective: Flag = option(False, "", bool, "Give the replays no score but the objective, which is quicker.")
    attackers: Any = option(
        None, "FILE", Path, "The only rows that may lie: a file with the column row, or in Python positions or a mask."
    )
    attacker_group: Any = option(None, "NAME", str | int, "Only members of this group may lie.")
    time_limit: Positive | None = option(*TIME_LIMIT)

    @model_validator(mode="after")
    def _of_this_threat(self) -> Self:
        if self.threat != "features" and (self.radius or self.changeable):
            raise InputError(f"radius and changeable are for the threat features, not for {self.threat}")
        return self


class AttackSpec(PoisoningSpec):
    fraction: Several[Share] | None = option(
        None,
        "F,G",
        float,
        f"Share of all rows that may lie. Default: {DEFAULT_FRACTION}, or all given attackers.",
        Many.COMMAS,
    )
    choose_attackers: Flag = option(False, "", bool, "Let the search choose who lies, from the pool if there is one.")
    batch_size: Count | None = option(None, "N", int, "Candidates proposed at once. Default: the search's own.")
    perturbation: Any = option(
        None,
        "FILE",
        Path,
        "Lies to score instead of searching: a table with the columns row and reported_group, "
        "or in Python also a mapping from row to group, or every row's reported group.",
    )
    margin: Share = option(MARGIN, "F", float, "The harm that counts for the verdict, as a share of the clean score.")


class CoalitionSpec(PoisoningSpec):
    floor: Number = option(FLOOR, "F", float, "The least acceptable score, or the most where lower is fairer.")
    max_fraction: Share = option(0.3, "F", float, "The largest share of liars to try.")
    choose_attackers: Flag | None = option(
        None,
        "",
        bool,
        "Whether the liars are chosen, or only drawn at random. Default: chosen, unless there is a "
        "pool or a list of attackers, or only the others are scored.",
    )
    aimed_budget: Annotated[int, Field(ge=150), must("a whole number of at least 150")] = option(
        400, "N", int, "All the refits for finding the chosen liars, and for checking them on fresh seeds."
    )
    scattered: Flag | None = option(
        None, "", bool, "Whether to count the liars who are drawn at random too, which takes long. Default: yes."
    )
    precision: Share = option(0.1, "F", float, "Find the number of random attackers to this share of itself.")

    @model_validator(mode="after")
    def _replayed(self) -> Self:
        checked(Count, self.replays, "replays")
        if not (self.aims or self.draws):
            raise InputError("with these options the liars can only be drawn at random, so leave out --no-scattered")
        return self

    @property
    def draws(self) -> bool:
        """Whether it looks for the fewest attackers who are drawn at random."""
        return self.scattered is not False

    @property
    def aims(self) -> bool:
        """Whether it looks for the fewest liars among all rows, besides drawing attackers at random."""
        free = self.pool is None and self.attackers is None and self.scored != "others"
        steered = self.choose_attackers and self.search not in (None, [AIMED])  # that search then does the choosing
        return free and self.threat == DEFAULT_THREAT and self.choose_attackers is not False and not steered

    def largest_attack(self) -> AttackSpec:
        """The one whose halvings and bisections give the curve."""
        shared = {name: getattr(self, name) for name in PoisoningSpec.model_fields}
        shared |= {"scored": "everyone"} if self.aims else {"choose_attackers": bool(self.choose_attackers)}
        return AttackSpec(**shared, fraction=[self.max_fraction])
