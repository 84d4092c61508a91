"""CFC's second stage: train an encoder and k centres, for several candidates in one pass.

The candidates have their own weights, stacked along the first axis. A candidate's seed decides its initial values, its
dropout masks and its batches, so each ends as it would alone. The host waits for the device only once in many epochs.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rfc import stages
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

    def __init__(self, initial: Sequence[Sequence[np.ndarray]]) -> None:
        """Each candidate's two layers and its centres."""
        super().__init__()
        self.first, self.second, self.centres = (
            torch.nn.Parameter(torch.tensor(np.array(each), dtype=torch.float32)) for each in zip(*initial, strict=True)
        )
        self.first_bias, self.second_bias, self.shift, self.gain = (
            torch.nn.Parameter(torch.full_like(self.second[:, :1], value)) for value in (0, 0, 0, 1)
        )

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


class _Draws:
    """All that one seed decides."""

    def __init__(self, seed: int, neighbours: Neighbours, X: Tensor, settings: CFCParams) -> None:
        self.neighbours, self._X, self._settings = neighbours, X, settings
        self._random, self._rng = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
        shapes = [(X.shape[1], settings.width), (settings.width, settings.width), (settings.n_clusters, settings.width)]
        self.initial = [math.sqrt(6 / sum(shape)) * self._rng.uniform(-1, 1, shape) for shape in shapes]  # Glorot's
        # Drawing every epoch's dropout mask would take a tenth of its time. Each is a random window on this stream.
        self._window = min(len(X), settings.max_rows) * settings.width
        draws = self._rng.random(self._window + _MASKS)
        self._masks = torch.tensor((draws >= settings.dropout) / (1 - settings.dropout)).to(X)

    def epochs(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Each epoch's rows, its dropout mask, and the weights within its batch.

        The rows are that batch, or for large data a sample that begins with it. They are drawn on the host, many epochs
        at a time, so every device meets the same ones.
        """
        settings, n_rows = self._settings, len(self._X)
        while True:
            orders = [torch.randperm(n_rows, generator=self._random) for _ in range(min(CHECK_EVERY, settings.epochs))]
            if n_rows > settings.max_rows:
                drawn = torch.stack([order[: settings.max_rows] for order in orders])
            else:
                drawn = torch.stack([order[: settings.batch_size] for order in orders]).sort().values
            for rows in drawn.to(self._X.device):
                start = self._rng.integers(_MASKS)
                mask = self._masks[start : start + self._window].view(-1, settings.width)
                yield rows, mask, self.neighbours(rows[: settings.batch_size])


class Trainer:
    """`groups` and `references` (J) hold codes, shape (candidates, n_rows). `neighbours` go by their `seeds`."""

    def __init__(
        self,
        X: Tensor,
        neighbours: Mapping[int, Neighbours],
        groups: np.ndarray,
        references: np.ndarray,
        settings: CFCParams,
        seeds: Sequence[int],
    ) -> None:
        self._X, self._settings, self._seeds = X, settings, seeds
        self._members, self._references = _one_hot(groups, X), _one_hot(references, X)
        streams = {seed: _Draws(seed, neighbours[seed], X, settings) for seed in set(seeds)}
        self._epochs = {seed: stream.epochs() for seed, stream in streams.items()}
        self.network = Network([streams[seed].initial for seed in seeds]).to(X)
        self._optimiser = torch.optim.Adam(
            self.network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )

    def loss(self) -> Tensor:
        """One epoch's loss for each candidate. Large data takes part by a fresh sample."""
        settings, X, members, J = self._settings, self._X, self._members, self._references
        drawn = {seed: next(epochs) for seed, epochs in self._epochs.items()}
        rows, masks, weights = (
            torch.stack(each) if len(drawn) > 1 else each[0][None]  # one seed's are shared, not copied
            for each in zip(*(drawn[seed] for seed in self._seeds), strict=True)
        )
        if sampled := len(X) > settings.max_rows:
            X, members, J = X[rows], *(each.take_along_dim(rows[:, None], 2) for each in (members, J))
        z = self.network(X, masks)
        if sampled:
            batch = z[:, : settings.batch_size]
        else:
            places = rows + len(X) * torch.arange(len(z), device=X.device)[:, None]
            batch = z.flatten(0, 1).index_select(0, places.flatten()).view(len(z), -1, settings.width)
        P = losses.soft_assignments(z, self.network.centres)
        return (
            losses.contrastive(batch, weights, settings.tau)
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
            stages.report("training", epoch, settings.epochs)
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
