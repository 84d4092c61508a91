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
    time_limit: float | None = None  # seconds for one query, if it is not trusted to end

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
    def is_users(self) -> bool:
        """Whether a fit runs a user's code, as that of a subclass does. Such code may crash or hang."""
        return type(self.model).__module__.partition(".")[0] != "rfc"

    @property
    def sees_groups(self) -> bool:
        """False only if no report can reach its labels."""
        return self.is_users or self.model.uses_groups

    def limited(self, time_limit: float | None) -> Self:
        """With so many seconds for a query, if it is a user's."""
        return replace(self, time_limit=time_limit) if self.is_users else self

    def for_attack(self, data: Population, time_limit: float | None) -> Self:
        """As an attack on these true groups meets it."""
        limited = self.limited(time_limit)
        return replace(limited, model=limited.model.for_attack(data.X, data.groups.codes))

    def features(self, data: Population) -> MatrixLike:
        return data.given if self.takes_any_features else data.X

    def prepare(self, data: Population, seed: int) -> Prepared:
        """All the work that ignores the groups."""
        return clone(self.model).set_params(random_state=seed).prepare(self.features(data))

    def fit(self, data: Population, seed: int) -> Clustering:
        """Exactly what a query gives."""
        return self.prepare(data, seed).solve(data.groups)
