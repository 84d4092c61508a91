"""Everything random in a trial follows from its one seed."""

from enum import IntEnum
from functools import lru_cache

import numpy as np


class Stream(IntEnum):
    """Independent random streams of one seed. Changing a number changes every result."""

    ATTACKERS = 1
    BASELINE = 2
    SEARCH = 3
    VICTIM = 4
    SILHOUETTES = 5
    MISTAKES = 6
    CANARIES = 7
    FLIPS = 8


@lru_cache(4096)
def derive_seed(seed: int, stream: Stream, index: int = 0) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(stream, index)).generate_state(1)[0] >> 1)
