"""Workers that sleep in place of clustering. They import little, so that a hundred fit on a small machine."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass


@dataclass
class Nap:
    """Carries the real job, and brings back real answers that were made beforehand."""

    job: bytes
    affinity: Hashable
    family: Hashable
    refits: int
    final: bool  # a replay, which has every score
    seconds: float  # for each refit

    def run(self, host: Mapping[bool, Sequence[bytes]]) -> list[bytes]:
        time.sleep(self.seconds * self.refits)
        answers = host[self.final]
        return [answers[(hash(self.job) + at) % len(answers)] for at in range(self.refits)]
