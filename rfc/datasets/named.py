"""The data sets of the papers, prepared as the papers prepare them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from rfc.datasets.dataset import Dataset
from rfc.datasets.npz import read_npz
from rfc.errors import InputError


def _digits() -> Dataset:
    """Each 8 x 8 digit, then its negative; the group is which copy."""
    images, digit = load_digits(return_X_y=True)
    X = np.vstack([images, 16 - images])
    copy = np.repeat([0, 1], len(images))
    return Dataset("digits", X, copy, np.tile(digit, 2), 10, {"sfd-published": {"p": 1, "q": 5}})


def _images(name: str, n_clusters: int, params: Mapping[str, Mapping[str, Any]]) -> Dataset:
    stem = name.replace("-", "_")
    relative = Path(stem, f"{stem}.npz")
    folder = os.environ.get("RFC_DATA")
    if not folder:
        raise InputError(f"{name} is read from a data folder: set RFC_DATA to the folder that holds {relative}")
    path = Path(folder).expanduser() / relative
    if not path.is_file():
        raise InputError(f"{name} needs the file {path} (RFC_DATA is {folder})")
    data = read_npz(path)
    X = (data.X - data.X.mean()) / (data.X.std() + 1e-5)
    return replace(data, name=name, X=X, n_clusters=n_clusters, params=params)


NAMED: dict[str, Callable[[], Dataset]] = {
    "digits": _digits,
    "mnist-usps": partial(_images, "mnist-usps", 10, {"fsc": {"metric": "manhattan"}}),
    "office31": partial(_images, "office31", 31, {}),
    "yale": partial(_images, "yale", 38, {}),
}
