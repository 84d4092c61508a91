"""What is said when no rule is found."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from rfc._util.errors import Refusal
from rfc.clustering.quotas.guarantee import Guarantee


def refusal(promise: Guarantee, labels: np.ndarray, names: np.ndarray) -> Refusal:
    """`labels` are those of the rule that came nearest."""
    table = promise.table_of(labels, promise.k)
    groups = [label for each in promise.kinds.each for label in each.labels]
    held = np.hstack([table @ each.members for each in promise.kinds.each])
    sizes, shares = table.sum(axis=1), held.sum(axis=0) / table.sum()
    expected = np.outer(sizes, shares).clip(1e-9)
    worst = np.minimum((held - promise.liars) / expected, expected / (held + promise.liars).clip(1e-9))
    cluster, group = np.unravel_index(worst.argmin(), worst.shape)
    ways = ["a lower floor", "more features"]
    failing = bisect_left(range(promise.liars), True, key=lambda m: not replace(promise, liars=m).kept_by(labels))
    if failing > 1:
        ways.insert(0, f"fewer liars (that rule survives {failing - 1:,})")
    if promise.k > 2:
        ways.insert(0, "fewer clusters")
    return Refusal(
        f"no rule that is blind to groups was found to keep a balance of {promise.floor:g} against {promise.liars:,} "
        f"liar(s). In the nearest, cluster {names.tolist()[cluster]!r} has {held[cluster, group]:,} of group "
        f"{groups[group]!r} among its {sizes[cluster]:,} rows, against {shares[group]:.1%} of all rows. Try "
        f"{', '.join(ways[:-1])} or {ways[-1]}. certified-kmeans would keep the floor, but it needs each person's "
        "group to place them, and its clusters give away the groups of those whom it moves"
    )
