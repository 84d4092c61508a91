"""A given number of liars, against clusterers so simple that the right answer is known."""

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.poisoning import press
from tests.samples import blobs, same_tables

pytestmark = pytest.mark.slow
X, GROUPS, _ = blobs(n=120)
FAIR = pd.Series(GROUPS).groupby(GROUPS).cumcount().to_numpy() % 2
RINGLEADERS = [7, 50, 93]


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr("rfc.poisoning.pressing._ATTACK", {"search": "aimed", "budget": 2, "replays": 1})


def pressed(victim, liars, **options):
    return press(victim, X, sensitive_features=GROUPS, liars=liars, workers=0, **options)


def gives_way_at_five(X, groups, seed):
    return GROUPS if (groups != GROUPS).sum() >= 5 else FAIR


def test_enough_liars_are_named_and_too_few_meet_every_seed():
    enough, too_few = pressed(gives_way_at_five, 5), pressed(gives_way_at_five, 4)
    assert (len(enough.members), enough.seeds, enough.fresh_seeds, enough.fresh_breaks) == (5, 4, 20, 20)
    assert (enough.members.true_group == GROUPS[enough.members.row]).all()
    assert (enough.members.true_group != enough.members.reported_group).all()
    assert (len(too_few.members), too_few.seeds, too_few.refits, too_few.breaks) == (0, 14, 14 * (2 + 6), 0)
    assert too_few.least_balance == rfc.metrics.balance(FAIR, sensitive_features=GROUPS)


def test_suspects_come_first(tmp_path):
    def victim(X, groups, seed):
        return GROUPS if (groups != GROUPS)[RINGLEADERS].any() else FAIR

    found = pressed(victim, 2, suspects=RINGLEADERS, out=tmp_path)
    assert (found.seeds, found.fresh_breaks) == (2, 20)
    assert set(found.members.row) < set(RINGLEADERS)
    assert not rfc.load_run(tmp_path).about.is_seeking


def test_without_liars_only_the_seeds_vary():
    found = pressed(lambda X, groups, seed: GROUPS if seed % 5 == 0 else FAIR, 0)
    seeds = found.run.results.victim_seed
    assert (found.members.empty, found.seeds, seeds.nunique()) == (True, 14, 28)
    assert found.breaks == (seeds % 5 == 0).sum() + (seeds[found.run.results.replay == 0].unique() % 5 == 0).sum() > 0


@pytest.mark.parametrize("error", [rfc.Refusal, ZeroDivisionError])
def test_refusals_and_failures_are_counted(error):
    def victim(X, groups, seed):
        if (groups != GROUPS).any():
            raise error("no")
        return FAIR

    found = pressed(victim, 3)
    if error is rfc.Refusal:
        assert (found.refused > 0, found.failed, found.errors) == (True, 0, ())
    else:
        assert (found.failed, len(found.errors), "ZeroDivisionError" in found.errors[0]) == (14, 1, True)


def test_it_resumes_unless_the_request_or_the_code_has_changed(tmp_path):
    settings = {"labels": FAIR}

    def victim(X, groups, seed):
        return settings["labels"]

    def interrupt(done, total):
        if 12 < done < total - 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pressed(victim, 3, out=tmp_path, progress=interrupt)
    with pytest.raises(rfc.InputError, match=r"floor 0\.8, not 0\.7"):
        pressed(victim, 3, floor=0.7, out=tmp_path)
    settings["labels"] = 1 - FAIR
    with pytest.raises(rfc.InputError, match="your code no longer repeats"):
        pressed(victim, 3, out=tmp_path)
    settings["labels"] = FAIR
    same_tables(pressed(victim, 3, out=tmp_path).run, pressed(victim, 3).run)


def test_it_computes_no_score_that_it_does_not_need():
    scores = pressed(gives_way_at_five, 5).run.results
    assert scores.balance.notna().all()
    assert scores[["silhouette", "entropy", "kmeans_cost"]].isna().all(axis=None)


@pytest.mark.parametrize(("liars", "message"), [(-1, "liars must be"), (0.5, "liars must be"), (120, "among 120 rows")])
def test_an_impossible_number_is_refused(liars, message):
    with pytest.raises(rfc.InputError, match=message):
        pressed(gives_way_at_five, liars, suspects=np.arange(3))
