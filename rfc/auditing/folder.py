"""An audit's folder: what was asked, a run folder for each part, and the answer."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Any, TypeVar

import rfc
from rfc._util.errors import InputError
from rfc._util.limits import load_json
from rfc._util.result import Result
from rfc.results import lock, upgrade
from rfc.results.store import Store, inside

REQUEST, ANSWER, PAGE, LIARS = "request.json", "audit.json", "report.html", "liars.csv"
EARLIER = "earlier"  # holds a numbered folder for each answer that a later one has followed

R = TypeVar("R", bound=Result)


class Folder:
    """Without `out`, nothing is kept. An aggregate-only folder keeps no run, because runs hold people's rows."""

    def __init__(self, out: str | PathLike[str] | None, aggregate_only: bool = False) -> None:
        self._out, self.store = out, None if out is None else Store(out)
        self._aggregate_only = aggregate_only

    def part(self, name: str) -> str | None:
        return None if self._out is None or self._aggregate_only else inside(self._out, name)

    def recalled(self, name: str, kind: type[R], measure: Callable[[], R]) -> R:
        """A finding that has no run folder. It is kept in this file, so that a later sitting need not measure it."""
        if not self.store or self._aggregate_only:
            return measure()
        with suppress(OSError, ValueError):  # it is not there, or is damaged
            return kind.model_validate_json(self.store.read(name))
        found = measure()
        self.store.write(name, found.model_dump_json().encode())
        return found

    def check(self, identity: Mapping[str, Any]) -> None:
        """It must be empty, or hold the same audit."""
        store = self.store
        if not store:
            return
        with store.saving():
            names = store.names()
        if not names:
            return
        if REQUEST not in names:
            raise store.refusal("other files")
        try:
            before = upgrade.audit_request(dict(load_json(store.read(REQUEST), REQUEST)))
        except (OSError, TypeError, ValueError):
            raise InputError(f"{store.where(REQUEST)} is damaged; choose another output folder") from None
        if before["version"] != rfc.__version__:
            raise InputError(
                f"{store} holds an audit by rfc {before['version']}, which can be read but not continued, because "
                "today's answers may differ. rfc report and rfc.load_audit open it; choose another output folder"
            )
        if self._aggregate_only and not before.get("aggregate_only"):
            raise InputError(
                f"{store} holds an audit with people's rows, so it cannot become aggregate-only; choose another output "
                "folder, or write a page to share from this one with rfc report --aggregate-only --out FILE"
            )
        if before.get("aggregate_only") and not self._aggregate_only:
            raise store.refusal("an aggregate-only audit")
        for key, value in self._request(identity).items():
            if before.get(key) != value:
                raise store.refusal(f"an audit with different {key}")

    @contextmanager
    def taken(self, identity: Mapping[str, Any]) -> Iterator[None]:
        """An earlier answer is set aside, so that it is neither lost nor taken for that of an audit which stops."""
        store = self.store
        if not store:
            yield
            return
        store.make()
        held = lock.acquire(store)
        try:
            self.check(identity)
            store.write(REQUEST, json.dumps(self._request(identity), indent=2).encode())
            with store.saving():
                aside = _set_aside(store)
            yield
            if aside and store.read(f"{aside}/{ANSWER}") == store.read(ANSWER):
                store.remove_folder(aside if len(store.names(EARLIER)) > 1 else EARLIER)
        finally:
            with suppress(OSError, InputError):  # an error that is on its way says more
                held.release()

    def _request(self, identity: Mapping[str, Any]) -> Mapping[str, Any]:
        request = {**identity, "version": rfc.__version__}
        if not self._aggregate_only:
            return request
        digest = hashlib.sha256(json.dumps(identity["parameters"]).encode())  # one may have a value for each row
        return request | {"parameters": digest.hexdigest(), "aggregate_only": True}


def _set_aside(store: Store) -> str | None:
    """Move the answer's files into a new folder, and return its name. None if there is no answer."""
    folder, present = None, [name for name in (ANSWER, PAGE, LIARS) if store.exists(name)]
    if ANSWER in present:
        numbers = [int(name) for name in store.names(EARLIER) if name.isdecimal()]
        folder = f"{EARLIER}/{max(numbers, default=0) + 1}"
        store.make(folder)
        for name in present:
            store.write(f"{folder}/{name}", store.read(name))
    for name in present:
        store.remove(name)
    return folder
