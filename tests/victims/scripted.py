"""Clusterers that misbehave on purpose. Actors import them from here."""

import os
from pathlib import Path

import numpy as np

from rfc import Refusal
from rfc.clustering import Clusterer, Clustering


class Scripted(Clusterer):
    """Makes two clusters that depend on the groups, after doing what `script` says."""

    def __init__(self, script, truth=None, n_clusters=2, random_state=None, n_threads=1):
        self.script, self.truth = script, truth
        self.n_clusters, self.random_state, self.n_threads = n_clusters, random_state, n_threads

    @property
    def name(self):
        return self.script

    def _check_params(self):
        pass

    def _analyse(self, X):
        return lambda seed: self._cluster

    def _cluster(self, groups):
        if self.script == "raises":
            raise ZeroDivisionError("out of luck")
        if self.script == "refuses-lies" and not np.array_equal(groups, self.truth):
            raise Refusal("somebody lied")
        return Clustering(np.cumsum(groups) % 2, notes={"process": os.getpid()})


def kills_while_marked(X, groups, seed, folder):
    marker = Path(folder, f"{seed}.kill")
    if marker.exists():
        marker.write_text(marker.read_text() + ".")
        os._exit(1)
    return (np.cumsum(groups) + seed) % 3
