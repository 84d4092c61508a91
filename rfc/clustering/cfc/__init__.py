"""Consensus Fair Clustering (Chhabra, Li, Mohapatra and Liu, 2023)."""

from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from rfc import checks
from rfc._util.errors import InputError, Refusal
from rfc.checks import Categories, Matrix, MatrixLike
from rfc.clustering.base import Clusterer, Prepared, Query, Seeder, make
from rfc.clustering.cfc.consensus import Consensus, basic_partitions
from rfc.clustering.cfc.params import CFCParams
from rfc.clustering.cfc.prepared import PreparedCFC, device_of
from rfc.clustering.fair_kmeans import NearlyFairKMeans
from rfc.datasets.published import cfc_settings
from rfc.spec.names import CLUSTERERS
from rfc.spec.values import one_of

_LARGEST_RAW = 1e15  # single precision must hold its square


class ConsensusFairClustering(CFCParams):
    """An encoder and k centres, trained on ``contrastive + alpha * fair + beta * structure``.

    The contrastive term follows a consensus of k-means runs, and the structure term J, a fair clusterer's labels.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    alpha, beta : float, default=10 and 50
        The weights of the fair term and of the structure term.
    n_partitions, order : int, default=100 and 2
        The k-means runs in the consensus, and the power (R) that it is raised to.
    tau : float, default=2
        What the contrastive term multiplies similarities by.
    batch_size : int, default=256
        The rows in a batch of the contrastive term.
    width : int, default=256
        The encoder's units in each layer.
    dropout : float, default=0.6
        The share of them that it drops.
    learning_rate, weight_decay : float, default=0.01 and 0.005
        Adam's.
    epochs : int, default=3000
        The most epochs.
    tol : float, default=0.002
        Training stops once under this share of the rows still change cluster.
    max_rows : int, default=8192
        Above this many rows, an epoch uses a sample.
    reference : str, default="auto"
        The clusterer that gives J. "auto" is `sfd`, or `fair-kmeans` where that cannot take the groups.
    reference_params : dict, optional
        Its parameters.
    reference_labels : array-like of shape (n_rows,), optional
        J itself, which no report then changes.
    published : bool, default=False
        Behave as the attack paper's code does. The reference is `sfd-published`, an attack fixes J on the clean
        groups so that no lie reaches it, and the features are left unscaled.
    min_balance : float, default=0.1
        It trains again while the balance is below this.
    max_retries : int, optional
        The most times that it trains again. By default 3 if `published`, and otherwise 0.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where it trains.
    gpus : float, default=0.25
        The GPUs that a worker reserves: a share of one, or whole ones.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
        The number of columns of X.
    reference_labels_ : ndarray of shape (n_rows,)
        J.
    n_epochs_, n_retries_ : int
        The epochs of the training that was kept, and the times that it trained again.
    """

    uses_torch = stacks = True

    @classmethod
    def for_dataset(cls, name: str, **params: Any) -> Self:
        """With the study's settings for a named data set, and then `params`."""
        return cls(**cfc_settings(name) | params)

    @property
    def name(self) -> str:
        return "cfc-published" if self.published else "cfc"

    @property
    def resources(self) -> dict[str, float]:
        return {"CPU": self.n_threads} | ({} if self.device == "cpu" else {"GPU": self.gpus})

    @property
    def gpu_optional(self) -> bool:
        return self.device != "cuda"

    def device_in_use(self) -> dict[str, str]:
        return device_of(self)

    def memory(self, X: Matrix, n_groups: int) -> int:
        n_rows, cells = X.shape[0], self.n_partitions * self.n_clusters
        training = 64 * min(n_rows, self.max_rows) * (self.width + n_groups * self.n_clusters)
        consensus = 24 * cells**2 + 8 * n_rows * self.n_partitions + 8 * min(n_rows, 5_000) * (5_000 + cells)
        return super().memory(X, n_groups) + training + consensus + 400_000_000  # torch itself

    def for_attack(self, X: Matrix, groups: np.ndarray) -> Self:
        if not self.published or self.reference_labels is not None:
            return self
        labels = self._usable_reference(checks.sensitive(groups)).prepare(X).solve(groups).labels
        return clone(self).set_params(reference_labels=labels)

    def _references(self) -> list[Clusterer]:
        """The clusterers that may give J, in the order of preference."""
        if self.reference_labels is not None:
            return []
        one_of(self.reference, ["auto", *(name for name in CLUSTERERS if "cfc" not in name)], "reference")
        first = self.reference if self.reference != "auto" else "sfd-published" if self.published else "sfd"
        common = {"n_clusters": self.n_clusters, "n_threads": self.n_threads, "random_state": 0}
        spare = [NearlyFairKMeans(**common)] if self.reference == "auto" else []
        return [make(first, **{**(self.reference_params or {}), **common}), *spare]

    def _usable_reference(self, groups: Categories) -> Clusterer:
        *preferred, last = self._references()
        for reference in preferred:
            try:
                reference.check_groups(groups)
            except Refusal:
                continue
            return reference
        last.check_groups(groups)
        return last

    def check_groups(self, groups: Categories) -> None:
        super().check_groups(groups)
        if self.reference_labels is None:
            self._usable_reference(groups)

    def _check_params(self) -> None:
        if not find_spec("torch"):
            raise InputError(f"{self.name} needs torch, the cfc extra: pip install '.[cfc]' in a clone")
        super()._check_params()
        if not isinstance(self.reference_params, Mapping | None):
            raise InputError(f"reference_params must be a mapping, not {self.reference_params!r}")
        for reference in self._references():
            reference._check_params()

    def _check_features(self, X: MatrixLike) -> np.ndarray:
        checks.aligned(X=X, reference_labels=self.reference_labels)
        X = checks.features(X)
        if self.reference_labels is not None:
            checks.categories(self.reference_labels, "reference_labels", len(X))
        if self.published and max(X.max(), -X.min()) > _LARGEST_RAW:
            raise InputError(f"{self.name} takes the features as they are, and cannot hold any above {_LARGEST_RAW:g}")
        return X

    def _analyse(self, X: np.ndarray) -> Seeder:
        centred = X - X.mean(axis=0)
        inputs = X if self.published else centred / (centred.std() or 1)
        references = {reference.name: reference.prepare(X) for reference in self._references()}
        return partial(self._seed, centred, inputs.astype(np.float32), references)

    def _seed(self, X: np.ndarray, inputs: np.ndarray, references: Mapping[str, Prepared], seed: int) -> Query:
        partitions = basic_partitions(X, self.n_clusters, self.n_partitions, np.random.default_rng([seed, 2]))
        consensus = Consensus.of(partitions, self.n_clusters, self.order)
        return PreparedCFC(
            self, inputs, consensus, {name: each.reseed(seed) for name, each in references.items()}, seed
        )


as_published = partial(ConsensusFairClustering, published=True)
