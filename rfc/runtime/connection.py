"""Joining a Ray cluster, or starting a private one."""

import logging
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import psutil
import ray
from ray._private import ray_constants
from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader
from ray._private.node import Node
from ray.exceptions import AuthenticationError

from rfc.errors import InputError
from rfc.runtime.pool import resolve_address

# psutil remembers when each process started, so it never kills a later one with the same id.
_SWEEP = """
import contextlib, psutil, sys
wanted = sys.stdin.readline().split()
processes = [each for each in psutil.process_iter() if str(each.pid) in wanted]
sys.stdin.read()
for each in processes:
    with contextlib.suppress(psutil.Error):
        each.kill()
"""


@contextmanager
def connect(address: str | None, n_cpus: int | None) -> Iterator[None]:
    """Use the caller's Ray if it is running, else join `address` or `RAY_ADDRESS`, else start a private one."""
    if ray.is_initialized():
        if address is not None:
            raise InputError(f"Ray is already running in this process, so it cannot also join {address}")
        yield
        return
    address = resolve_address(address)
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(private_ray(num_cpus=n_cpus))
        else:
            stack.callback(ray.shutdown)
            try:
                if address != "auto":  # Ray itself would retry a wrong address for many minutes
                    target = urlsplit(address if "://" in address else f"//{address}")
                    if target.port is None:
                        raise ValueError("write it as HOST:PORT")
                    socket.create_connection((target.hostname, target.port), timeout=10).close()
                ray.init(address, logging_level=logging.WARNING)
            except (OSError, ValueError, AuthenticationError) as error:
                raise InputError(f"cannot join Ray at {address}: {error}") from None
        yield


@contextmanager
def private_ray(**options: Any) -> Iterator[None]:
    """A local Ray that listens on loopback only and contacts nothing. The options go to `ray.init`."""
    settings = {
        # Despite its name this applies to Linux too: no route look-up, and every listener on loopback.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys():
        settings["RAY_AUTH_TOKEN"] = secrets.token_hex(32)  # or Ray would write one to the home folder
    with (
        mock.patch.dict(os.environ, settings),
        # The variable was read when Ray was imported.
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # The dashboard process asks three clouds' metadata addresses, even with it and statistics turned off.
        mock.patch.object(Node, "start_api_server"),
    ):
        # Ray caches its token, and this one must not outlive the instance.
        AuthenticationTokenLoader.instance().reset_cache()
        with ExitStack() as stack:
            stack.callback(AuthenticationTokenLoader.instance().reset_cache)
            sweeper = stack.enter_context(_start_sweeper())
            stack.callback(ray.shutdown)
            ray.init("local", include_dashboard=False, logging_level=logging.WARNING, **options)
            print(*_ray_processes(), file=sweeper.stdin, flush=True)
            yield


def _start_sweeper() -> subprocess.Popen[str]:
    """A process that kills those it is told of, when its input closes, as it does however this process ends.

    Ray's agents would outlive a killed driver by minutes, trying to report to the dead cluster.
    """
    return subprocess.Popen([sys.executable, "-c", _SWEEP], stdin=subprocess.PIPE, text=True, start_new_session=True)


def _ray_processes() -> Iterator[int]:
    node: Any = ray._private.worker._global_node
    for started in (each for kind in node.all_processes.values() for each in kind):
        yield started.process.pid
        yield from (child.pid for child in psutil.Process(started.process.pid).children(recursive=True))
