"""Limits on BLAS and OpenMP threads. Sums depend on how they are split, so equal results need equal threads."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

# The controller sees only the libraries that are loaded when it is made.
import scipy.linalg  # noqa: F401
import sklearn.cluster  # noqa: F401
from threadpoolctl import ThreadpoolController

RESERVED_GPUS = "RFC_RESERVED_GPUS"  # the variable in which a worker notes what Ray has reserved for it


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def limit_threads(n_threads: int = 1) -> AbstractContextManager[Any]:
    return _controller().limit(limits=n_threads)
