"""The base of what commands answer. Their JSON and its schema both come from it."""

import math
from os import PathLike
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, InstanceOf, WithJsonSchema, field_validator

from rfc._util.plain import as_plain


def _nan_for_none(value: object) -> object:
    return math.nan if value is None else value


def _as_table(value: object) -> object:
    return pd.DataFrame(value) if isinstance(value, list) else value


# A number that may be undefined, which is NaN in Python and null in JSON, or infinite.
Score = Annotated[
    float,
    BeforeValidator(_nan_for_none),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "null"}, {"enum": ["Infinity", "-Infinity"]}]}),
]
# A DataFrame in Python, and a list with an object for each row in JSON.
Rows = Annotated[
    InstanceOf[pd.DataFrame],
    BeforeValidator(_as_table),
    WithJsonSchema({"type": "array", "items": {"type": "object"}}),
]
# A value from the user's table, such as a group or a segment.
Name = str | int | float | bool


class Result(BaseModel):
    """A finding, or a part of one. It cannot change, and the text under each field describes it in the schema.

    Fields take NumPy's values and paths as they come, and keep them as Python's own values and as text.

    Examples
    --------
    >>> class Fairness(Result):
    ...     balance: Score
    ...     "The balance with no liar."
    >>> Fairness(balance=math.nan).to_dict()
    {'balance': None}
    """

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _unboxed(cls, value: object) -> object:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        return str(value) if isinstance(value, PathLike) else value

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON holds them.

        Returns
        -------
        dict
            What is undefined is None, an infinite number is "Infinity" or "-Infinity", and a table is a list of rows.
        """
        return as_plain(self.model_dump(by_alias=True))
