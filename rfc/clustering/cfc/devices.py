"""Where CFC trains, and how a GPU is kept busy.

An epoch is some 200 small kernels. Started one by one from Python, they leave a GPU idle most of the time. So a fit
records its epoch once, as a CUDA graph, and replays that. Several fits run side by side, each on a stream of its own.
They share no kernel, so a fit gives the same labels in any company.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch

from rfc._util.errors import InputError

T = TypeVar("T")


def choose_device(name: str) -> torch.device:
    """Ray's GPUs may be logical ones, so torch decides."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device is 'cuda', but torch finds no GPU; use 'auto' or 'cpu'")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Replayed:
    """A step that always works on the same tensors. The first call runs it, and records it for the later calls."""

    def __init__(self, step: Callable[[], None]) -> None:
        self._step = step
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._graph is not None:
            self._graph.replay()
            return
        self._step()  # this also makes the optimiser's state, which a recording would reset at each replay
        self._graph = torch.cuda.CUDAGraph()
        self._graph.capture_begin(capture_error_mode="thread_local")
        try:
            self._step()
        finally:
            self._graph.capture_end()


def side_by_side(fits: Sequence[Generator[None, None, T]], device: torch.device) -> list[T]:
    """Give the fits a step each in turn, and return what each ends with. torch has 32 streams, so that is the most."""
    backend = torch.get_device_module(device)
    running = {place: (fit, backend.Stream()) for place, fit in enumerate(fits)}
    results: dict[int, T] = {}
    while running:
        for place, (fit, stream) in list(running.items()):
            with backend.stream(stream):
                try:
                    next(fit)
                except StopIteration as end:
                    results[place] = end.value
                    del running[place]
    if device.type == "cuda":
        torch.cuda.empty_cache()  # no later fit can use the memory of a graph that has gone
    return [results[place] for place in range(len(fits))]
