"""Runs as users get them: the stored tables, and what follows from them."""

from functools import cached_property
from os import PathLike
from typing import Any, cast

import pandas as pd

import rfc
from rfc.judging.attacks import judge, worst_cases
from rfc.judging.coalition import checks_a_list
from rfc.judging.leakage import judge_audits
from rfc.judging.setting import Rules
from rfc.judging.verdicts import Blur
from rfc.results.loading import load_tables
from rfc.results.metadata import AttackPlan, LeakagePlan, TrialPlan
from rfc.results.states import RunKind
from rfc.results.stored import StoredRun, View, table
from rfc.spec import FLOOR, MARGIN
from rfc.spec.values import Share, checked


class JudgedRun(StoredRun):
    """What both kinds of run have. Each table is read when first used."""

    trials: pd.DataFrame
    summary: pd.DataFrame  # one row per setting, with its scores over the seeds and its verdict

    @cached_property
    def attacks(self) -> "Run | None":
        """The run's attacks, if it has any."""
        return self._part(Run, RunKind.ATTACK, AttackPlan)

    @cached_property
    def leakage(self) -> "LeakageRun | None":
        """The run's leakage audits, if it has any."""
        return self._part(LeakageRun, RunKind.RECONSTRUCTION, LeakagePlan)

    def _part(self, view: type[View], kind: RunKind, plan: type[TrialPlan]) -> View | None:
        if self.about.kind == RunKind.MIXED:
            return self.seen_as(view, kind=kind, trials=[each for each in self.about.trials if isinstance(each, plan)])
        return cast(View, self) if self.about.kind == kind else None

    def _repr_html_(self) -> str:
        return rfc.report.glance(self)

    def __repr__(self) -> str:
        return f"<Run of {len(self.trials)} trial(s){f' in {self.path}' if self.path else ''}>"


class Run(JudgedRun):
    """A run of attacks. That of a job may hold leakage audits too.

    Attributes
    ----------
    verdicts : DataFrame
        A row for each clusterer, objective and fraction, with its verdict.
    summary : DataFrame
        The same for each search, with every score's mean over the seeds.
    comparisons : DataFrame
        Paired differences between clusterers.
    trials, results, queries, perturbations, labels, rows : DataFrame
        The stored tables.
    leakage : LeakageRun or None
        A job's leakage audits.
    """

    trials = table("trials")
    results = table("results")
    queries = table("queries")
    perturbations = table("perturbations")
    labels = table("labels")

    @cached_property
    def _judged(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self._judge(float)

    def _judge(self, blur: Blur) -> tuple[pd.DataFrame, pd.DataFrame]:
        trials = self.trials[~checks_a_list(self.trials)]  # the coalition's own rule judges those
        results, floor = self.results[self.results.trial.isin(trials.trial)], FLOOR
        if self.about.request and self.about.request[0].objective == "balance":
            floor = self.about.request[0].floor
        margin = MARGIN if self.about.margin is None else self.about.margin
        return judge(trials, results, self.queries, Rules(margin, floor, blur))

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._judged[0]

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """For each clusterer, objective and fraction, the worst search's row, under the gravest verdict of any."""
        return worst_cases(self.summary).sort_index().reset_index(drop=True)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences between clusterers, each under its worst search."""
        return self._judged[1]

    def summary_quoting(self, blur: Blur) -> pd.DataFrame:
        """The summary, whose reasons and warnings quote each score as `blur` makes it. Its columns stay exact."""
        return self._judge(blur)[0]

    def with_margin(self, margin: float) -> "Run":
        """The same run, judged with another margin.

        Parameters
        ----------
        margin : float
            The least harm that counts, as a share of the clean score.

        Returns
        -------
        Run
        """
        return self.seen_as(Run, margin=checked(Share, margin, "margin"))


class LeakageRun(JudgedRun):
    """A run of `rfc.reconstruct`.

    Attributes
    ----------
    summary : DataFrame
        A row for each setting, with the gains over the seeds and the verdict.
    trials : DataFrame
        A row for each setting and seed.
    exposure : DataFrame
        Each attacked person's true and guessed groups.
    """

    trials = table("reconstruction")
    reconstruction = table("reconstruction")
    exposure = table("exposure")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return judge_audits(self.reconstruction)


def judged(stored: StoredRun) -> Any:
    """A `LeakageRun` if it holds only leakage audits, and otherwise a `Run`."""
    return stored.seen_as(LeakageRun if stored.about.kind == RunKind.RECONSTRUCTION else Run)


def load_run(folder: str | PathLike[str]) -> Run:
    """Open a run folder, by its path or its PyArrow address. An unfinished one gives the trials that have ended.

    Parameters
    ----------
    folder : path or str

    Returns
    -------
    Run or LeakageRun
        The second if it holds only leakage audits.
    """
    return judged(load_tables(folder))
