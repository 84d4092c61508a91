"""Results as values that any reader of JSON takes."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel


def as_plain(value: Any) -> Any:
    """As strict JSON holds it. What is undefined becomes None, and an infinite number the text that `float` reads."""
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True)
    elif isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_plain, value))
    if pd.isna(value) is True:
        return None
    if isinstance(value, float) and math.isinf(value):
        return json.dumps(value)
    return value if isinstance(value, int | float) else str(value)
