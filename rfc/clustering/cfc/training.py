"""CFC's second stage: train an encoder and k centres. The seed decides the start, the dropout and the batches."""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter, functional

from rfc._util import stages
from rfc.clustering.cfc import losses
from rfc.clustering.cfc.consensus import Consensus
from rfc.clustering.cfc.devices import Replayed
from rfc.clustering.cfc.params import CFCParams

CHECK_EVERY = 50  # epochs
_DENSE_ROWS = 5_000  # all their weights take 100 MB
_BLOCK_ROWS = 20_000
_MASKS = 1_000_000


class Trained(NamedTuple):
    labels: np.ndarray
    epochs: int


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

    def __init__(self, n_features: int, width: int, k: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.first = _glorot((n_features, width), rng)
        self.second = _glorot((width, width), rng)
        self.centres = _glorot((k, width), rng)
        self.first_bias = Parameter(torch.zeros(width))
        self.second_bias = Parameter(torch.zeros(width))
        self.shift = Parameter(torch.zeros(width))
        self.gain = Parameter(torch.ones(width))

    def forward(self, X: Tensor, kept: Tensor | None = None) -> Tensor:
        """The embedding, shape (rows, width). `kept` is the scaled dropout mask."""
        hidden = functional.gelu(torch.addmm(self.first_bias, X, self.first))
        hidden = functional.layer_norm(hidden, self.gain.shape, self.gain, self.shift)
        return torch.addmm(self.second_bias, hidden if kept is None else hidden * kept, self.second)

    @torch.no_grad()
    def labels(self, X: Tensor) -> np.ndarray:
        blocks = [losses.soft_assignments(self(block), self.centres).argmax(0) for block in X.split(_BLOCK_ROWS)]
        return torch.cat(blocks).cpu().numpy()


class Trainer:
    """One fit. `groups` and `reference` (J) hold codes, shape (n_rows,).

    `draw` puts an epoch's rows and dropout mask in place, and `step` trains on them. So every step works on the same
    tensors, and a GPU can replay it.
    """

    def __init__(
        self, X: Tensor, consensus: Consensus, groups: np.ndarray, reference: np.ndarray, settings: CFCParams, seed: int
    ) -> None:
        self._X = X
        self._settings = settings
        self._neighbours = Neighbours(consensus, X.device)
        self._members = _one_hot(groups, X)
        self._reference = _one_hot(reference, X)
        rng = np.random.default_rng(seed)
        self.network = Network(X.shape[1], settings.width, settings.n_clusters, rng).to(X)
        self._optimiser = torch.optim.Adam(
            self.network.parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
            capturable=X.is_cuda,
        )
        self._batches = _batches(X, settings, seed)
        self._masks = _masks(X, settings, rng)
        self._rows = next(self._batches).clone()
        self._mask = next(self._masks).clone()

    def draw(self) -> None:
        self._rows.copy_(next(self._batches))
        self._mask.copy_(next(self._masks))

    def loss(self) -> Tensor:
        settings, rows = self._settings, self._rows
        if len(self._X) > settings.max_rows:  # only the sample takes part
            members, J = self._members[:, rows], self._reference[:, rows]
            z = self.network(self._X[rows], self._mask)
            batch = z[: settings.batch_size]
        else:
            members, J = self._members, self._reference
            z = self.network(self._X, self._mask)
            batch = z.index_select(0, rows)
        P = losses.soft_assignments(z, self.network.centres)
        return (
            losses.contrastive(batch, self._neighbours(rows[: settings.batch_size]), settings.tau)
            + settings.alpha * losses.fair(P, members)
            + settings.beta * losses.structure(P, J, members)
        )

    def step(self) -> None:
        self._optimiser.zero_grad()
        self.loss().backward()
        self._optimiser.step()


def fit(
    X: Tensor, consensus: Consensus, groups: np.ndarray, reference: np.ndarray, settings: CFCParams, seed: int
) -> Generator[None, None, Trained]:
    """Train, and yield after each epoch. It stops once two checks in a row find that under `tol` of the rows moved."""
    trainer = Trainer(X, consensus, groups, reference, settings, seed)
    step = Replayed(trainer.step) if X.is_cuda else trainer.step
    labels = trainer.network.labels(X)
    calm = 0
    for epoch in range(1, settings.epochs + 1):
        step()
        trainer.draw()
        stages.report("training", epoch, settings.epochs)
        yield
        if settings.tol and epoch % CHECK_EVERY == 0:
            before, labels = labels, trainer.network.labels(X)
            calm = calm + 1 if np.mean(labels != before) < settings.tol else 0
            if calm == 2:
                return Trained(labels, epoch)
    return Trained(trainer.network.labels(X), settings.epochs)


def _batches(X: Tensor, settings: CFCParams, seed: int) -> Iterator[Tensor]:
    """Each epoch's batch of rows, or for large data a sample that begins with it.

    They are drawn on the host, many epochs at a time, so every device meets the same ones.
    """
    random = torch.Generator().manual_seed(seed)
    while True:
        orders = [torch.randperm(len(X), generator=random) for _ in range(min(CHECK_EVERY, settings.epochs))]
        if len(X) > settings.max_rows:
            drawn = torch.stack([order[: settings.max_rows] for order in orders])
        else:
            drawn = torch.from_numpy(np.sort(torch.stack([order[: settings.batch_size] for order in orders]).numpy()))
        yield from drawn.to(X.device, non_blocking=True)


def _masks(X: Tensor, settings: CFCParams, rng: np.random.Generator) -> Iterator[Tensor]:
    """Drawing every epoch's dropout mask would take a tenth of its time, so each is a random window on one stream."""
    n_rows = min(len(X), settings.max_rows)
    kept = rng.random(n_rows * settings.width + _MASKS) >= settings.dropout
    stream = torch.tensor(kept).to(X) * (1 / (1 - settings.dropout))
    while True:
        yield stream.as_strided((n_rows, settings.width), (settings.width, 1), int(rng.integers(_MASKS)))


def _glorot(shape: tuple[int, int], rng: np.random.Generator) -> Parameter:
    return Parameter(torch.tensor(math.sqrt(6 / sum(shape)) * rng.uniform(-1, 1, shape), dtype=torch.float32))


def _one_hot(codes: np.ndarray, like: Tensor) -> Tensor:
    return functional.one_hot(torch.tensor(codes, dtype=torch.int64)).T.contiguous().to(like)
