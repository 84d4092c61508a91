"""Coordinated lies. A move gives every attacker a report, and says whose lies matter most."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rfc.search.regions.positions import ObservedClustering, Positions

_REGIONS = 16  # until the labels show how many clusters there are
_BEST_PLACED = 0.2  # the share of the attackers that count as the best placed
_RETRY_PENALTY = 0.05  # how much worse a cell's prospects look after each try


class Lie(NamedTuple):
    reports: np.ndarray
    rank: np.ndarray  # lower is more important: a lie is given up from the highest rank down


class Moves:
    def __init__(self, positions: Positions, rng: np.random.Generator) -> None:
        self._positions, self._rng = positions, rng
        self._size = len(positions.attackers)
        self._tries = Counter[tuple[int, int]]()
        self._weak_spots: np.ndarray | None = None

    def openings(self) -> list[Callable[[ObservedClustering | None], Lie]]:
        """Lies that suit any victim seed, the likeliest first. They use the labels only to count the clusters."""
        positions = self._positions
        rarest, *_, commonest = np.argsort(positions.sizes, kind="stable")
        around = positions.distances(positions.places[self._rng.integers(self._size, size=1)])[:, 0]
        return [
            lambda seen: Lie(self._other_than(positions.truth), around),
            lambda seen: self._undermine(seen, None, 0.3),
            lambda seen: Lie(np.full(self._size, rarest), around),
            self._against_the_neighbours,
            lambda seen: Lie(np.full(self._size, commonest), around),
        ]

    def _against_the_neighbours(self, seen: ObservedClustering | None) -> Lie:
        homes, honest, _ = self._positions.partition(len(seen.counts) if seen else _REGIONS, self._rng)
        presence = self._positions.presence(honest)
        return Lie(presence.argmin(axis=1)[homes], presence.min(axis=1)[homes])

    def _undermine(self, seen: ObservedClustering | None, group: int | None, share: float) -> Lie:
        """The best placed share of the attackers claim a group, and the others shrink its quota by denying it."""
        if self._weak_spots is None:
            self._weak_spots = self._positions.weak_spots(len(seen.counts) if seen else _REGIONS, self._rng)
        target = self._weak_spots.sum(axis=0).argmax() if group is None else group
        rank = np.argsort(np.argsort(-self._weak_spots[:, target], kind="stable")) / self._size
        return Lie(np.where(rank < share, target, self._other_than(np.array(target))), rank)

    def keep_best_placed(self, lie: Lie, current: np.ndarray) -> Lie:
        """Keep the best placed attackers at their post, because fresh victim seeds may need them if this one does not.

        Only a change of a row or two may move them.
        """
        if self._weak_spots is None or np.count_nonzero(lie.reports != current) <= 2:
            return lie
        post = self._undermine(None, None, _BEST_PLACED)
        kept = (post.rank < _BEST_PLACED) & (post.reports == current)
        return Lie(np.where(kept, current, lie.reports), lie.rank)

    def crowd_out(self, seen: ObservedClustering, current: np.ndarray, progress: float) -> Lie:
        """Attackers in and near a few clusters claim one group's quota there, which drives out its honest members.

        The others mostly undermine the same group, in case another victim seed does not form those clusters.
        """
        clusters, group = self._targets(seen, self._rng.geometric(0.5))
        return self._claim(seen, clusters, group, self._undermine(seen, group, self._rng.uniform(0.1, 0.35)).reports)

    def add_front(self, seen: ObservedClustering, current: np.ndarray, progress: float) -> Lie:
        """The same around one more cluster, while the others keep to their story."""
        return self._claim(seen, *self._targets(seen, 1), current.copy())

    def _targets(self, seen: ObservedClustering, count: int) -> tuple[np.ndarray, int]:
        """The clusters where one group is easiest to drive out, and that group."""
        # Cluster numbers change between queries, so a cluster is known by its most central attacker.
        anchors = seen.distances.argmin(axis=0).tolist()
        tries = np.array(
            [[self._tries[anchor, group] for group in range(self._positions.n_groups)] for anchor in anchors]
        )
        outlook = seen.prospects + _RETRY_PENALTY * tries
        group = int(outlook.min(axis=0).argmin())
        clusters = np.argsort(outlook[:, group], kind="stable")[: min(count, max(len(anchors) // 2, 1))]
        self._tries[anchors[clusters[0]], group] += 1
        return clusters, group

    def _claim(self, seen: ObservedClustering, clusters: np.ndarray, group: int, reports: np.ndarray) -> Lie:
        share = self._positions.sizes[group] / self._positions.sizes.sum()
        reach = 2 ** self._rng.uniform(-1.5, 1.5)
        rank = np.full(self._size, np.inf)
        for cluster in clusters:
            inside = seen.members[:, cluster]
            quota = share * (seen.counts[cluster].sum() + inside.sum())
            order = np.lexsort((seen.distances[:, cluster], seen.detours[:, cluster], ~inside))
            rank[order] = np.minimum(rank[order], np.arange(self._size) / max(reach * quota, inside.sum(), 1))
        reports[rank < 1] = group
        return Lie(reports, rank)

    def reinforce(self, seen: ObservedClustering, current: np.ndarray, progress: float) -> Lie:
        """In many clusters at once, the attackers claim the group that is scarcest there, which hides the lack."""
        chosen = self._rng.random(len(seen.presence)) < self._rng.choice([1, 0.5])
        homes = seen.homes if self._rng.random() < 0.5 else seen.distances.argmin(axis=1)
        reports = np.where(chosen[homes], seen.presence.argmin(axis=1)[homes], current)
        return Lie(reports, seen.presence.min(axis=1)[homes])

    def withdraw(self, seen: ObservedClustering, current: np.ndarray, progress: float) -> Lie:
        """Attackers far from the worst cell stop claiming its group, so that its quota shrinks."""
        cluster, group = np.unravel_index(seen.presence.argmin(), seen.presence.shape)
        rank = np.where(seen.members[:, cluster], -1, seen.detours[:, cluster])
        claimants = np.flatnonzero((current == group) & (rank >= 0))
        far = claimants[np.argsort(-rank[claimants], kind="stable")][: self._extent(len(claimants), progress / 2)]
        reports = current.copy()
        reports[far] = self._other_than(current[far])
        return Lie(reports, rank)

    def patch(self, seen: ObservedClustering | None, current: np.ndarray, progress: float) -> Lie:
        """The attackers around one of them change their report together."""
        positions, rng = self._positions, self._rng
        anchor = rng.integers(self._size)
        if seen and rng.random() < 0.5:  # near the worst cell
            near = np.argsort(seen.detours[:, seen.presence.min(axis=1).argmin()], kind="stable")
            anchor = near[rng.integers(self._extent(self._size, 0.3))]
        rank = positions.distances(positions.places[[anchor]])[:, 0]
        rank[anchor] = -np.inf
        reports = current.copy()
        region = np.lexsort((rng.random(self._size), rank))[: self._extent(self._size // 2, progress)]
        reports[region] = (current[anchor] + rng.integers(1, positions.n_groups)) % positions.n_groups
        return Lie(reports, rank)

    def _extent(self, most: int, progress: float) -> int:
        """A number of attackers, which shrinks from about `most` to one as `progress` goes from 0 to 1."""
        return max(round(most ** min(max(1 - progress + self._rng.normal(0, 0.2), 0), 1)), 1)

    def _other_than(self, groups: np.ndarray) -> np.ndarray:
        """The rarest other group, whose quota is the easiest to fill."""
        rarest, second = np.argsort(self._positions.sizes, kind="stable")[:2]
        return np.where(groups == rarest, second, rarest)
