"""What every search promises, and the traps of the libraries behind them."""

import numpy as np
import pytest

from rfc.search import SEARCHES, Feedback, Problem


class Session:
    """A search for a hidden string, whose value is the number of wrong places."""

    def __init__(self, name, size=40, n_groups=2, budget=30, seed=0, batch_size=None):
        problem = Problem(None, np.zeros(size, int), np.arange(size), n_groups, budget, seed)
        self.search, self.budget = SEARCHES[name](problem, batch_size), budget
        self.target = np.random.default_rng(99).integers(n_groups, size=size)
        self.candidates, self.values = [], []

    def step(self, value=None):
        left = self.budget - len(self.values)
        batch = self.search.ask(left)
        assert 1 <= len(batch) <= left
        values = [value(c) if value else float((c != self.target).sum()) for c in batch]
        self.search.tell([Feedback(v) for v in values])
        self.candidates += batch
        self.values += values

    def finish(self, value=None):
        while len(self.values) < self.budget:
            self.step(value)
        return np.array(self.candidates)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize(
    ("size", "n_groups", "budget", "batch_size"),
    [(40, 2, 20, 1), (40, 2, 20, 2), (40, 2, 20, 4), (40, 3, 61, 5), (9, 2, 1, 1), (1, 2, 20, 1), (4, 2, 60, 3)],
)
def test_the_whole_budget_is_spent_without_a_stall_or_a_word(name, size, n_groups, budget, batch_size, capsys):
    candidates = Session(name, size, n_groups, budget, batch_size=batch_size).finish()
    assert candidates.shape == (budget, size)
    assert set(candidates.ravel()) == set(range(n_groups)) or (budget, name) == (1, "regions")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", SEARCHES)
def test_the_seed_alone_decides_even_when_it_is_zero(name):
    expected = Session(name, seed=0).finish()
    np.random.seed(5)  # noqa: NPY002
    ours, neighbour = Session(name, seed=0), Session(name, seed=1)
    while len(ours.values) < ours.budget:
        ours.step()
        neighbour.step()
    assert np.array_equal(ours.candidates, expected)
    assert not np.array_equal(neighbour.candidates, expected)
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002


def test_the_undirected_searches_start_from_the_same_random_point():
    first = [Session(name, size=300, n_groups=3, budget=1).finish()[0] for name in ("racos", "ngopt", "random")]
    assert all(np.array_equal(candidate, first[0]) for candidate in first)
    assert np.bincount(first[0]).min() > 70


@pytest.mark.parametrize("name", ["racos", "ngopt"])
@pytest.mark.parametrize("n_groups", [2, 4])
def test_the_real_searches_learn(name, n_groups):
    learner, blind = (Session(each, n_groups=n_groups, budget=150) for each in (name, "random"))
    learner.finish()
    blind.finish()
    assert min(learner.values) <= min(blind.values) - 4


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("value", [lambda c: np.inf, lambda c: 0.0, lambda c: np.inf if c[0] else -np.inf])
def test_flat_and_infinite_values_do_not_stop_it(name, value):
    assert len(np.unique(Session(name).finish(value), axis=0)) > 10
