"""Places where a library works otherwise than one would think."""

import importlib
import sys
import warnings

import highspy
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from rfc.clustering import make
from rfc.reconstruction import adversaries, correct, correct_general
from tests.samples import blobs

X, GROUPS, Y = blobs(n=120, n_groups=3)


def test_the_linear_adversary_has_its_penalty_in_this_scikit_learn_and_no_warning():
    with warnings.catch_warnings(action="error"):
        linear = adversaries.strong_learners(120)[1].fit(X, GROUPS == 0)
    Z, model = linear[0].transform(X), linear[-1]
    assert isinstance(model, LogisticRegression)
    errors = (GROUPS == 0) - model.predict_proba(Z)[:, 1]
    assert Z.T @ errors == pytest.approx(10 * model.coef_[0], abs=0.05)  # the gradient vanishes at the optimum


def test_a_kernel_is_compiled_again_when_what_it_borrows_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    head = "from rfc._util.compiled import kernel\n"
    (tmp_path / "kernel_b.py").write_text(f"{head}import kernel_c\n@kernel()\ndef b(): return kernel_c.c()")
    (tmp_path / "kernel_a.py").write_text(
        f"{head}from kernel_b import b\nfrom kernel_n import N\n@kernel()\ndef a(): return b() + N"
    )

    def value_and_cache_hits(c, n):
        (tmp_path / "kernel_c.py").write_text(f"{head}@kernel()\ndef c(): return {c}")
        (tmp_path / "kernel_n.py").write_text(f"N = {n}")
        for name in "abcn":
            monkeypatch.delitem(sys.modules, f"kernel_{name}", raising=False)
        importlib.invalidate_caches()
        a = importlib.import_module("kernel_a").a
        return a(), a.stats.cache_hits.total()

    found = [value_and_cache_hits(*each) for each in [(1, 100), (1, 100), (20, 100), (20, 3000)]]
    assert found == [(101, 0), (101, 1), (120, 0), (3020, 0)]


def test_highs_gets_one_thread_also_between_a_users_own_solves(monkeypatch):
    def users_solve(threads):
        solver = highspy.Highs()
        solver.silent()
        solver.setOptionValue("threads", threads)
        solver.addVar(0, 1)
        return real(solver)

    def counting(solver):
        threads.append(solver.getOptionValue("threads")[1])
        return real(solver)

    real, predictions = highspy.Highs.run, Y == 0
    monkeypatch.setattr(highspy.Highs, "run", counting)
    for solve in [
        lambda: make("certified-kmeans", n_clusters=2, liars=1, random_state=0).fit(X, sensitive_features=GROUPS),
        lambda: correct(GROUPS, np.ones(120), predictions, tolerance=0.05),
        lambda: correct_general(GROUPS, np.ones(120), predictions, tolerance=0.05),
    ]:
        threads = []
        assert users_solve(3) == highspy.HighsStatus.kOk
        assert getattr(solve(), "status", "optimal") == "optimal"
        assert set(threads) == {1}
    assert users_solve(2) == highspy.HighsStatus.kOk
