"""Shares the queries out among the families of lies: some to each in turn, and the rest to those that lead."""

from collections.abc import Iterator
from itertools import chain, cycle

from rfc._util.threads import limit_threads
from rfc.search.aimed.aiming import Lies
from rfc.search.aimed.families import FAMILIES
from rfc.search.aimed.scene import Scene

# The simplest attacks, which even a small budget should reach.
OPENING = ("depth", "depth", "depth", "extremes", "extremes", "depth", "share", "ball", "boundary", "share")


class Ensemble:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._streams = {name: family(scene) for name, family in FAMILIES.items()}
        self._turns = self._schedule()

    def draw(self, size: int) -> tuple[str, Lies] | None:
        """A family and its next ranking, of which `size` people will lie. None if all the families are used up."""
        self.scene.size = size
        with limit_threads():
            while self._streams:
                name = next(self._turns)
                ranking = next(self._streams[name], None) if name in self._streams else None
                if ranking is None:
                    self._streams.pop(name, None)
                elif ranking.size:
                    return name, ranking.first(self.scene.most)
        return None

    def _schedule(self) -> Iterator[str]:
        """After the opening, half of the turns go to the leads: to their families, and to varying their lists."""
        yield from OPENING
        for name in cycle(chain(FAMILIES, ["extremes", "ball", "share"])):
            yield name
            if self.scene.leads:
                yield self.scene.lead().family if self.scene.rng.random() < 0.6 else "transfer"
