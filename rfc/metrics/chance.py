"""Whether chance alone explains a balance below the floor.

Each cell is tested by itself, so that a tiny segment, whose mix is all chance, hides no large one that is skewed.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import hypergeom

from rfc.metrics import counts
from rfc.metrics.cells import Mix, as_people

LEVEL = 0.05
_MOST_PEOPLE = 1e9
_STEP = 1.1


def chance(mixes: Sequence[Mix], floor: float, times: float = 1) -> float:
    """At most how often groups that are shuffled over the people give a cell as skewed as one below the floor.

    It is Fisher's exact test of each cell, times the number of tests. With `times`, there are that many times the
    people, in the same shares.
    """
    least = min(_least_tail(mix, floor, times) for mix in mixes)
    # Of two clusters, or of two groups, each mirrors the other.
    tests = sum(math.prod(1 if size == 2 else size for size in mix.held.shape) for mix in mixes)
    return min(2 * least * tests, 1.0)


def people_to_settle(mixes: Sequence[Mix], floor: float, n_people: int) -> int | None:
    """About how many people in the same shares would be beyond chance. None if no likely number would."""
    times = _STEP
    while chance(mixes, floor, times) > LEVEL:
        times *= _STEP
        if times * n_people > _MOST_PEOPLE:
            return None
    unit = 10 ** max(int(math.log10(times * n_people)) - 1, 0)
    return math.ceil(times * n_people / unit) * unit


def _least_tail(mix: Mix, floor: float, times: float) -> float:
    below = counts.cell_balances(mix.held) < floor
    if not below.any():
        return 1.0
    held, sizes, squares = mix.held, mix.sizes, mix.squares[:, None]
    inside = as_people(held, sizes, squares)
    outside = as_people(held.sum(axis=0) - held, sizes.sum() - sizes, squares.sum() - squares)
    count, size, other_count, other_size = (
        np.rint(times * np.broadcast_to(each, held.shape)[below]) for each in (*inside, *outside)
    )
    shuffled = size + other_size, count + other_count, size
    return float(np.minimum(hypergeom.cdf(count, *shuffled), hypergeom.sf(count - 1, *shuffled)).min())
