"""The trials of a coalition search, each chosen from the saved results of those before, so that it resumes."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rfc.engine import Runner
from rfc.judging.coalition import FRESH_SEEDS, Check, judge_size, promising, sign_of, status_of
from rfc.judging.intervals import estimate
from rfc.judging.setting import Losses
from rfc.poisoning import members
from rfc.poisoning.trial import FEWEST, AttackTrial
from rfc.poisoning.work import AttackWork
from rfc.results.states import Condition, TrialStatus
from rfc.spec import CoalitionSpec
from rfc.threats.selection import stated

_HALVINGS = 5
_MOST_CHECKS = 3  # of random attackers' lists


class CheckedList(NamedTuple):
    trial: AttackTrial
    liars: int
    check: Check


class Seeking:
    def __init__(self, runner: Runner, work: AttackWork, spec: CoalitionSpec) -> None:
        self._runner, self._work, self._spec = runner, work, spec
        self._first, self._people = work.trials[0], work.data.people
        self._limit = sign_of(self._first.objective) * spec.floor
        self._ran: dict[str, AttackTrial] = {}
        self._sizes: dict[int, list[AttackTrial]] = {}

    def conclude(self, feature_names: tuple[str, ...]) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
        """What run.json keeps of the answer, the curve, and the members."""
        aimed, unfair = self._aimed() if self._spec.aims else (None, None)
        curve = self._curve(unfair)
        unfair = bool(curve.clean_broken[0]) if unfair is None else unfair
        scattered = [] if unfair else list(self._scattered(curve))
        tried, trials = [*filter(None, [aimed]), *scattered], self._table("trials")
        refusals = Losses.forced(trials, self._table("results"))
        failed = bool((trials.status == TrialStatus.FAILED).any())
        status = status_of(curve, [each.check for each in tried], unfair, refusals, failed)
        holding = [each for each in tried if each.check.holds and not unfair]
        best = min(holding, key=lambda each: each.liars, default=None)
        found: dict[str, Any] = dict.fromkeys(["liars", "fraction", "scattered_liars"], 0 if unfair else None)
        found |= {"status": status, "aimed": self._spec.aims, "refusals": refusals, "confident_fraction": None}
        found["threat"] = self._spec.threat
        found["aimed_liars"] = next((each.liars for each in holding if each is aimed), None)
        if shown := best or max(tried, key=lambda each: each.check.breaks, default=None):
            check = {name: None if pd.isna(value) else value for name, value in shown.check._asdict().items()}
            found["check"] = check | {"trial": _id(shown.trial), "liars": shown.liars}
        lies = self._table("perturbations", [best.trial] if best else [])
        liars = members.members_of(lies[lies.condition == Condition.ATTACKED])
        if best:
            share = best.liars / self._people.n_rows if best is aimed else best.trial.fraction
            confident = [*curve.fraction[curve.confident], *[share] * (best is aimed and best.check.confident)]
            found |= {
                "liars": best.liars, "fraction": share, "confident_fraction": min(confident, default=None),
                "scattered_liars": next((each.liars for each in holding if each is not aimed), None),
                "fresh_seeds": best.check.seeds, "fresh_breaks": best.check.breaks,
                **self._describe(best.trial, liars, feature_names),
            }  # fmt: skip
        return found, curve.drop(columns="clean_broken"), liars

    def _aimed(self) -> tuple[CheckedList | None, bool | None]:
        """Its list, and whether the floor is broken without lies on all the seeds that it met."""
        trial = replace(
            self._listing(self._first, chosen=True), search=FEWEST, chooses=True, budget=self._spec.aimed_budget,
            replays=FRESH_SEEDS, batch_size=1,
        )  # fmt: skip
        if not (found := self._check(trial)):
            return None, None
        queries = self._table("queries", [trial])
        honest = queries.value[[not json.loads(notes)["liars"] for notes in queries.notes]]
        return found, estimate(honest).mean < self._limit

    def _curve(self, unfair: bool | None) -> pd.DataFrame:
        """Random attackers: the largest share and its halvings, and then bisections below the least that breaks."""
        most = self._first.threat(self._work.data).attackers.size
        least, *others = sorted({max(most >> halvings, 1) for halvings in range(_HALVINGS + 1)})
        curve = self._measure([least])
        if (curve.clean_broken[0] if unfair is None else unfair) or curve.clean.isna()[0]:
            return curve
        curve = self._measure(others)
        while curve.broken.any():
            high = int(curve.attackers[curve.broken].min())
            low = max((size for size in self._sizes if size < high), default=0)
            if high - low <= max(self._spec.precision * high, 1):
                break
            curve = self._measure([(low + high) // 2])
        return curve

    def _measure(self, sizes: Sequence[int]) -> pd.DataFrame:
        """The curve with these further sizes."""
        for size in sizes:
            self._sizes[size] = [replace(trial, fraction=size / self._people.n_rows) for trial in self._work.trials]
        self._run([trial for size in sizes for trial in self._sizes[size]])
        tables = [
            (self._table("trials", each), self._table("results", each)) for _, each in sorted(self._sizes.items())
        ]
        return pd.DataFrame(
            [judge_size(*each, self._first.objective, self._spec.floor, len(tables)) for each in tables]
        )

    def _scattered(self, curve: pd.DataFrame) -> Iterator[CheckedList]:
        """A trial is pure, so with more replays it finds the same lies, and scores them on seeds that are new."""
        drawn = [trial for trials in self._sizes.values() for trial in trials]
        names = promising(self._table("trials", drawn), self._table("results", drawn), curve, self._limit)
        for attempt, name in enumerate(names[:_MOST_CHECKS], 1):
            replays = self._spec.replays + attempt * FRESH_SEEDS
            if found := self._check(replace(self._listing(self._ran[name]), replays=replays)):
                yield found
                if found.check.holds:
                    return

    def _listing(self, trial: AttackTrial, **more: bool) -> AttackTrial:
        return replace(trial, selection=json.dumps(stated(trial.selection) | more | {"floor": self._spec.floor}))

    def _check(self, trial: AttackTrial) -> CheckedList | None:
        self._run([trial])
        about = self._table("trials", [trial]).iloc[0]
        if about.status == TrialStatus.FAILED:
            return None
        check = Check.of(self._table("results", [trial]), trial.objective, self._spec.floor)
        return CheckedList(trial, int(about.flipped_rows), check)

    def _describe(self, trial: AttackTrial, liars: pd.DataFrame, names: tuple[str, ...]) -> dict[str, Any]:
        people, labels = self._people, self._table("labels", [trial]).set_index("condition").labels
        before, after = labels[Condition.CLEAN], labels[Condition.ATTACKED]
        scored = trial.threat(self._work.data).attackers.scored
        return {
            "harm": None if before is None or after is None else members.harm_done(before, after, people, scored),
            "claims": liars.value_counts(["true_group", "reported_group"]).reset_index().to_dict("records"),
            "traits": members.traits(people, names, np.flatnonzero(np.isin(people.rows, liars.row))),
        }

    def _run(self, trials: Sequence[AttackTrial]) -> None:
        self._ran |= {_id(trial): trial for trial in trials}
        self._runner.writer.announce([trial.described() for trial in trials])
        for _ in self._runner.run([(0, trial) for trial in trials]):
            pass

    def _table(self, name: str, trials: Sequence[AttackTrial] | None = None) -> pd.DataFrame:
        """By default, of all that have run."""
        return self._runner.writer.saved(list(self._ran if trials is None else map(_id, trials)), name).to_pandas()


def _id(trial: AttackTrial) -> str:
    return trial.spec()["trial"]
