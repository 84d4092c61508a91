"""What the attacker knows, from which every family of lies draws its rankings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rfc.search.aimed.aiming import Aim, Lies, Weaknesses, aims, categories_of, lowest, remoteness_from
from rfc.search.base import Problem
from rfc.search.regions.positions import embedding

_LEADS = 16
_FURTHER = 0.7  # with no floor to aim at, it aims where balance would first fall to this share of what it is


class Move(NamedTuple):
    """Who may lie, as places in `Problem.attackers`, and the group that they claim."""

    who: np.ndarray
    claim: int


@dataclass(eq=False)
class Lead:
    """A ranking whose first `size` people lowered the value by `harm`, and the labels that they brought about."""

    family: str
    ranking: Lies
    size: int
    harm: float
    labels: np.ndarray
    aims: list[Aim] | None = None  # at those labels, once they are needed


def further(balance: float) -> float:
    return _FURTHER * balance


@dataclass(eq=False)
class Scene:
    problem: Problem
    seen: Sequence[Weaknesses]  # the clusterings without lies
    rng: np.random.Generator
    size: int = 1  # how many liars are being tried
    leads: list[Lead] = field(default_factory=list)  # the most harmful first

    @cached_property
    def truth(self) -> np.ndarray:
        return self.problem.groups[self.problem.attackers]

    @cached_property
    def points(self) -> np.ndarray:
        return embedding(self.problem)[self.problem.attackers]

    @property
    def most(self) -> int:
        return self.problem.max_liars or len(self.truth)

    @cached_property
    def aims(self) -> list[Aim]:
        return aims(self.problem, self.seen, self.most)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.problem.groups, minlength=self.problem.n_groups)

    @cached_property
    def switches(self) -> list[Move]:
        """The members of one group, as it was before any merging, claim another.

        Small groups come first, because each lie moves their figures most. So do switches to and from the largest.
        """
        reports = [each.levels for each in categories_of(self.problem).reports]
        _, kinds, sizes = np.unique(reports, axis=1, return_inverse=True, return_counts=True)
        largest = self._sizes.argmax()
        switches = []
        for kind in np.argsort(sizes, kind="stable"):
            who = np.flatnonzero(kinds.ravel()[self.problem.attackers] == kind)
            claims = np.argsort(self._sizes, kind="stable").tolist() if len(who) else []
            switches += [Move(who, claim) for claim in claims if claim != self.truth[who[0]]]
        return sorted(switches, key=lambda move: largest not in (move.claim, self.truth[move.who[0]]))

    @cached_property
    def moves(self) -> list[Move]:
        """For each value of each attribute, the rarest first, others join it or its holders leave. Then switches."""
        attributes = categories_of(self.problem).each
        values = [each.levels == level for each in attributes for level in range(len(each.names))]
        moves = []
        for holds in sorted(values, key=lambda holds: self._sizes[holds].sum()):
            if holds.any() and not holds.all():
                moves.append(
                    Move(np.flatnonzero(~holds[self.truth]), int(np.where(holds, self._sizes, np.inf).argmin()))
                )
                moves.append(Move(np.flatnonzero(holds[self.truth]), int(np.where(holds, -1, self._sizes).argmax())))
        distinct = {(move.who.tobytes(), move.claim): move for move in moves if len(move.who)}
        return [*distinct.values(), *self.switches] if len(self.switches) > 2 else list(distinct.values())

    def ranked(self, move: Move, order: np.ndarray) -> Lies:
        """Those who can make the move, the lowest in `order` first."""
        who = move.who[lowest(order[move.who], self.most)]
        return Lies(who, np.full(len(who), move.claim))

    def around(self, move: Move, centre: np.ndarray) -> Lies:
        return self.ranked(move, remoteness_from(self.problem, centre))

    def note(self, lead: Lead) -> None:
        """Leads are ranked by their harm for each liar. Of equals the newest leads, so that plateaus are crossed."""
        leads = [each for each in [lead, *self.leads] if each is lead or each.ranking is not lead.ranking]
        leads.sort(key=lambda each: -each.harm / max(each.size, self.size))
        self.leads = [each for each in leads[:_LEADS] if each.harm > 0]

    def lead(self) -> Lead:
        """One of the leads, most often the first."""
        return self.leads[min(self.rng.geometric(0.4), len(self.leads)) - 1]

    def aimed_after(self, lead: Lead) -> Lies:
        """Those deepest inside a cluster that the lead has weakened."""
        if lead.aims is None:
            lead.aims = aims(self.problem, [Weaknesses(self.problem, lead.labels, further)], self.most, targets=3)
        return lead.aims[min(self.rng.geometric(0.6), len(lead.aims)) - 1].lies if lead.aims else lead.ranking
