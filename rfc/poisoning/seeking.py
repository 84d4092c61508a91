"""The trials of a coalition search, each chosen from the saved results of those before, so that it resumes."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rfc.engine import Runner
from rfc.judging.coalition import FRESH_SEEDS, check_list, judge_size, promising, sign_of, status_of
from rfc.judging.intervals import estimate
from rfc.judging.setting import Losses
from rfc.poisoning import members
from rfc.poisoning.plan import plan_further
from rfc.poisoning.trial import FEWEST, AttackTrial
from rfc.poisoning.work import AttackWork
from rfc.results.coalition import Claim, CoalitionRecord, CurvePoint, Harm, ListCheck
from rfc.results.states import CoalitionStatus, Condition, TrialStatus
from rfc.spec import AttackSpec, CoalitionSpec

_HALVINGS = 5
_MOST_CHECKS = 3  # of random attackers' lists


class Seeking:
    """One search. `guaranteed` is the number of liars that the clusterer is proven to survive, if any."""

    def __init__(self, runner: Runner, work: AttackWork, spec: CoalitionSpec, guaranteed: int | None) -> None:
        self._runner, self._work, self._spec, self._guaranteed = runner, work, spec, guaranteed
        self._first, self._people = work.trials[0], work.data.people
        self._limit = sign_of(self._first.objective) * spec.floor
        self._ran: dict[str, AttackTrial] = {}
        self._sizes: dict[int, list[AttackTrial]] = {}  # by the number of random attackers

    def conclude(self, feature_names: tuple[str, ...]) -> tuple[CoalitionRecord, pd.DataFrame]:
        """The answer, and the members."""
        aimed = self._aimed() if self._spec.aims else None
        least, *others = self._halvings()
        if self._spec.draws:
            self._measure([least])
        curve = self._curve() if self._spec.draws else self._score(aimed)
        unfair = self._unfair_on_the_seeds_of(aimed) if aimed else bool(curve.clean_broken[0])
        scattered = []
        if self._spec.draws and not unfair:
            if curve.clean.notna()[0]:
                self._measure(others)
                curve = self._bisected(self._curve())
            scattered = list(self._scattered(curve))
        checks = [aimed, *scattered] if aimed else scattered

        trials, results = (self._runner.table(name, list(self._ran.values())) for name in ("trials", "results"))
        refusals = Losses.forced(trials, results)
        status = status_of(curve, checks, unfair, refusals, bool((trials.status == TrialStatus.FAILED).any()))
        holding = [each for each in checks if each.holds and not unfair]
        best = min(holding, key=lambda each: each.liars, default=None)
        nobody = 0 if unfair else None
        count = best.liars if best else nobody
        # What was seen counts for more than a proof.
        refuted = status == CoalitionStatus.FAILED or (count is not None and count <= (self._guaranteed or 0))

        lies = self._runner.table("perturbations", [self._ran[best.trial]] if best else [])
        liars = members.members_of(lies[lies.condition == Condition.ATTACKED])
        points = curve.drop(columns="clean_broken").to_dict("records") if self._spec.draws else []
        record = CoalitionRecord(
            status=status,
            floor=self._spec.floor,
            threat=self._spec.threat,
            liars=count,
            fraction=self._share(best) if best else nobody,
            confident_fraction=self._confident_share(best, curve) if best else None,
            aimed=self._spec.aims,
            aimed_liars=next((each.liars for each in holding if each is aimed), None),
            scattered_liars=next((each.liars for each in holding if each is not aimed), nobody),
            guaranteed_liars=None if refuted else self._guaranteed,
            fresh_seeds=best.seeds if best else 0,
            fresh_breaks=best.breaks if best else 0,
            refusals=refusals,
            check=best or max(checks, key=lambda each: each.breaks, default=None),
            harm=self._harm(self._ran[best.trial]) if best else None,
            claims=_claims(liars),
            traits=members.traits(self._people, feature_names, np.flatnonzero(np.isin(self._people.rows, liars.row))),
            sought_up_to=self._spec.max_fraction,
            curve=[CurvePoint(**point) for point in points],
        )
        return record, liars

    def _aimed(self) -> ListCheck | None:
        trial = self._first.checking(self._spec.floor, chosen=True)
        return self._check(
            replace(
                trial, search=FEWEST, chooses=True, budget=self._spec.aimed_budget, replays=FRESH_SEEDS, batch_size=1
            )
        )

    def _unfair_on_the_seeds_of(self, aimed: ListCheck) -> bool:
        """Whether the floor is broken without lies, on all the seeds that the aimed search met."""
        queries = self._runner.table("queries", [self._ran[aimed.trial]])
        honest = queries.value[[not json.loads(notes)["liars"] for notes in queries.notes]]
        return estimate(honest).mean < self._limit

    def _score(self, aimed: ListCheck | None) -> pd.DataFrame:
        """In place of a curve, the aimed list as an ordinary attack, which gives the run its summary."""
        told = self._runner.table("perturbations", [self._ran[aimed.trial]] if aimed else [])
        lies = told[told.condition == Condition.ATTACKED][["row", "reported_group"]]
        if lies.empty:
            lies = pd.DataFrame({"row": self._people.rows[:1], "reported_group": self._people.groups.values[:1]})
        kept = {name: getattr(self._spec, name) for name in ("objective", "seeds", "replays", "only_objective")}
        planned = plan_further(self._work, AttackSpec(perturbation=lies, scored="everyone", **kept))
        self._run(planned)
        trials, results = self._runner.table("trials", planned), self._runner.table("results", planned)
        return pd.DataFrame([judge_size(trials, results, self._first.objective, self._spec.floor)])

    def _halvings(self) -> list[int]:
        """The first numbers of random attackers to try, from the least."""
        most = self._first.threat(self._work.data).attackers.size
        return sorted({max(most >> halvings, 1) for halvings in range(_HALVINGS + 1)})

    def _bisected(self, curve: pd.DataFrame) -> pd.DataFrame:
        """The curve with further sizes below the least that breaks the floor."""
        if not curve.broken.any():
            return curve
        high = int(curve.attackers[curve.broken].min())
        low = max((size for size in self._sizes if size < high), default=0)
        while high - low > max(self._spec.precision * high, 1):
            middle = (low + high) // 2
            self._measure([middle])
            if self._curve([middle]).broken[0]:
                high = middle
            else:
                low = middle
        return curve if len(curve) == len(self._sizes) else self._curve()

    def _measure(self, sizes: Sequence[int]) -> None:
        for size in sizes:
            self._sizes[size] = [replace(trial, fraction=size / self._people.n_rows) for trial in self._work.trials]
        self._run([trial for size in sizes for trial in self._sizes[size]])

    def _curve(self, sizes: Sequence[int] = ()) -> pd.DataFrame:
        """By default, of all the sizes so far. Each further one widens the intervals of them all."""
        points = []
        for size in sizes or sorted(self._sizes):
            trials, results = (self._runner.table(name, self._sizes[size]) for name in ("trials", "results"))
            points.append(judge_size(trials, results, self._first.objective, self._spec.floor, len(self._sizes)))
        return pd.DataFrame(points)

    def _scattered(self, curve: pd.DataFrame) -> Iterator[ListCheck]:
        """A trial is pure, so with more replays it finds the same lies, and scores them on seeds that are new."""
        drawn = [trial for trials in self._sizes.values() for trial in trials]
        names = promising(self._runner.table("trials", drawn), self._runner.table("results", drawn), curve, self._limit)
        for attempt, name in enumerate(names[:_MOST_CHECKS], 1):
            replays = self._spec.replays + attempt * FRESH_SEEDS
            check = self._check(replace(self._ran[name].checking(self._spec.floor), replays=replays))
            if check:
                yield check
                if check.holds:
                    return

    def _check(self, trial: AttackTrial) -> ListCheck | None:
        self._run([trial])
        trials, results = self._runner.table("trials", [trial]), self._runner.table("results", [trial])
        return check_list(trials.iloc[0], results, trial.objective, self._spec.floor)

    def _run(self, trials: Sequence[AttackTrial]) -> None:
        self._ran |= {trial.id: trial for trial in trials}
        self._runner.run(trials)

    def _share(self, found: ListCheck) -> float:
        """Of all rows, that the attacker of this list controls."""
        trial = self._ran[found.trial]
        return found.liars / self._people.n_rows if trial.search == FEWEST else trial.fraction

    def _confident_share(self, best: ListCheck, curve: pd.DataFrame) -> float | None:
        shares = list(curve.fraction[curve.confident])
        if best.confident and self._ran[best.trial].search == FEWEST:
            shares.append(self._share(best))
        return min(shares, default=None)

    def _harm(self, trial: AttackTrial) -> Harm | None:
        labels = self._runner.table("labels", [trial]).set_index("condition").labels
        before, after = labels[Condition.CLEAN], labels[Condition.ATTACKED]
        if before is None or after is None:
            return None
        return members.harm_done(before, after, self._people, trial.threat(self._work.data).attackers.scored)


def _claims(liars: pd.DataFrame) -> list[Claim]:
    counted = liars.value_counts(["true_group", "reported_group"]).reset_index()
    return [Claim(**each) for each in counted.to_dict("records")]
