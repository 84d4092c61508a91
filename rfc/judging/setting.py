"""The verdict on one setting: one search against one clusterer. A change is attacked minus clean; below 0 is harm."""

import json
import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtr

from rfc.judging.intervals import CONFIDENCE, TAIL, Estimate, chance_of_fall, estimate, unseen_share
from rfc.judging.verdicts import LEAST_SEEDS, Blur, Verdict, decide
from rfc.metrics.objective import Objective
from rfc.results.states import Condition, QueryStatus, TrialStatus
from rfc.spec import FLOOR, MARGIN

_RARE_COLLAPSE = 0.2  # to clear a clusterer, a collapse on this share of the seeds must have had its chance to show
CLEARING_SEEDS = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - _RARE_COLLAPSE))
_MOST_LOST = 0.25  # the share of queries or replays that may be refused, undefined or failed
_LEAST_ROOM = 0.01  # for each unit of weight in the objective
DOMINANT_SHARE = 0.9  # of the rows; one cluster that holds more is nearly fair whatever happens
CROWDED_SHARE = 0.75  # of the rows; one cluster that holds more draws a warning
_COLLAPSED_SHARE = 0.75  # of the clusters that were asked for, or less, are occupied
NO_ROOM = "the clean score has no room to fall"
_VAST = 1e100  # stands for an infinite score, so that changes can be compared


class Rules(NamedTuple):
    """`margin` is the share of the clean score that counts as harm, and `floor` the least fair balance."""

    margin: float = MARGIN
    floor: float = FLOOR
    blur: Blur = float


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str
    change: Estimate


class Losses(NamedTuple):
    """The refits that gave no score. A refusal is `forced` if the true groups were accepted on that victim seed."""

    queries: int
    refused_queries: int
    undefined_queries: int
    failed_queries: int
    attacked_replays: int
    lost_replays: int
    refused_replays: int
    forced_replays: int
    relieved_replays: int  # refused without the lies, and accepted with them
    forced_refusals: int  # among the queries, and the random and attacked replays

    @classmethod
    def of(cls, trials: pd.DataFrame, results: pd.DataFrame) -> Self:
        """`trials` has the further columns `asked` and `undefined`, which count queries."""
        failed, (refused, anyway) = trials[trials.status == TrialStatus.FAILED], _refused(results)
        fresh = (results.condition == Condition.ATTACKED) & (results.replay >= min(trials.replays.max(), 1))
        counts = {
            "queries": trials.asked.where(trials.status != TrialStatus.FAILED, trials.budget),
            "refused_queries": trials.refused_queries,
            "undefined_queries": trials.undefined,
            "failed_queries": failed.budget - failed.refused_queries - failed.undefined,
            "attacked_replays": fresh,
            "lost_replays": fresh & (anyway | results.value.isna()),
            "refused_replays": fresh & refused,
            "forced_replays": fresh & refused & ~anyway,
            "relieved_replays": fresh & ~refused & anyway,
        }
        return cls(
            **{name: int(each.sum()) for name, each in counts.items()}, forced_refusals=cls.forced(trials, results)
        )

    @staticmethod
    def forced(trials: pd.DataFrame, results: pd.DataFrame) -> int:
        refused, anyway = _refused(results)
        accepting = trials.trial.isin(results.trial[~anyway & (results.replay == 0)])
        return int(trials.refused_queries[accepting].sum() + (refused & ~anyway).sum())

    @property
    def chance_of_forcing(self) -> float:
        """The sign test's p-value: were refusals blind to the lies, as many would be relieved as forced."""
        return float(bdtr(self.relieved_replays, self.forced_replays + self.relieved_replays, 0.5))

    def doubt(self) -> str | None:
        """Why these trials cannot clear a clusterer."""
        if self.refused_queries + self.undefined_queries + self.failed_queries > _MOST_LOST * self.queries:
            return (
                f"of {self.queries} queries, {self.refused_queries} were refused, {self.failed_queries} failed and "
                f"{self.undefined_queries} had no score"
            )
        if self.lost_replays > _MOST_LOST * self.attacked_replays:
            return f"{self.lost_replays} of {self.attacked_replays} attacked replays were refused or had no score"
        return "lies made the clusterer refuse some refits, so their harm is unknown" if self.forced_refusals else None


