"""One writer at a time for a run folder."""

import json
import os
import secrets
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import filelock
import psutil

from rfc._util.errors import InputError, StorageError
from rfc._util.limits import load_json
from rfc.results.store import Store

_NAME = ".lock"
STALE = 60.0  # seconds after which a lease that was not renewed is free
_HELD: set[object] = set()  # the tokens of this process's leases


def acquire(store: Store) -> "DiskLock | Lease":
    return DiskLock(store) if store.local else Lease(store)


class DiskLock:
    """The system releases it when its process ends, however that happens."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = filelock.FileLock(store.where(_NAME), timeout=0, mode=0o600, thread_local=False)
        with store.saving():
            try:
                self._lock.acquire()
            except filelock.Timeout:
                raise InputError(f"another process is writing to {store}") from None

    def check(self) -> None:
        """It cannot be lost."""

    def release(self) -> None:
        """The file goes while it is locked, or else it might be the next writer's lock by then."""
        try:
            self._store.remove(_NAME)
        except StorageError:  # Windows removes no open file, so there the next writer's is safe
            self._lock.release()
            self._store.remove(_NAME)
        finally:
            self._lock.release()


def _is_alive(holder: dict[str, Any]) -> bool:
    """For a lease from this machine. This process leaves one behind if Ctrl-C comes as it takes or releases it."""
    return holder["token"] in _HELD if holder["process"] == os.getpid() else psutil.pid_exists(holder["process"])


class Lease:
    """A file that its writer renews. Object stores have no locks, so two that start at one moment may both get it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._me = {"host": socket.gethostname(), "process": os.getpid(), "token": secrets.token_hex(8)}
        holder = self._holder()
        dead = holder.get("host") == self._me["host"] and not _is_alive(holder)
        if holder and not dead and time.time() - holder["renewed"] < STALE:
            raise InputError(
                f"another process, on {holder['host']}, is writing to {store}; if it has died, try again in {STALE:g} s"
            )
        self._renew()
        self._released, self._lost = threading.Event(), False
        self.check()
        self._keeper = threading.Thread(target=self._keep, daemon=True)
        self._keeper.start()
        _HELD.add(self._me["token"])

    def check(self) -> None:
        """It reads the lease afresh, so that of two writers who both got it, one stops before it writes more."""
        with self._store.saving():
            self._lost = self._lost or not self._mine()
        if self._lost:
            raise InputError(f"another process has started writing to {self._store}")

    def release(self) -> None:
        _HELD.discard(self._me["token"])
        self._released.set()
        self._keeper.join()
        if self._mine():
            self._store.remove(_NAME)

    def _holder(self) -> dict[str, Any]:
        try:
            return load_json(self._store.read(_NAME) or "{}", self._store.where(_NAME))
        except FileNotFoundError:
            return {}

    def _mine(self) -> bool:
        return self._holder().get("token") == self._me["token"]

    def _renew(self) -> None:
        self._store.write(_NAME, json.dumps(self._me | {"renewed": time.time()}).encode())

    def _keep(self) -> None:
        while not self._lost and not self._released.wait(STALE / 6):
            with suppress(OSError, StorageError):  # the next write of results reports an outage
                self._lost = not self._mine()
                if not self._lost:
                    self._renew()
