"""Whether the clusters give people's groups away."""

from collections.abc import Sequence

import joblib
import numpy as np

from rfc._util.errors import InputError
from rfc._util.plain import as_plain
from rfc.auditing import one_person
from rfc.auditing.fairness import Clusters
from rfc.auditing.one_person import OnePerson
from rfc.auditing.sitting import Sitting
from rfc.clustering import Clusterer
from rfc.clustering.placing import PlacingKMeans
from rfc.datasets.population import Population
from rfc.judging.audit import leakage_verdict
from rfc.judging.audit_answer import Leakage
from rfc.judging.runs import LeakageRun
from rfc.reconstruction.plan import Audited, plan_leakage
from rfc.reconstruction.rounds import run_until
from rfc.spec import LeakageSpec
from rfc.victims import as_victim

_SEEDS = (4, 8, 16)
_COLUMNS = {  # of a run's summary, by the answer's names for them
    "seeds": "seeds",
    "failed": "failed_trials",
    "accuracy": "best_accuracy",
    "accuracy_without": "no_model_accuracy",
    "balanced_accuracy": "best_weighted_balanced_accuracy",
    "balanced_accuracy_without": "no_model_weighted_balanced_accuracy",
    "moved_share": "moved_share",
    "moved_accuracy": "moved_best_accuracy",
    "moved_accuracy_without": "moved_no_model_accuracy",
    **{name: name for gain in ("gain", "balanced_gain") for name in (gain, f"{gain}_low", f"{gain}_high")},
}


def measure(sitting: Sitting, now: Clusters) -> Leakage:
    """Of what is audited, on more seeds each round, until the verdict is settled."""
    request = sitting.request
    single = one_person.measure(sitting, request.target, request.people) if request.victim else OnePerson()
    if not request.counts_people:
        reason = "that needs each person's true group, and no weights"
        return single.added_to(Leakage(verdict=None, reason=reason, known=LeakageSpec().known))
    audited = (
        Audited(clusterer=request.victim) if request.group_use.can_be_steered else Audited(clusters=now.labels.values)
    )
    rounds = _SEEDS[:1] if single.settles_it else _SEEDS
    return single.added_to(_guessed(sitting, audited, "guessing people's groups", "leakage", rounds))


def compare(sitting: Sitting, model: Clusterer, labels: np.ndarray) -> Leakage:
    """Of a remedy's clusters, on the first round's seeds, so that the outsider knows the same people.

    One that places people by their group is also tested on single people. If that settles it, one seed will do.
    """
    request, name, single = sitting.request, model.name, OnePerson()
    if isinstance(model, PlacingKMeans):
        people = Population(request.data.X, request.groups, request.data.rows)
        single = one_person.measure(sitting, as_victim(model), people)
    part = f"leakage-{name}-{joblib.hash(labels)[:8]}"  # another --must-survive gives other clusters
    rounds = [1] if single.settles_it else _SEEDS[:1]
    return single.added_to(_guessed(sitting, Audited(clusters=labels), f"guessing them from {name}", part, rounds))


def _is_settled(run: LeakageRun) -> bool:
    _, _, unsettled = leakage_verdict(run, len(_SEEDS))
    return not unsettled


def _guessed(sitting: Sitting, model: Audited, stage: str, part: str, rounds: Sequence[int]) -> Leakage:
    data, spec = (
        sitting.request.data,
        LeakageSpec(seeds=list(range(rounds[-1])), time_limit=sitting.request.spec.time_limit),
    )
    if not data.X.size:
        return Leakage(verdict=None, reason="the table has no features for an outsider to go by", known=spec.known)
    try:
        work = plan_leakage(model, sitting.request.features, data.sensitive_features, None, data, spec)
    except InputError as error:
        return Leakage(verdict=None, reason=str(error), known=spec.known)
    run = run_until(_is_settled, work, rounds, sitting.place(part), sitting.reporter(stage))
    verdict, reason, _ = leakage_verdict(run, len(_SEEDS))
    summary = run.summary.iloc[0]
    return Leakage(
        verdict=verdict,
        reason=reason,
        known=spec.known,
        warnings=list(dict.fromkeys(text for each in run.trials.warnings for text in each)),
        stand_in=run.trials.stand_in.dropna().any(),
        **{name: as_plain(summary[column]) for name, column in _COLUMNS.items()},
    )
