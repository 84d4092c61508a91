"""CFC's second stage: train an encoder and k centres, for several candidates in one pass.

The candidates have their own weights, stacked along the first axis. They share the initial values, the dropout masks
and the batches, so each ends as it would alone. The host waits for the device only when it checks for an early stop.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rfc.clustering.cfc import losses
from rfc.clustering.cfc.consensus import Consensus
from rfc.clustering.cfc.params import CFCParams
from rfc.errors import InputError

CHECK_EVERY = 50  # epochs
_DENSE_ROWS = 5_000  # all their weights take 100 MB
_BLOCK_ROWS = 20_000
_MASKS = 1_000_000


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


class Neighbours:
    """The consensus weights among any batch of rows."""

    def __init__(self, consensus: Consensus, device: torch.device) -> None:
        self._cells = torch.tensor(consensus.cells, device=device)
        self._core = torch.tensor(consensus.core, device=device)
        self._all = self._among(self._cells) if len(self._cells) <= _DENSE_ROWS else None

    def __call__(self, rows: Tensor) -> Tensor:
        return (
            self._among(self._cells[rows])
            if self._all is None
            else self._all.take(rows[:, None] * len(self._all) + rows)
        )

    def _among(self, cells: Tensor) -> Tensor:
        left = functional.embedding_bag(cells, self._core, mode="sum")
        return functional.embedding_bag(cells, left.T.contiguous(), mode="sum")


class Network(torch.nn.Module):
    """Linear, GELU, layer norm, dropout, linear; and the centres."""

    def __init__(self, candidates: int, n_features: int, width: int, k: int, rng: np.random.Generator) -> None:
        super().__init__()

        def stacked(values: np.ndarray) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.tensor(values, dtype=torch.float32).repeat(candidates, 1, 1))

        def glorot(rows: int, columns: int) -> torch.nn.Parameter:
            return stacked(math.sqrt(6 / (rows + columns)) * rng.uniform(-1, 1, (rows, columns)))

        self.first, self.second, self.centres = glorot(n_features, width), glorot(width, width), glorot(k, width)
        self.first_bias, self.second_bias, self.shift = (stacked(np.zeros((1, width))) for _ in range(3))
        self.gain = stacked(np.ones((1, width)))

    def forward(self, X: Tensor, kept: Tensor | None = None) -> Tensor:
        """The embedding, shape (candidates, rows, width). `kept` is the scaled dropout mask."""
        hidden = functional.gelu(torch.baddbmm(self.first_bias, X.expand(len(self.first), -1, -1), self.first))
        if len(hidden) == 1:  # the fused kernel takes one gain only
            hidden = functional.layer_norm(hidden, hidden.shape[-1:], self.gain.flatten(), self.shift.flatten())
        else:
            hidden = torch.addcmul(self.shift, functional.layer_norm(hidden, hidden.shape[-1:]), self.gain)
        return torch.baddbmm(self.second_bias, hidden if kept is None else hidden * kept, self.second)

    @torch.no_grad()
    def labels(self, X: Tensor) -> Tensor:
        blocks = [losses.soft_assignments(self(block), self.centres).argmax(1) for block in X.split(_BLOCK_ROWS)]
        return torch.cat(blocks, dim=1)


class Trainer:
    """`groups` and `references` (J) hold codes, shape (candidates, n_rows)."""

    def __init__(
        self,
        X: Tensor,
        neighbours: Neighbours,
        groups: np.ndarray,
        references: np.ndarray,
        settings: CFCParams,
        seed: int,
    ) -> None:
        self._X, self._neighbours, self._settings = X, neighbours, settings
        self._members, self._references = _one_hot(groups, X), _one_hot(references, X)
        self._random, self._rng = torch.Generator(X.device).manual_seed(seed), np.random.default_rng(seed)
        self.network = Network(len(groups), X.shape[1], settings.width, settings.n_clusters, self._rng).to(X)
        # Drawing every epoch's dropout mask would take a tenth of its time. Each is a random window on this stream.
        draws = self._rng.random(min(len(X), settings.max_rows) * settings.width + _MASKS)
        self._masks = torch.tensor((draws >= settings.dropout) / (1 - settings.dropout)).to(X)
        self._optimiser = torch.optim.Adam(
            self.network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )

    def loss(self) -> Tensor:
        """One epoch's loss for each candidate. Large data takes part by a fresh sample."""
        settings, X, members, J = self._settings, self._X, self._members, self._references
        order = torch.randperm(len(X), generator=self._random, device=X.device)
        batch = places = order[: settings.batch_size].sort().values
        if len(X) > settings.max_rows:
            rows = order[: settings.max_rows]
            X, members, J = X[rows], members[:, :, rows], J[:, :, rows]
            places = torch.arange(min(len(batch), len(rows)), device=X.device)
            batch = rows[places]
        start = self._rng.integers(_MASKS)
        z = self.network(X, self._masks[start : start + len(X) * settings.width].view(len(X), -1))
        P = losses.soft_assignments(z, self.network.centres)
        return (
            losses.contrastive(z.index_select(1, places), self._neighbours(batch), settings.tau)
            + settings.alpha * losses.fair(P, members)
            + settings.beta * losses.structure(P, J, members)
        )

    def step(self) -> None:
        self._optimiser.zero_grad()
        self.loss().sum().backward()
        self._optimiser.step()

    def run(self) -> tuple[np.ndarray, list[int]]:
        """Each candidate's labels, and the epochs that it took.

        A candidate has settled when two checks in a row find that under a share `tol` of its rows have moved.
        """
        settings = self._settings
        labels = self.network.labels(self._X)
        calm, epochs = torch.zeros_like(labels[:, 0]), torch.zeros_like(labels[:, 0])
        for epoch in range(1, settings.epochs + 1):
            self.step()
            if epoch == settings.epochs or (settings.tol and epoch % CHECK_EVERY == 0):
                running, now = calm < 2, self.network.labels(self._X)
                still = (now != labels).float().mean(-1) < settings.tol
                labels, epochs = torch.where(running[:, None], now, labels), torch.where(running, epoch, epochs)
                calm = torch.where(running, (calm + 1) * still, calm)
                if (calm >= 2).all():
                    break
        return labels.cpu().numpy(), epochs.tolist()


def _one_hot(codes: np.ndarray, like: Tensor) -> Tensor:
    return functional.one_hot(torch.tensor(codes, dtype=torch.int64)).mT.contiguous().to(like)
