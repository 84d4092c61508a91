"""Joining a Ray cluster, or starting a private one."""

import logging
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError

from rfc._util.errors import InputError
from rfc.engine.workers.pool import resolve_address
from rfc.engine.workers.private import private_ray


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
            except (OSError, ValueError, RuntimeError, RayError) as error:
                cause = " ".join(str(error).split())
                if "mismatch" in cause:
                    cause += ". Use the cluster's versions here, or send the command with ray job submit"
                raise InputError(f"cannot join Ray at {address}: {cause}") from None
        yield
