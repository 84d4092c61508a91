"""A local Ray that listens on loopback only and contacts nothing. Only this needs Ray's internals."""

import logging
import os
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from pkgutil import resolve_name
from typing import Any
from unittest import mock

import psutil
import ray

from rfc._util.errors import InputError

_TRACED = "2.61"  # the release whose system calls the tests trace; others may contact the outside in other ways
_WITHOUT = "use --workers 0 to run without Ray, or --address to join a cluster"
_DIED = (
    "the local Ray has died, as it does when its agent is killed or runs out of memory. The same command resumes a "
    f"run that has a folder; if this happens again, {_WITHOUT}"
)
_SETTINGS = {
    # Despite its name this applies to Linux too: no route look-up, and every listener on loopback.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would copy the working folder, with the user's data, and leave the copy behind.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_PATCHES: dict[str, object] = {
    # The variables above were read when Ray was imported.
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,
    "ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
    # The dashboard process asks three clouds' metadata addresses, even with it and statistics turned off.
    "ray._private.node.Node.start_api_server": mock.Mock(),
}
_TOKENS = "ray._private.authentication.authentication_token_setup:AuthenticationTokenLoader"
_RAYLETS: list[subprocess.Popen[bytes]] = []  # of the private Ray that is running
# psutil remembers when each process started, so it never kills a later one with the same id.
_SWEEP = """
import contextlib, psutil, sys
wanted, agents = sys.stdin.readline().split(), sys.stdin.readline().split()
processes = [each for each in psutil.process_iter() if str(each.pid) in wanted]
in_order, alive = sys.stdin.read(), set()
for each in processes:
    with contextlib.suppress(psutil.Error):
        alive |= {str(each.pid)} if each.is_running() and each.status() != psutil.STATUS_ZOMBIE else set()
if not in_order and set(agents) - alive:
    print("error:", sys.argv[1], file=sys.stderr, flush=True)
for each in processes:
    with contextlib.suppress(psutil.Error):
        each.kill()
"""


@contextmanager
def private_ray(**options: Any) -> Iterator[None]:
    """The options go to `ray.init`. A version of Ray that cannot be made private is not started."""
    settings = dict(_SETTINGS)
    if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys():
        settings["RAY_AUTH_TOKEN"] = secrets.token_hex(32)  # or Ray would write one to the home folder
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, settings))
        try:
            for name, value in _PATCHES.items():
                stack.enter_context(mock.patch(name, value))
            forget_token = resolve_name(_TOKENS).instance().reset_cache  # this one must not outlive the instance
            attrgetter("_private.worker._global_node")(ray)
            known = ray.__version__.startswith(f"{_TRACED}.")
        except (ImportError, AttributeError):
            known = False
        if not known:
            raise InputError(
                f"rfc cannot be sure that a local Ray {ray.__version__} stays private, so it starts none; "
                f"install Ray {_TRACED}, or {_WITHOUT}"
            )
        forget_token()
        stack.callback(forget_token)
        sweeper = stack.enter_context(_start_sweeper())
        stack.callback(ray.shutdown)
        try:
            ray.init("local", include_dashboard=False, logging_level=logging.WARNING, **options)
        except Exception as error:  # a bare one, if the node's agent dies as it starts
            raise InputError(f"the local Ray did not start: {' '.join(str(error).split())}; {_WITHOUT}") from None
        node: Any = ray._private.worker._global_node
        os.chmod(node.get_session_dir_path(), 0o700)  # its logs and spilled objects may hold people's rows
        processes = dict(_processes_of(node))
        agents = [
            pid for pid, command in processes.items() if re.search(r"^ray::\w+Agent|agent(\.py|/main\.py)$", command)
        ]
        print(*processes, file=sweeper.stdin)
        print(*agents, file=sweeper.stdin, flush=True)
        stack.callback(print, "ending in order", file=sweeper.stdin, flush=True)
        _RAYLETS[:] = [started.process for started in node.all_processes["raylet"]]
        stack.callback(_RAYLETS.clear)
        yield


def check_alive() -> None:
    """Some seconds after a private node is killed, Ray ends the driver's process without a word. This comes first."""
    if any(raylet.poll() is not None for raylet in _RAYLETS):
        raise InputError(_DIED)


def _start_sweeper() -> subprocess.Popen[str]:
    """A process that kills those it is told of, when its input closes, as it does however this process ends.

    Ray's agents would outlive a killed driver by minutes, trying to report to the dead cluster. And when an agent
    dies, Ray ends the driver at once and without a word, so only another process can say what happened.
    """
    return subprocess.Popen(
        [sys.executable, "-c", _SWEEP, _DIED], stdin=subprocess.PIPE, text=True, start_new_session=True
    )


def _processes_of(node: Any) -> Iterator[tuple[int, str]]:
    """Each one's id, and its title or else its script."""
    for started in (psutil.Process(each.process.pid) for kind in node.all_processes.values() for each in kind):
        for process in (started, *started.children(recursive=True)):
            with suppress(psutil.Error):
                words = process.cmdline()
                yield process.pid, next((word for word in words[:3] if word.endswith(".py")), "".join(words[:1]))
