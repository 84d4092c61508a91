"""Workers that sleep in place of clustering. They import little, so that a hundred fit on a small machine."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass


@dataclass
class Nap:
    """Carries the real job, and brings back real results of its `kind` that were made beforehand."""

    job: bytes
    affinity: Hashable
    family: Hashable
    kind: str
    count: int
    seconds: float

    def run(self, host: Mapping[str, Sequence[bytes]]) -> list[bytes]:
        time.sleep(self.seconds)
        results = host[self.kind]
        return [results[(hash(self.job) + at) % len(results)] for at in range(self.count)]
