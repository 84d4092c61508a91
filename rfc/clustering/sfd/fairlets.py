"""Split two groups into fairlets: small sets whose smaller group is at least p/q of the larger."""

import numpy as np

from rfc._util.compiled import kernel


@kernel()
def decompose(depths: np.ndarray, groups: np.ndarray, p: int, q: int) -> tuple[np.ndarray, np.ndarray]:
    """Fairlets of at most p + q rows, for groups (0 or 1, in tree order) that are balanced as a whole.

    Returns (members, starts): fairlet f holds the tree positions ``members[starts[f]:starts[f + 1]]``.
    """
    n = len(groups)
    places = np.empty((2, n), np.int64)  # each group's positions, ascending
    before = np.zeros((n + 1, 2), np.int64)  # each group's count before a position
    for i in range(n):
        group = groups[i]
        places[group, before[i, group]] = i
        before[i + 1, group] = before[i, group] + 1
        before[i + 1, 1 - group] = before[i, 1 - group]

    members, starts, n_fairlets = np.empty(n, np.int64), np.zeros(n + 1, np.int64), 0
    edges = np.empty(n + 1, np.int64)
    held, kept = np.empty((n, 2), np.int64), np.empty((n, 2), np.int64)
    taken = np.empty((2, n), np.int64)
    # A node is its range of positions and how many rows of each group its ancestors left it: its first ones.
    nodes = [(0, n, before[n, 0], before[n, 1])]
    while nodes:
        start, stop, left0, left1 = nodes.pop()
        n_children = _children(depths, start, stop, edges)
        for group, left in enumerate((left0, left1)):
            end = before[start, group] + left
            for c in range(n_children):
                held[c, group] = max(min(before[edges[c + 1], group], end) - before[edges[c], group], 0)
        _rebalance(held[:n_children], kept, p, q)
        n_taken = np.zeros(2, np.int64)
        for c in range(n_children):
            for group in range(2):
                for rank in range(kept[c, group], held[c, group]):
                    taken[group, n_taken[group]] = places[group, before[edges[c], group] + rank]
                    n_taken[group] += 1
            if kept[c, 0]:
                nodes.append((edges[c], edges[c + 1], kept[c, 0], kept[c, 1]))
        n_fairlets = _split(taken, n_taken, p, q, members, starts, n_fairlets)
    return members, starts[: n_fairlets + 1]


@kernel()
def _children(depths: np.ndarray, start: int, stop: int, edges: np.ndarray) -> int:
    """Write the children's boundaries into `edges` and return how many children there are."""
    least, count = depths[start], 0
    edges[0] = start
    for i in range(start, stop - 1):
        if depths[i] < least:
            least, count = depths[i], 0
        if depths[i] == least:
            count += 1
            edges[count] = i + 1
    edges[count + 1] = stop
    return count + 1


@kernel()
def _rebalance(held: np.ndarray, kept: np.ndarray, p: int, q: int) -> None:
    """Write what each child keeps, such that every child is balanced and so is all that is taken from them."""
    taken = np.zeros(2, np.int64)
    for c in range(len(held)):  # first, each child's surplus
        for group in range(2):
            kept[c, group] = min(held[c, group], held[c, 1 - group] * q // p)
            taken[group] += held[c, group] - kept[c, group]
    many = int(taken[1] > taken[0])
    few = 1 - many
    for c in range(len(held)):  # then rows of the lacking group that a child can spare
        lacking = _needed(taken[many], p, q) - taken[few]
        spared = max(min(lacking, kept[c, few] - _needed(kept[c, many], p, q)), 0)
        kept[c, few] -= spared
        taken[few] += spared
    for c in range(len(held)):  # then leftovers that fill no whole fairlet
        if taken[few] >= _needed(taken[many], p, q):
            break
        whole = kept[c, many] // q
        taken[many] += kept[c, many] - whole * q
        taken[few] += kept[c, few] - whole * p
        kept[c, many], kept[c, few] = whole * q, whole * p


@kernel()
def _needed(count: int, p: int, q: int) -> int:
    """The fewest rows of the other group that balance `count` rows."""
    return (count * p + q - 1) // q


@kernel()
def _split(
    rows: np.ndarray, counts: np.ndarray, p: int, q: int, members: np.ndarray, starts: np.ndarray, done: int
) -> int:
    """Append a balanced set as fairlets: q to p while one group is ahead, then pairs. Returns the new count."""
    many = int(counts[1] > counts[0])
    few = 1 - many
    used_many = used_few = 0
    at = starts[done]
    while used_few < counts[few]:
        ahead = (counts[many] - used_many) - (counts[few] - used_few)
        n_few = min(p, counts[few] - used_few) if ahead else 1
        for _ in range(n_few + min(ahead, q - p)):
            members[at] = rows[many, used_many]
            at, used_many = at + 1, used_many + 1
        for _ in range(n_few):
            members[at] = rows[few, used_few]
            at, used_few = at + 1, used_few + 1
        done += 1
        starts[done] = at
    return done


@kernel(fastmath=True)
def medoids(X: np.ndarray, members: np.ndarray, starts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """For each chosen fairlet, the row nearest to its others in total; the first of them in a tie."""
    result = np.empty(len(chosen), np.int64)
    for at, fairlet in enumerate(chosen):
        rows = members[starts[fairlet] : starts[fairlet + 1]]
        totals = np.zeros(len(rows))
        for a in range(len(rows) if len(rows) > 2 else 0):  # a pair is always a tie
            for b in range(a):
                square = 0.0
                for f in range(X.shape[1]):
                    square += (X[rows[a], f] - X[rows[b], f]) ** 2
                totals[a] += np.sqrt(square)
                totals[b] += np.sqrt(square)
        result[at] = rows[totals.argmin()]
    return result
