"""Whether the clusters give people's groups away."""

from typing import Any

from rfc._util.errors import InputError
from rfc.auditing.folder import Folder
from rfc.auditing.liars import Where
from rfc.auditing.request import AuditRequest
from rfc.judging.audit import leakage_verdict
from rfc.reconstruction import reconstruct
from rfc.reconstruction.plan import Audited, plan_audits
from rfc.spec import LeakageSpec

_SEEDS = (4, 8, 16)
_FIGURES = {
    "accuracy": "best_accuracy",
    "accuracy_without": "no_model_accuracy",
    "balanced_accuracy": "best_weighted_balanced_accuracy",
    "balanced_accuracy_without": "no_model_weighted_balanced_accuracy",
    "moved_share": "moved_share",
    "moved_accuracy": "moved_best_accuracy",
    "moved_accuracy_without": "moved_no_model_accuracy",
    **{name: name for gain in ("gain", "balanced_gain") for name in (gain, f"{gain}_low", f"{gain}_high")},
}


def measure(request: AuditRequest, folder: Folder, where: Where) -> dict[str, Any]:
    """Its verdict is None if it cannot be tested."""
    data, spec = request.data, LeakageSpec()
    model: dict[str, Any] = {"clusterer": request.victim} if request.victim else {"clusters": data.clusters}
    try:
        plan_audits(Audited(**model), data.X, data.sensitive_features, None, data, spec)
    except InputError as error:
        reason = str(error) if data.X.size else "the table has no features for an outsider to go by"
        return {
            "verdict": None,
            "reason": reason,
            "seeds": 0,
            "failed": 0,
            "known": spec.known,
            "warnings": [],
        } | dict.fromkeys(_FIGURES)
    for seeds in folder.rounds("leakage", _SEEDS):
        place = where("guessing people's groups", "leakage")
        run = reconstruct(**model, **request.inputs, seeds=seeds, time_limit=request.spec.time_limit, **place)
        verdict, reason, open_ = leakage_verdict(run, len(_SEEDS))
        if not open_:
            break
    row, warnings = run.summary.iloc[0], list(dict.fromkeys(text for each in run.trials.warnings for text in each))
    found = {"verdict": verdict, "reason": reason, "seeds": row.seeds, "failed": row.failed_trials, "known": spec.known}
    return found | {"warnings": warnings} | {name: row[column] for name, column in _FIGURES.items()}
