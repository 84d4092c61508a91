"""Consensus Fair Clustering (Chhabra, Li, Mohapatra and Liu, 2023)."""

from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from rfc import checks
from rfc.checks import Categories
from rfc.clustering.base import Clusterer, Prepared, Query, Seeder
from rfc.clustering.cfc.consensus import Consensus, basic_partitions
from rfc.clustering.cfc.victim import Victim
from rfc.datasets.published import cfc_settings
from rfc.errors import InputError, Refusal

_PUBLISHED_RETRIES = 3
_GPU_BATCH = 16
_LARGEST_RAW = 1e15  # single precision must hold its square


class ConsensusFairClustering(Clusterer):
    """An encoder and k centres, trained on ``contrastive + alpha * fair + beta * structure``.

    The contrastive term follows the consensus of `n_partitions` k-means runs, raised to the power `order` (R), on
    batches of `batch_size` rows. The structure term follows J, the labels of a fair `reference` clusterer on the
    groups that are given. "auto" is `sfd`, or `fair-kmeans` where that cannot take the groups.

    `published=True` behaves as the attack paper's code does. Its reference is `sfd-published`, and an attack fixes
    `reference_labels` on the clean groups, so that no lie reaches J. It trains again, at most `max_retries` times (3
    by default), while balance is below `min_balance`. It also leaves the features unscaled.

    Training stops early once under a share `tol` of the rows still change cluster. Above `max_rows` rows, an epoch
    uses a sample. Under Ray, a worker reserves `gpus` (a share of one, or whole ones) if the cluster has any.

    Fitted attributes: `labels_`, `reference_labels_` (J), `n_epochs_` and `n_retries_`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        alpha: float = 10,
        beta: float = 50,
        order: int = 2,
        tau: float = 2,
        n_partitions: int = 100,
        width: int = 256,
        dropout: float = 0.6,
        epochs: int = 3000,
        learning_rate: float = 0.01,
        weight_decay: float = 0.005,
        batch_size: int = 256,
        max_rows: int = 8192,
        tol: float = 0.002,
        reference: str = "auto",
        reference_params: Mapping[str, Any] | None = None,
        reference_labels: Any = None,
        published: bool = False,
        min_balance: float = 0.1,
        max_retries: int | None = None,
        device: str = "auto",
        gpus: float = 0.25,
        random_state: Any = None,
        n_threads: int = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.alpha = alpha
        self.beta = beta
        self.order = order
        self.tau = tau
        self.n_partitions = n_partitions
        self.width = width
        self.dropout = dropout
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_rows = max_rows
        self.tol = tol
        self.reference = reference
        self.reference_params = reference_params
        self.reference_labels = reference_labels
        self.published = published
        self.min_balance = min_balance
        self.max_retries = max_retries
        self.device = device
        self.gpus = gpus
        self.random_state = random_state
        self.n_threads = n_threads

    @classmethod
    def for_dataset(cls, name: str, **params: Any) -> Self:
        """With the study's settings for a named data set, and then `params`."""
        return cls(**cfc_settings(name) | params)

    @property
    def name(self) -> str:
        return "cfc-published" if self.published else "cfc"

    @property
    def retries(self) -> int:
        return _PUBLISHED_RETRIES * self.published if self.max_retries is None else self.max_retries

    @property
    def resources(self) -> dict[str, float]:
        return {"CPU": self.n_threads} | ({} if self.device == "cpu" else {"GPU": self.gpus})

    @property
    def gpu_optional(self) -> bool:
        return self.device != "cuda"

    def job_size(self, on_gpu: bool) -> int:
        return _GPU_BATCH if on_gpu else 1

    def memory(self, X: Any, n_groups: int) -> int:
        n_rows, cells = X.shape[0], self.n_partitions * self.n_clusters
        training = 64 * min(n_rows, self.max_rows) * (self.width + n_groups * self.n_clusters)
        consensus = 24 * cells**2 + 8 * n_rows * self.n_partitions + 8 * min(n_rows, 5_000) * (5_000 + cells)
        return super().memory(X, n_groups) + training + consensus + 400_000_000  # torch itself

    def for_attack(self, X: Any, groups: np.ndarray) -> Self:
        if not self.published or self.reference_labels is not None:
            return self
        labels = self._usable_reference(checks.sensitive(groups)).prepare(X).solve(groups).labels
        return clone(self).set_params(reference_labels=labels)

    def _references(self) -> list[Clusterer]:
        """The clusterers that may give J, in the order of preference."""
        from rfc.clustering import CLUSTERERS, make

        if self.reference_labels is not None:
            return []
        checks.one_of(self.reference, ["auto", *(name for name in CLUSTERERS if "cfc" not in name)], "reference")
        first = self.reference if self.reference != "auto" else "sfd-published" if self.published else "sfd"
        common = {"n_clusters": self.n_clusters, "n_threads": self.n_threads, "random_state": 0}
        spare = [make("fair-kmeans", **common)] if self.reference == "auto" else []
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
            raise InputError(f"{self.name} needs torch, the cfc extra: pip install 'robust-fair-clustering[cfc]'")
        for name in ("order", "n_partitions", "width", "epochs", "batch_size", "max_rows"):
            checks.integer(getattr(self, name), name, 1)
        for name in ("tau", "learning_rate", "gpus"):
            checks.positive(getattr(self, name), name)
        for name in ("alpha", "beta", "weight_decay"):
            if getattr(self, name) != 0:
                checks.positive(getattr(self, name), f"{name}, unless it is 0,")
        for name in ("dropout", "tol", "min_balance"):
            checks.share(getattr(self, name), name)
        checks.flag(self.published, "published")
        checks.integer(self.retries, "max_retries", 0)
        checks.one_of(self.device, ("auto", "cpu", "cuda"), "device")
        if not isinstance(self.reference_params, Mapping | None):
            raise InputError(f"reference_params must be a mapping, not {self.reference_params!r}")
        for reference in self._references():
            reference._check_params()

    def _check_features(self, X: Any) -> np.ndarray:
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
        return Victim(self, inputs, consensus, {name: each.reseed(seed) for name, each in references.items()}, seed)
