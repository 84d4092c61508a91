"""What each command prints with --json. The manual's reference is generated from these models."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rfc._util.result import Result

_MODELS = {
    "audit": ["rfc.judging.audit_answer:PrintedAnswer"],
    "cluster": ["rfc.deploy.results:ClusterResult"],
    "assign": ["rfc.deploy.results:AssignResult"],
    "scorecard": ["rfc.deploy.results:ScorecardResult"],
    "monitor": ["rfc.deploy.monitoring:Monitoring"],
    "repair": ["rfc.deploy.results:RepairResult"],
    "price": ["rfc.deploy.results:PriceResult"],
    "score": ["rfc.deploy.results:ScoreResult"],
    "attack": ["rfc.report.results:RunResult"],
    "coalition": ["rfc.report.results:CoalitionResult"],
    "reconstruct": ["rfc.report.results:RunResult"],
    "run": [
        "rfc.report.results:RunResult",
        "rfc.report.results:Audits",
        "rfc.report.results:PlannedTrials",
        "rfc.report.results:PlannedAudits",
    ],
    "leaderboard": ["rfc.report.results:Standings"],
    "datasets": ["rfc.cli.listings:Catalogue"],
    "report": ["rfc.report.results:Written"],
}


def result_models() -> "dict[str, list[type[Result]]]":
    """Each command's results, the usual one first. Every object also has `command` and `exit_status`."""
    return {command: [resolve_name(name) for name in names] for command, names in _MODELS.items()}
