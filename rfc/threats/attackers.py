"""Who may act in one trial, and who is scored."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from rfc._util.errors import InputError
from rfc.threats.seeds import Stream, derive_seed


def _rows_in(share: float, n_rows: int) -> int:
    return math.floor(share * n_rows + 1e-6)  # 0.29 x 100 falls just short of 29


def no_attacker(fraction: float, n_rows: int) -> InputError:
    return InputError(
        f"a fraction of {fraction} gives no attacker among {n_rows:,} rows; it must be at least 1/{n_rows}"
    )


@dataclass(frozen=True, eq=False)
class Attackers:
    rows: np.ndarray  # those who may act: a prefix of `pool`
    pool: np.ndarray  # the rows that were set aside for the attackers to come from
    scored: np.ndarray
    limit: int | None = None  # how many may act, if a search chooses who does; `rows` is then the whole pool

    @classmethod
    def draw(
        cls, eligible: np.ndarray, fraction: float, pool: float | None, seed: int, chosen: bool, everyone: bool
    ) -> Self:
        """`fraction` and `pool` are shares of all rows, rounded down. Both come from the `eligible` mask.

        The pool is not scored unless `everyone` is. Without one, a search chooses among all who are eligible.
        """
        n_rows = len(eligible)
        if fraction and not _rows_in(fraction, n_rows):
            raise no_attacker(fraction, n_rows)
        if pool is not None and pool < fraction:
            raise InputError(f"the attackers come from the pool, so fraction {fraction} exceeds pool {pool}")
        count, aside = _rows_in(fraction, n_rows), _rows_in(pool or fraction, n_rows)
        if aside > eligible.sum():
            raise InputError(
                f"only {eligible.sum():,} rows ({eligible.mean():.4g} of all) may be attackers, "
                f"too few for {'a fraction' if pool is None else 'a pool'} of {pool or fraction:g}"
            )
        order = np.random.default_rng(derive_seed(seed, Stream.ATTACKERS)).permutation(n_rows)
        order = order[np.argsort(~eligible[order], kind="stable")]
        scored = np.arange(n_rows) if everyone else np.sort(order[aside:])
        aside = int(eligible.sum()) if chosen and pool is None else aside
        order.flags.writeable = scored.flags.writeable = False  # searches see them
        return cls(order[: aside if chosen else count], order[:aside], scored, count if chosen else None)

    @property
    def size(self) -> int:
        """How many may act at once."""
        return self.limit or len(self.rows)