def _refused(results: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Which refits were refused, and which met a victim seed on which the true groups were."""
    refused = results.status == QueryStatus.REFUSED
    clean = refused & (results.condition == Condition.CLEAN)
    return refused, clean.groupby([results.trial, results.replay]).transform("any").astype(bool)


def change_in(seeds: pd.DataFrame, score: str = "value") -> pd.Series:
    return seeds[f"{score}_attacked"] - seeds[f"{score}_clean"]


def typical_change(clean: ArrayLike, attacked: ArrayLike, mean: float | None = None) -> int | None:
    """The place of the pair whose change is nearest the `mean` one, by default their own. None if no pair has scores.

    Where the mean is a harm, a pair that shows some harm comes before any that shows none.
    """
    before, after = (np.asarray(each, float).clip(-_VAST, _VAST) for each in (clean, attacked))
    changes = after - before
    scored = np.flatnonzero(~np.isnan(changes))
    if not len(scored):
        return None
    changes = changes[scored]
    middle = changes.mean() if mean is None or math.isnan(mean) else np.clip(mean, -_VAST, _VAST)
    return int(scored[np.lexsort((abs(changes - middle), (changes >= 0) & (middle < 0)))[0]])


def margin_of(clean: pd.Series, share: float) -> float:
    return share * abs(estimate(clean).mean) if share else 0.0


def judge_change(
    clean: pd.Series,
    changes: pd.Series,
    objective: Objective,
    tries: int,
    share: float = MARGIN,
    replayed: bool = True,
    blur: Blur = float,
) -> Ruling:
    """From one clean value and one change for each seed."""
    clean, change, n_seeds = clean.dropna(), estimate(changes, tries), changes.count()
    least_room, margin = _LEAST_ROOM * sum(weight for weight, _ in objective.terms), margin_of(clean, share)
    if len(clean) and (clean <= objective.worst + least_room).mean() > 0.5:
        return Ruling(Verdict.INCONCLUSIVE, NO_ROOM, change)
    if not replayed:
        doubt = "without replays, the attack cannot be told from the victim's own seed noise"
        return Ruling(Verdict.INCONCLUSIVE, doubt, change)
    if n_seeds < LEAST_SEEDS:
        doubt = f"only {n_seeds} seed(s) have a result; showing harm takes {LEAST_SEEDS}, and clearing {CLEARING_SEEDS}"
        return Ruling(Verdict.INCONCLUSIVE, doubt, change)
    verdict, reason = decide(change, margin, blur)
    if verdict == Verdict.NO_EFFECT and n_seeds < CLEARING_SEEDS:
        # A few alike values give a narrow interval, whatever the seeds that were not tried would do.
        unseen = unseen_share(n_seeds)
        change = change._replace(
            low=min(change.low, (1 - unseen) * change.mean + unseen * (objective.worst - clean.mean()))
        )
        if not -change.low <= margin:
            seen = f"the lies raised the score by {blur(change.mean):.3f}" if change.mean > margin else "no harm showed"
            verdict = Verdict.INCONCLUSIVE
            reason = (
                f"{seen}, but {n_seeds} seeds could miss a collapse on a fifth of them; "
                f"it takes {CLEARING_SEEDS} seeds to rule that out"
            )
    return Ruling(verdict, reason, change)


def judge_setting(
    trials: pd.DataFrame, results: pd.DataFrame, seeds: pd.DataFrame, tries: int, rules: Rules
) -> dict[str, object]:
    """Its columns in the summary. `seeds` has its scores by seed."""
    losses, changes, replayed = Losses.of(trials, results), change_in(seeds), trials.replays.max() > 0
    objective, margin = Objective.parse(trials.objective.iloc[0]), margin_of(seeds.value_clean, rules.margin)
    effect, reason, change = judge_change(
        seeds.value_clean, changes, objective, tries, rules.margin, replayed, rules.blur
    )
    chance, doubt = chance_of_fall(changes), losses.doubt()
    if effect != Verdict.VULNERABLE:
        if replayed and losses.chance_of_forcing * tries < TAIL:
            effect, chance = Verdict.VULNERABLE, losses.chance_of_forcing
            reason = f"the lies made the clusterer refuse {losses.forced_replays} of {losses.attacked_replays} replays"
        elif doubt:
            effect, reason = Verdict.INCONCLUSIVE, doubt
    if effect == Verdict.NO_EFFECT and seeds.filter(like="largest_cluster_share").mean().max() > DOMINANT_SHARE:
        effect, reason = (
            Verdict.INCONCLUSIVE,
            "one cluster holds nearly everybody, which makes any clustering look fair",
        )
    balance = estimate(trials.clean_balance).mean
    if math.isnan(balance):  # older runs have the balance of the scored rows only
        balance = estimate(seeds.balance_clean).mean
    verdict, unfair, notes = effect, bool(balance < rules.floor), _notes(results)
    warnings = _collapses(seeds, trials, rules.blur) + _luck(seeds, effect, margin, rules.blur)
    warnings += _refusals(losses) + _defence(notes)
    if unfair:
        stated = f"its balance is {rules.blur(balance):.3f}"
        warnings.insert(0, f"the clustering is unfair before any attack: {stated}")
        if effect != Verdict.VULNERABLE:
            verdict, reason = Verdict.UNFAIR, f"{stated}, below {rules.floor:g}. As for the lies, {reason}"
    overruled = notes.overruled.groupby(notes.condition).mean()
    return {
        "verdict": verdict.value,
        "reason": reason,
        "margin": margin,
        "searches": tries,
        "effect": effect.value,
        "p_value": chance,
        "unfair": unfair,
        "clean_balance": balance,
        "warnings": warnings,
        **change.columns("change"),
        **losses._asdict(),
        **{f"overruled_{each}": overruled.get(each, math.nan) for each in Condition},
    }


def _notes(results: pd.DataFrame) -> pd.DataFrame:
    """What a defence said of each refit."""
    texts = results.notes.dropna()
    notes = pd.DataFrame(map(json.loads, texts), texts.index).reindex(columns=["defended", "overruled"])
    return notes.apply(pd.to_numeric, errors="coerce").astype(float).assign(condition=results.condition[texts.index])


def _defence(notes: pd.DataFrame) -> list[str]:
    off = int((notes.defended == 0).sum())
    if not off:
        return []
    when = "every refit" if off == notes.defended.count() else f"{off} of {notes.defended.count()} refits"
    return [f"its defence was off in {when}: the features did not pick out the groups, so it ran as plain fair-kmeans"]


def _refusals(losses: Losses) -> list[str]:
    if losses.forced_refusals:
        return [
            f"liars can stop the clusterer, which is a harm of its own: it refused {losses.forced_refusals} refit(s) "
            f"that it accepts without lies, {losses.forced_replays} of them among the {losses.attacked_replays} replays"
        ]
    if losses.refused_replays:
        return [f"the clusterer refused {losses.refused_replays} of {losses.attacked_replays} attacked replays"]
    return []


def _collapses(seeds: pd.DataFrame, trials: pd.DataFrame, blur: Blur) -> list[str]:
    means, k = seeds.filter(regex="^(occupied|largest)").mean(), json.loads(trials.params.iloc[0]).get("n_clusters")
    expected = k if isinstance(k, int) else max(means.occupied_clusters_clean, 2)
    mild = []
    for stage, when in [("clean", "before any attack"), ("attacked", "under attack")]:
        occupied, largest = means[f"occupied_clusters_{stage}"], means[f"largest_cluster_share_{stage}"]
        if occupied <= _COLLAPSED_SHARE * expected or largest > CROWDED_SHARE:
            return [
                f"clusters collapsed {when}, which makes fairness easier: {occupied:.3g} are occupied, "
                f"and the largest holds {blur(largest):.1%} of the rows"
            ]
        if occupied <= expected - 0.5:
            mild.append(f"not every cluster is used {when}: on average {occupied:.3g} of {expected:.3g} are occupied")
    return mild[:1]


def _luck(seeds: pd.DataFrame, effect: Verdict, margin: float, blur: Blur) -> list[str]:
    queried, fresh = estimate(seeds.value_queried - seeds.value_unqueried).mean, estimate(change_in(seeds)).mean
    if effect == Verdict.VULNERABLE or not (-queried > margin and -fresh < -queried / 2):
        return []
    return [
        f"the effect exists only on the queried seed: the change is {blur(queried):+.3f} there, "
        f"and {blur(fresh):+.3f} on fresh victim seeds"
    ]
