"""What trials may expect of every victim, ours or a user's."""

import pickle

import numpy as np
import pytest

from rfc import Refusal, checks
from rfc.clustering import make
from rfc.datasets.population import Population
from rfc.victims import as_victim, as_victims
from tests.samples import INSTALLED
from tests.victims.test_own import GROUPS, Estimator, Plain, Preparing, X, function

OWN = {"function": function, "estimator": Estimator(3), "class": Plain, "preparing": Preparing(3)}
DATA = Population(X, checks.groups(GROUPS), np.arange(len(X)), given=X)


@pytest.mark.parametrize("name", [*INSTALLED, *OWN])
def test_the_contract(name):
    victim = as_victim(OWN.get(name) or make(name, n_clusters=3)).for_attack(DATA, time_limit=9)
    assert victim.time_limit == (9 if name in OWN else None)
    assert victim.n_clusters == (None if name in ("function", "class") else 3)
    assert victim.model.resources["CPU"] >= 1
    labels = victim.fit(DATA, seed=1).labels
    assert set(labels) <= {0, 1, 2}
    prepared = pickle.loads(pickle.dumps(victim)).prepare(DATA, seed=0).reseed(1)
    everyone_alike = checks.Categories(np.ones(len(X), int), DATA.groups.names)
    refused, again = prepared.cluster_batch([everyone_alike, DATA.groups])
    assert np.array_equal(again.labels, labels)
    assert isinstance(refused, Refusal)
    assert "'women'" in str(refused)


def test_names_are_distinct():
    victims = as_victims([make("kfc"), make("kfc"), function, as_victim(make("sfd"), "mine")])
    assert list(victims) == [victim.name for victim in victims.values()] == ["kfc", "kfc#2", "function", "mine"]
