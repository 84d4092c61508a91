"""The data of an attack, as the threats, the searches, the scores and the victims need it."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import joblib
import numpy as np
from numpy.typing import ArrayLike

from rfc import checks, datasets
from rfc.checks import Categories, Groups, MatrixLike
from rfc.datasets import Dataset
from rfc.datasets.population import Population
from rfc.spec import AttackSpec
from rfc.threats.selection import Selection
from rfc.victims import Victim


@dataclass(frozen=True, eq=False)
class AttackData:
    people: Population
    classes: Categories | None  # only the scores see them
    selection: Selection

    @classmethod
    def of(
        cls,
        victims: Collection[Victim],
        X: MatrixLike,
        groups: Groups,
        y: ArrayLike | None,
        dataset: str | Dataset,
        spec: AttackSpec,
    ) -> Self:
        index = checks.aligned(X=X, sensitive_features=groups, y=y)
        given, numbers, names = None, None, tuple[str, ...]()
        for victim in victims:
            if victim.takes_any_features:
                given = victim.model.check(X)
            else:
                numbers = victim.model.check(X if numbers is None else numbers)
        if numbers is None:
            numbers, names = datasets.as_numbers(given)
        n_rows = numbers.shape[0]
        encoded = checks.groups(groups, n_rows).storable()
        people = Population(numbers, encoded, np.arange(n_rows), feature_names=names, given=given)
        classes = None if y is None else checks.categories(y, "y", n_rows).storable()
        for victim in victims:
            victim.model.check_groups(people.groups)
            checks.group_sizes(people.groups, victim.n_clusters or 1)
        people = people.known_as(dataset)
        named = replace(people, feature_names=people.feature_names or tuple(map(str, getattr(X, "columns", ()))))
        return cls(people, classes, Selection.of(spec, named, index))

    def under(self, spec: AttackSpec) -> Self:
        """With the attackers of another request."""
        return replace(self, selection=Selection.of(spec, self.people))

    @cached_property
    def digest(self) -> str:
        X, given, columns = self.people.X, self.people.given, list(filter(None, [self.people.groups, self.classes]))
        digest = hashlib.sha256(repr((X.shape, [column.names.tolist() for column in columns])).encode())
        arrays = [X] if isinstance(X, np.ndarray) else [X.indptr, X.indices, X.data]
        for array in arrays + [column.codes for column in columns]:
            digest.update(np.ascontiguousarray(array, "<f8").data)
        if not self.people.groups.plain:
            digest.update(repr([each.labels for each in self.people.groups.each]).encode())
        if self.people.groups.merging is not None:
            digest.update(repr(self.people.groups.derivation).encode())
        if given is not None and (self.people.feature_names or not X.size):  # encoding may have lost something
            digest.update(joblib.hash(given).encode())
        return digest.hexdigest()
