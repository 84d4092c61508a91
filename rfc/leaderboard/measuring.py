"""Several methods on one data set: each is searched for lists of liars, and then meets everybody's."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from rfc._util.errors import Refusal
from rfc._util.plain import as_plain
from rfc._util.threads import limit_threads
from rfc.datasets.population import Population
from rfc.engine import TRUTH, FitFailed, Reports, Stage, folder_names, refit, run_alone, within
from rfc.engine.describing import versions
from rfc.engine.workers import local_workers
from rfc.judging.leaderboard import COLUMNS, Obstacle, best_setting
from rfc.leaderboard import lists, trust
from rfc.leaderboard.definition import signature
from rfc.leaderboard.entries import Entrant
from rfc.leaderboard.ground import Ground, Judged
from rfc.poisoning import attack
from rfc.reconstruction.canaries import guess_canaries
from rfc.reconstruction.deciding import decided_by_own_report
from rfc.spec import RunSpec
from rfc.victims import Victim

_TIMED_FITS = 3
_PACKAGES = ("rfc", "python", "numpy", "scipy", "scikit-learn", "numba", "highspy")


@dataclass(eq=False)
class _Dossier:
    """What is known of an entry so far. `seeds` has a row for each."""

    entry: Entrant
    where: RunSpec  # with a folder of its own
    seeds: pd.DataFrame
    clean: list[Judged] = field(default_factory=list)
    found: list[Reports] = field(default_factory=list)
    obstacle: Obstacle | None = None
    error: str | None = None

    @contextmanager
    def minding_failures(self) -> Iterator[None]:
        """A method that raises, crashes or hangs has no score here, and the others go on."""
        try:
            yield
        except FitFailed as error:
            self.obstacle, self.error = Obstacle.FAILED, str(error)

    def rows(self) -> pd.DataFrame:
        return self.seeds.assign(obstacle=self.obstacle, failed=int(self.error is not None), error=self.error)


@dataclass(frozen=True, eq=False)
class Contest:
    ground: Ground
    where: RunSpec
    progress: Stage | None

    def measure(self, entries: Sequence[Entrant], earlier: Sequence[Reports]) -> tuple[pd.DataFrame, list[Reports]]:
        """A row for each entry and seed, and all the lists that they met. Those include the `earlier` ones."""
        folders = folder_names(f"{each.method}-{each.setting}" for each in entries)
        records = [
            _Dossier(each, self._place(each, folder), self._about(each))
            for each, folder in zip(entries, folders, strict=True)
        ]
        for record in records:
            with record.minding_failures():
                self._admit(record)
                if not record.obstacle:
                    self._search(record)
        pool = lists.pooled(self.ground, [*earlier, *(each for record in records for each in record.found)])
        for record in records:
            with record.minding_failures():
                self._meet(record, [] if record.obstacle else pool)
        for method in dict.fromkeys(each.method for each in entries):
            own = {each.entry.setting: each for each in records if each.entry.method == method}
            best = own[best_setting(pd.concat(each.rows() for each in own.values()))]
            with best.minding_failures():
                self._describe(best)
        return pd.concat([each.rows() for each in records], ignore_index=True), pool

    def _place(self, entry: Entrant, folder: str) -> RunSpec:
        """A built-in method's many runs are too short to be worth new workers, unless those are asked for."""
        where = within(self.where, folder)
        asked = where.workers is not None or where.autoscale or not local_workers(None, where.address)
        return where if asked or entry.victim.is_users else where.model_copy(update={"workers": 0})

    def _about(self, entry: Entrant) -> pd.DataFrame:
        ground, form, installed = self.ground, self.ground.form, versions()
        about = {
            "form": form.name,
            "job": form.job,
            "versions": ", ".join(f"{package} {installed[package]}" for package in _PACKAGES),
            "method": entry.method,
            "setting": entry.setting,
            "parameters": json.dumps(as_plain(entry.victim.model.recorded_params()), default=repr),
            "dataset": ground.name,
            "data": signature(ground.data),
            "k": ground.k,
            "most_liars": ground.most_liars,
        }
        return pd.DataFrame(about | {"seed": range(form.seeds)}).reindex(columns=COLUMNS)

    def _keywords(self, record: _Dossier, part: str) -> dict[str, Any]:
        data, stage = self.ground.data, f"{record.entry.method} ({record.entry.setting}) on {self.ground.name}, {part}"
        return {
            "X": data.X,
            "sensitive_features": data.groups,
            "dataset": data,
            "where": within(record.where, part),
            "progress": partial(self.progress, stage) if self.progress else None,
        }

    def _judged(self, record: _Dossier, reports: Sequence[Reports], part: str) -> list[list[Judged]]:
        """For each seed and each of the reports."""
        asked, progress = dict.fromkeys(record.seeds.seed, reports), self._keywords(record, part)["progress"]
        found = refit(record.entry.victim, self.ground.people, asked, record.where, progress)
        return [list(map(self.ground.judge, labelings)) for labelings in found.values()]

    def _admit(self, record: _Dossier) -> None:
        """It must be of use on most seeds with no lie, and be trusted."""
        record.clean = [each for (each,) in self._judged(record, [TRUTH], "no lies")]
        obstacles = Counter(each.obstacle for each in record.clean if each.obstacle)
        if 2 * obstacles.total() > len(record.clean):
            ((record.obstacle, _),) = obstacles.most_common(1)
            return
        victim = record.entry.victim
        check = partial(trust.distrust, victim, self.ground.people, self.ground.form.floor)
        record.obstacle = run_alone(check, victim, record.where, trust.FITS)

    def _search(self, record: _Dossier) -> None:
        fewest = lists.shortest(self.ground, record.entry.victim, self._keywords(record, "coalition"))
        longer = lists.most_harmful(self.ground, record.entry.victim, fewest, self._keywords(record, "groups"))
        record.found = [fewest, *longer] if fewest else longer

    def _meet(self, record: _Dossier, pool: Sequence[Reports]) -> None:
        if not record.clean:
            return
        attacked = self._judged(record, pool, "everybody's lists") if pool else [[]] * len(record.clean)
        found = pd.DataFrame(lists.held(self.ground, *each) for each in zip(record.clean, repeat(pool), attacked))
        kept = list(found) if pool else ["clean", "quality"]
        record.seeds[kept] = found[kept]

    def _describe(self, record: _Dossier) -> None:
        """What takes no part in the score."""
        if record.obstacle in (Obstacle.REFUSED, Obstacle.FAILED):
            return
        victim, people, seeds = record.entry.victim, self.ground.people, record.seeds
        seeds["time"] = run_alone(partial(_time, victim, people, self.ground.k), victim, record.where, _TIMED_FITS)
        seeds["needs_group"] = float(run_alone(partial(trust.needs_group, victim, people), victim, record.where))
        decided, tossed = (
            decided_by_own_report(victim, people, record.where),
            guess_canaries(victim, people, record.where),
        )
        if decided:
            seeds["decided"] = decided.mean
        if tossed.canaries:
            seeds["epsilon"] = tossed.epsilon
        for threat, options in ({} if record.obstacle else self.ground.threats).items():
            settings = {"budget": self.ground.form.queries, "seeds": len(seeds), "replays": 0, "only_objective": True}
            keywords = {**options, **settings, **self._keywords(record, threat)}
            told = lists.finished(attack(victim, threat=threat, scored="everyone", **keywords)).labels
            # The random try counts too, since a search passes over the tries on which a method gives up.
            seeds[threat] = told.labels.map(lambda labels: self.ground.judge(labels).balance).groupby(told.seed).min()


def _time(victim: Victim, people: Population, k: int) -> float:
    """The CPU time of a whole fit, over that of scikit-learn's. The median leaves out any compiling."""
    ratios = []
    for seed in range(_TIMED_FITS):
        start = time.process_time()
        with limit_threads():
            KMeans(k, n_init=10, random_state=seed).fit(people.X)
        middle = time.process_time()
        with suppress(Refusal):
            victim.fit(people, seed)
        ratios.append((time.process_time() - middle) / (middle - start))
    return float(np.median(ratios))
