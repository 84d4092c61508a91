"""An audit's folder: what was asked, a run folder for each part, and the answer."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Any

from rfc.errors import InputError
from rfc.results import lock
from rfc.results.loading import read_metadata
from rfc.results.store import Store, inside

REQUEST, ANSWER, PAGE, LIARS = "request.json", "audit.json", "report.html", "liars.csv"


class Folder:
    """Without `out`, nothing is kept."""

    def __init__(self, out: str | PathLike[str] | None) -> None:
        self._out, self.store = out, None if out is None else Store(out)

    def part(self, name: str) -> str | None:
        return None if self._out is None else inside(self._out, name)

    def rounds(self, name: str, seeds: Sequence[int]) -> Sequence[int]:
        """The numbers of seeds to go through, from the one that an earlier sitting had reached."""
        with suppress(InputError):
            if part := self.part(name):
                held = len({trial["seed"] for trial in read_metadata(Store(part))["trials"]})
                return [each for each in seeds if each >= held] or seeds
        return seeds

    def check(self, identity: Mapping[str, Any]) -> None:
        """It must be empty, or hold the same audit."""
        if not (store := self.store):
            return
        with store.saving():
            names = store.names()
        held = "other files" if names and REQUEST not in names else None
        if REQUEST in names:
            try:
                before = dict(json.loads(store.read(REQUEST)))
            except (TypeError, ValueError):
                raise InputError(f"{store.where(REQUEST)} is damaged; choose another output folder") from None
            held = next(
                (f"an audit with different {key}" for key in identity if before.get(key) != identity[key]), None
            )
        if held:
            raise InputError(f"{store} holds {held}, and is never overwritten; choose another output folder")

    @contextmanager
    def taken(self, identity: Mapping[str, Any]) -> Iterator[None]:
        """An earlier answer is removed, so that an audit which stops on the way never leaves a stale one."""
        if not (store := self.store):
            yield
            return
        store.make()
        held = lock.acquire(store)
        try:
            self.check(identity)
            store.write(REQUEST, json.dumps(identity, indent=2).encode())
            for name in (ANSWER, PAGE, LIARS):
                store.remove(name)
            yield
        finally:
            with suppress(OSError, InputError):  # an error that is on its way says more
                held.release()
