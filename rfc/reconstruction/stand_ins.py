"""Features that hide a leak, because the adversary who never sees the model learns the same from them."""

import numpy as np
import pandas as pd
from scipy.special import entr
from scipy.stats import rankdata

from rfc.datasets.population import Population
from rfc.datasets.table import listing
from rfc.metrics.counts import count_table
from rfc.reconstruction.subject import attributes

_AREA = 0.98  # under the ROC curve, with which one feature gives the predictions away
_SHARED = 0.7  # of the lesser entropy, with which one gives a group away; a copy with 5% errors has about that
_SAMPLE_ROWS = 20_000
_MOST_BINS, _ROWS_A_BIN = 100, 20


def for_output(people: Population, output: np.ndarray, what: str) -> tuple[str, ...]:
    """A warning if features give a model's output away, or for a clustering any one of its clusters."""
    rows = _sample(people)
    ranks, output = rankdata(people.X[rows], axis=0), output[rows]
    values = np.unique(output)
    if len(values) < 2:
        return ()
    if len(values) == 2:
        ones = output == values[1]
        area = (ranks[ones].mean(axis=0) - (ones.sum() + 1) / 2) / (~ones).sum()
        telling = np.maximum(area, 1 - area) >= _AREA
    else:  # a recoding of the clusters is constant within each of them
        telling = (pd.DataFrame(ranks).groupby(output).std(ddof=0).max() == 0).to_numpy() & (np.ptp(ranks, axis=0) > 0)
    return _warning([_name(people, at) for at in np.flatnonzero(telling).tolist()], what, "in effect sees the model")


def for_groups(people: Population) -> tuple[str, ...]:
    """A warning if a feature copies, recodes or bins the groups, or marks out one of them."""
    rows, telling = _sample(people), []
    groups, n_bins = people.groups.codes[rows], int(np.clip(len(rows) // _ROWS_A_BIN, 2, _MOST_BINS))
    for at, values in attributes(people.X[rows]):
        distinct, codes = np.unique(values, return_inverse=True)
        bins = codes if len(distinct) <= n_bins else rankdata(values, "min") * n_bins // (len(rows) + 1)
        table = count_table(bins, groups, people.n_groups)
        alone = (np.c_[column, table.sum(axis=1) - column] for column in table.T)
        if max(map(_shared_information, [table, *alone])) >= _SHARED:
            telling.append(_name(people, at).partition("=")[0] if values.dtype.kind == "i" else _name(people, at))
    return _warning(telling, "groups", "knows them already")


def _shared_information(table: np.ndarray) -> float:
    """The mutual information of its rows and columns, as a share of the lesser of their entropies."""
    rows, columns, both = (entr(each / table.sum()).sum() for each in (table.sum(axis=1), table.sum(axis=0), table))
    return (rows + columns - both) / min(rows, columns) if min(rows, columns) else 0.0


def _sample(people: Population) -> np.ndarray:
    return np.random.default_rng(0).permutation(people.n_rows)[:_SAMPLE_ROWS]


def _name(people: Population, column: int) -> str:
    return people.feature_names[column] if people.feature_names else f"column {column}"


def _warning(names: list[str], what: str, so: str) -> tuple[str, ...]:
    if not names:
        return ()
    text = f"stand in for the {what}, so the model-free adversary {so} and the gain is understated; leave them out"
    return (f"the feature(s) {listing(names)} {text}",)
