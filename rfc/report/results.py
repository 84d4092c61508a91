"""What the commands on runs answer."""

from typing import Any, Self

import pandas as pd

from rfc._util.result import Result, Rows
from rfc.judging.audit_answer import PrintedAnswer
from rfc.poisoning.coalition import MEMBERS, Coalition
from rfc.report.document import Report
from rfc.results.coalition import CoalitionRecord
from rfc.results.states import TrialStatus


class RunSummary(Result):
    """The first screen of a run's page."""

    verdict: str
    """The gravest of the run's verdicts."""
    headline: str
    reason: str
    next_step: str
    command: str | None
    """The command for that step, if there is one."""
    caution: str | None


class RunResult(Result):
    """What a run of attacks or of leakage tests found."""

    summary: RunSummary
    warnings: list[str]
    ranking: Rows
    """The clusterers, with the worst first."""
    verdicts: Rows
    """The rows of `run.verdicts`."""
    attacks: Rows
    """The rows of the attacks' `run.summary`."""
    leakage: Rows
    """The rows of the leakage tests' `run.summary`."""
    failed_trials: int
    folder: str | None
    report: str | None
    """The page's file."""

    @classmethod
    def of(cls, report: Report, page: str | None, **more: object) -> Self:
        """From the report of one run, and the file that it was saved as."""
        (run,), outline = report.runs.values(), report.outline
        told, attacks, leakage, empty = outline.conclusions[0], run.attacks, run.leakage, pd.DataFrame()
        summary = RunSummary(
            verdict=told.verdict,
            headline=told.headline,
            reason=told.reason,
            next_step=told.step,
            command=told.command or None,
            caution=told.caution or None,
        )
        return cls(
            summary=summary,
            warnings=[note.line for note in outline.warnings],
            ranking=outline.attacks.ranking if outline.attacks and len(outline.attacks.drawn) else empty,
            verdicts=attacks.verdicts if attacks else empty,
            attacks=attacks.summary if attacks else empty,
            leakage=leakage.summary if leakage else empty,
            failed_trials=sum((part.trials.status == TrialStatus.FAILED).sum() for part in (attacks, leakage) if part),
            folder=None if run.path is None else str(run.path),
            report=page,
            **more,
        )


class CoalitionResult(RunResult, CoalitionRecord):
    """The fewest liars that were found. The keys that describe a list are there only if there is one."""

    members: Rows
    """The liars, with --show-people only."""
    members_file: str | None
    """The file in the folder that lists them."""

    @classmethod
    def of_coalition(cls, found: Coalition, report: Report, page: str | None) -> Self:
        assert report.outline.attacks
        (told,) = report.outline.attacks.coalitions.values()
        return cls.of(
            report,
            page,
            members=found.members if report.show_people else pd.DataFrame(),
            members_file=MEMBERS if found.run.path and len(found.members) else None,
            **{name: value for name, value in told if name in told.model_fields_set},
        )

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key in self.model_fields_set}


class Written(Result):
    """What `rfc report` wrote."""

    report: str
    """The page's file."""
    files: list[str]
    """The tables and figures that were exported."""


class Standings(Result):
    """The leaderboard, with the methods that were entered."""

    version: int
    form: str
    job: str
    """The hash of the leaderboard's job."""
    entered: list[str]
    standings: Rows
    """Each `method` on each `dataset` and on `all`: its `rank`, any `obstacle` to a score, and the measures."""
    curves: Rows
    """The measures of each `setting`."""
    failed_trials: int
    report: str | None
    """The page's file."""


class Audits(Result):
    """What a job of audits found."""

    audits: list[PrintedAnswer]

    def to_dict(self) -> dict[str, Any]:
        return {"audits": [each.to_dict() for each in self.audits]}


class PlannedTrials(Result):
    """The size of a job, from --dry-run."""

    trials: int
    queries: int


class PlannedAudits(Result):
    """A job of audits, from --dry-run."""

    planned: list[str]
    """The names of their folders."""
