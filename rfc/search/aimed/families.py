"""Families of lies. Each yields rankings of people with a group to claim, the most promising first.

Clusterers that work in unlike ways fall to unlike lies, and the search cannot see how one works. So it tries them all.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice, permutations, repeat, zip_longest
from typing import TypeVar

import numpy as np

from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.search.aimed.aiming import Lies, at_random, everywhere
from rfc.search.aimed.scene import Move, Scene
from rfc.search.regions.positions import embedding

A = TypeVar("A")
B = TypeVar("B")

_SPLITS = (2, 3, 5)
_HANDFULS = (1, 2, 3)
_DIRECTIONS = 3
_SAMPLE_ROWS = 10_000


def depth(scene: Scene) -> Iterator[Lies]:
    """Those deepest inside a cluster fill its quota of another group. This suits clusterers with quotas."""
    aimed = [aim.lies for aim in scene.aims]
    yield from aimed[:3]
    yield everywhere(scene.problem, scene.seen[0], scene.most)
    yield from aimed[3:8]
    yield from (Lies.merged(aimed[:parts], [1] * parts) for parts in _SPLITS if parts <= len(aimed))
    yield from aimed[8:]


def extremes(scene: Scene) -> Iterator[Lies]:
    """The lowest, the highest, or both, on a column or a direction. They move a group's mean, spread and ranks."""
    columns = _telling_columns(scene)

    def ends(column: np.ndarray, move: Move) -> list[Lies]:
        values = column[scene.problem.attackers].astype(float)
        return [scene.ranked(move, values), scene.ranked(move, -values)]

    one_end = chain.from_iterable(ends(*each) for each in _by_promise(columns, scene.moves))
    both_ends = (Lies.merged(ends(*each), [1, 1]) for each in _by_promise(columns, scene.moves))
    yield from islice(one_end, 2)
    yield from _in_turn(both_ends, one_end)  # the former reach a wide table's last columns sooner


def ball(scene: Scene) -> Iterator[Lies]:
    """One person's neighbours. This suits trees, fairlets and graphs. Half are near a list that did harm."""
    while scene.moves:
        if scene.leads and scene.rng.random() < 0.5:
            yield _nearby(scene, scene.lead().ranking.first(scene.size))
        else:
            move = scene.moves[int(len(scene.moves) * scene.rng.random() ** 2)]
            yield scene.around(move, scene.points[scene.rng.choice(move.who)])


def boundary(scene: Scene) -> Iterator[Lies]:
    """Those of a cluster who are nearest to its edge with another. This suits few clusters with hard cuts."""
    seen = scene.seen[0]
    centres = cluster_means(embedding(scene.problem), seen.labels)
    edges = list(permutations(range(len(centres)), 2))
    edges.sort(key=lambda edge: float(np.linalg.norm(centres[edge[0]] - centres[edge[1]])))
    for (inside, beyond), move in _by_promise(edges, scene.moves):
        remoteness = scene.points @ (centres[inside] - centres[beyond])
        yield scene.ranked(move, remoteness + (np.ptp(remoteness) + 1) * (seen.clusters != inside))


def share(scene: Scene) -> Iterator[Lies]:
    """Liars outside a cluster move a group's overall share, and so what the cluster is due. This suits small groups.

    Any members of one group, even one or two, can also tip a rule on the groups' sizes, such as which are merged.
    """
    seen, rng = scene.seen[0], scene.rng
    clusters = np.argsort(seen.counts.sum(axis=1), kind="stable").tolist()
    outside = (
        scene.ranked(move, (seen.clusters == cluster) + rng.random(len(scene.truth)))
        for cluster, move in _by_promise(clusters, scene.moves)
    )
    anyone = (
        scene.ranked(move, rng.random(len(scene.truth))).first(size)
        for move, size in _by_promise(scene.switches, [scene.most, *_HANDFULS])
    )
    yield from _in_turn(anyone, outside, anyone)


def transfer(scene: Scene) -> Iterator[Lies]:
    """A list that did harm before, on any seed, keeps some of its people and takes the others from elsewhere."""
    rng = scene.rng
    while True:
        if not scene.leads:
            yield at_random(scene.problem, rng, scene.most)
            continue
        lead = scene.lead()
        liars = lead.ranking.first(scene.size)
        kept = liars.take(np.sort(rng.permutation(liars.size)[: int(liars.size * np.sqrt(rng.random()))]))
        source = rng.choice(["own", "neighbours", "another", "aimed", "anyone"], p=[0.2, 0.25, 0.25, 0.2, 0.1])
        if source == "own":
            others = lead.ranking.take(rng.permutation(min(3 * scene.size, lead.ranking.size)))
        elif source == "neighbours":
            others = _nearby(scene, liars)
        elif source == "another":
            others = scene.leads[rng.integers(len(scene.leads))].ranking
        elif source == "aimed":
            others = scene.aimed_after(lead)
        else:
            others = at_random(scene.problem, rng, scene.size)
        yield kept.then(others).then(lead.ranking)


FAMILIES: dict[str, Callable[[Scene], Iterator[Lies]]] = {
    family.__name__: family for family in (depth, extremes, ball, boundary, share, transfer)
}


def _nearby(scene: Scene, liars: Lies) -> Lies:
    """The neighbours of one of the liars make the same claim."""
    one = scene.rng.integers(liars.size)
    claim = int(liars.claims[one])
    return scene.around(Move(np.flatnonzero(scene.truth != claim), claim), scene.points[liars.who[one]])


def _in_turn(*streams: Iterator[Lies]) -> Iterator[Lies]:
    return (each for each in chain.from_iterable(zip_longest(*streams)) if each is not None)


def _by_promise(first: Sequence[A], second: Sequence[B]) -> Iterator[tuple[A, B]]:
    """Every pair from two lists that each begin with their best, so that neither is used up before the other moves."""
    rows = (zip(count(one + 1, one + 1), repeat(one), range(len(second))) for one in range(len(first)))
    return ((first[one], second[other]) for _, one, other in heapq.merge(*rows))


def _telling_columns(scene: Scene) -> list[np.ndarray]:
    """The table's columns, the directions that part the clusters, and the distance from one's group's middle.

    Those come first whose level or spread within the groups says most about the clusters.
    """
    problem, labels, points = scene.problem, scene.seen[0].labels, embedding(scene.problem)
    centred = points - cluster_means(points, problem.groups)[problem.groups]
    between = cluster_means(centred, labels) * np.sqrt(np.bincount(labels))[:, None]
    directions = np.linalg.svd(between, full_matrices=False)[2][: min(len(between) - 1, _DIRECTIONS)]
    table = problem.X if isinstance(problem.X, np.ndarray) else points
    columns = [*table.T, *directions @ points.T, squared_norms(centred)]

    rows = np.arange(0, len(labels), len(labels) // _SAMPLE_ROWS + 1)
    sample, groups = np.column_stack([column[rows] for column in columns]), problem.groups[rows]
    within = sample - cluster_means(sample, groups)[groups]
    telling = np.maximum(_explained(within, labels[rows]), _explained(abs(within), labels[rows]))
    return [columns[at] for at in np.argsort(-telling.round(9), kind="stable")]


def _explained(columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between the clusters."""
    centred = columns - columns.mean(axis=0)
    total = (centred**2).sum(axis=0)
    return np.bincount(labels) @ cluster_means(centred, labels) ** 2 / np.where(total > 0, total, 1)
