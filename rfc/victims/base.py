"""A clusterer as trials see it. They use only this, so they need not know whose clusterer it is."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from sklearn.base import clone

from rfc.checks import MatrixLike
from rfc.clustering import Clusterer, Clustering, Prepared
from rfc.datasets.population import Population


@dataclass(frozen=True, eq=False)
class Victim:
    """`name` is the one in the results. `model` checks the input, and says what a worker needs to host it."""

    name: str
    model: Clusterer

    # Whether it gets X as the user passed it, text and gaps included, instead of checked numbers.
    takes_any_features: ClassVar[bool] = False

    @property
    def source(self) -> object:
        """What the user supplied. Its code is hashed, and it must travel to the workers."""
        return self.model

    @property
    def n_clusters(self) -> int | None:
        """None if it does not say."""
        return self.model.n_clusters

    @property
    def time_limit(self) -> float | None:
        """Seconds for one query, if it is not trusted to end."""
        return None

    def for_attack(self, data: Population, time_limit: float | None) -> Self:
        """As an attack on these true groups meets it."""
        return replace(self, model=self.model.for_attack(data.X, data.groups.codes))

    def features(self, data: Population) -> MatrixLike:
        return data.given if self.takes_any_features else data.X

    def prepare(self, data: Population, seed: int) -> Prepared:
        """All the work that ignores the groups."""
        return clone(self.model).set_params(random_state=seed).prepare(self.features(data))

    def fit(self, data: Population, seed: int) -> Clustering:
        """Exactly what a query gives."""
        return self.prepare(data, seed).solve(data.groups)
