"""Who may lie, who is scored, and which seeds a trial meets. All of it follows from the trial's seed."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Self

import numpy as np

from rfc import checks
from rfc.errors import InputError


class Stream(IntEnum):
    """Independent random streams of one seed. Changing a number changes every result."""

    ATTACKERS = 1
    RELABELLING = 2
    SEARCH = 3
    VICTIM = 4
    SILHOUETTES = 5


@lru_cache(4096)
def derive_seed(seed: int, stream: Stream, index: int = 0) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(stream, index)).generate_state(1)[0] >> 1)


def _rows_in(share: float, n_rows: int) -> int:
    return math.floor(share * n_rows + 1e-6)  # 0.29 x 100 falls just short of 29


def _are_codes(values: np.ndarray, n_groups: int) -> bool:
    if values.dtype.kind in "iu" and values.size:  # as nearly always, and far quicker
        return bool(values.min() >= 0 and values.max() < n_groups)
    return bool(np.isin(values, np.arange(n_groups)).all())


def no_attacker(fraction: float, n_rows: int) -> InputError:
    return InputError(
        f"a fraction of {fraction} gives no attacker among {n_rows:,} rows; it must be at least 1/{n_rows}"
    )


@dataclass(frozen=True, eq=False)
class Threat:
    """The attackers may report any group. The rows outside `unscored` are scored, with their true groups."""

    attackers: np.ndarray  # a prefix of `unscored`
    unscored: np.ndarray
    scored: np.ndarray
    max_liars: int | None = None  # if a search chooses who lies; the attackers are then the whole pool

    @classmethod
    def draw(
        cls,
        n_rows: int,
        fraction: float,
        pool: float | None,
        seed: int,
        eligible: np.ndarray | None = None,
        chosen: bool = False,
    ) -> Self:
        """`fraction` and `pool` are shares of all rows, rounded down. Both come from the `eligible` mask."""
        n_attackers = _rows_in(checks.share(fraction, "fraction"), n_rows)
        if fraction and not n_attackers:
            raise no_attacker(fraction, n_rows)
        if pool is not None and checks.share(pool, "pool") < fraction:
            raise InputError(f"the attackers come from the pool, so fraction {fraction} exceeds pool {pool}")
        n_unscored = n_attackers if pool is None else _rows_in(pool, n_rows)
        order = np.random.default_rng(derive_seed(seed, Stream.ATTACKERS)).permutation(n_rows)
        if eligible is not None:
            if n_unscored > eligible.sum():
                raise InputError(
                    f"only {eligible.sum():,} rows ({eligible.mean():.4g} of all) may be attackers, "
                    f"too few for {'a fraction' if pool is None else 'a pool'} of {pool or fraction:g}"
                )
            order = order[np.argsort(~eligible[order], kind="stable")]
        unscored, scored = order[:n_unscored], np.sort(order[n_unscored:])
        return cls(unscored, unscored, scored, n_attackers) if chosen else cls(order[:n_attackers], unscored, scored)

    @property
    def size(self) -> int:
        """How many may lie at once."""
        return self.max_liars or len(self.attackers)

    def reported(self, groups: np.ndarray, candidate: np.ndarray) -> np.ndarray:
        """Every row's group code as the clusterer sees it."""
        reported = groups.copy()
        reported[self.attackers] = candidate
        return reported

    def admit(self, candidate: np.ndarray, n_groups: int, groups: np.ndarray | None = None) -> np.ndarray:
        """A compact copy of a search's candidate, which must name one existing group per attacker."""
        candidate = np.asarray(candidate)
        if candidate.shape != self.attackers.shape or not _are_codes(candidate, n_groups):
            raise ValueError(f"a candidate must hold {len(self.attackers)} group codes below {n_groups}")
        if self.max_liars and groups is not None and (candidate != groups[self.attackers]).sum() > self.max_liars:
            raise ValueError(f"a candidate must not hold more than {self.max_liars} lies")
        return candidate.astype(np.min_scalar_type(n_groups))

    def random_relabelling(self, n_groups: int, seed: int) -> np.ndarray:
        """The papers' baseline: every attacker reports a group drawn uniformly, perhaps the true one.

        Where a search chooses who lies, this covers only the first `size` attackers, who are a random choice.
        """
        rng = np.random.default_rng(derive_seed(seed, Stream.RELABELLING))
        return rng.integers(n_groups, size=self.size)
