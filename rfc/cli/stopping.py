"""Ctrl-C ends a command promptly, also while it is in compiled code, where Python cannot interrupt it."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 1.5  # to save slow trials' answers, and to stop the workers in order
STOPPED = "Stopped. If the command has an output folder, running it again resumes it."
_STATUS = 130
_SHOW_CURSOR = "\x1b[?25h"  # which a progress bar hides


@contextmanager
def promptly() -> Iterator[None]:
    """End the process if the block outlasts Ctrl-C by more than the grace. It is for the main thread.

    That loses no finished trial: every file is whole or absent, and a private Ray ends with its driver.
    """
    heard, told = socket.socketpair()
    told.setblocking(False)
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(heard, ended), daemon=True)
    before = signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)  # is written to at once, whatever runs
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        ended.set()
        told.close()
        watcher.join()
        heard.close()


def _watch(heard: socket.socket, ended: threading.Event) -> None:
    for numbers in iter(lambda: heard.recv(64), b""):
        if signal.SIGINT not in numbers:
            continue
        in_time = ended.wait(GRACE_SECONDS)
        cursor = _SHOW_CURSOR if sys.stderr.isatty() else ""
        print(f"{cursor}\n{STOPPED}", file=sys.stderr, flush=True)
        if not in_time:
            os._exit(_STATUS)
        return
