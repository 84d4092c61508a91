"""What the threats that change the features share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from rfc import checks
from rfc._util.errors import InputError
from rfc.datasets.population import Population
from rfc.spec import AttackSpec
from rfc.threats.base import Threat

SLACK = 1e-9  # by which rounding may pass a limit, as a share of it


@dataclass(frozen=True, eq=False)
class ChangesFeatures(Threat):
    default_search = "crowding"
    changes_features = True
    columns: ClassVar = {"features": pa.list_(pa.float64())}  # a row as the clusterer saw it

    @classmethod
    def settings(cls, spec: AttackSpec, data: Population) -> dict[str, Any]:
        try:
            checks.features(data.X if data.given is None else data.given)
            if not isinstance(data.given, np.ndarray | pd.DataFrame | None):
                raise InputError(type(data.given).__name__)
        except InputError:
            raise InputError(
                f"the threat {spec.threat} changes the features, so X must be a dense array or a pandas table of "
                "numbers, with no gaps; rfc.datasets.load encodes a table"
            ) from None
        return {}

    @property
    def X(self) -> np.ndarray:
        assert isinstance(self.data.X, np.ndarray)
        return self.data.X

    @cached_property
    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's least and greatest value."""
        return self.X.min(axis=0), self.X.max(axis=0)

    def in_range(self, rows: np.ndarray, columns: Any = slice(None)) -> bool:
        low, high = (each[columns] for each in self.limits)
        return bool(((rows >= low - SLACK * (high - low)) & (rows <= high + SLACK * (high - low))).all())

    def seen(self, X: np.ndarray, codes: np.ndarray) -> Population:
        given = self.data.given
        given = (
            pd.DataFrame(X, columns=given.columns) if isinstance(given, pd.DataFrame) else None if given is None else X
        )
        return replace(self.data, X=X, given=given, groups=replace(self.data.groups, codes=codes, index=None))


def are_amounts(X: np.ndarray) -> np.ndarray:
    """The columns with more than two values. The others are categories, between whose values there is nothing."""
    return ((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0)
