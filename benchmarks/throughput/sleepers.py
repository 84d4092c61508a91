"""Workers that sleep in place of clustering. They import little, so that dozens fit on a small machine."""

import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Woken(NamedTuple):
    pickled: bytes
    home_of: Hashable


@dataclass
class Nap:
    """Carries the real job, and brings back a real result of its `kind` that was made beforehand."""

    job: bytes
    affinity: Hashable
    family: Hashable
    kind: Hashable
    seconds: float
    home_of: Hashable = None
    urgent: bool = False
    loyalty: float = 0

    def run(self, host: Mapping[Hashable, bytes]) -> Woken:
        time.sleep(self.seconds)
        return Woken(host[self.kind], self.home_of)
