"""An attack's data and its trials' outcomes as the tables of a run."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rfc._util.threads import limit_threads
from rfc.datasets.population import Population
from rfc.judging.coalition import FRESH_SEEDS, sign_of
from rfc.judging.setting import typical_change
from rfc.metrics import METRICS, counts
from rfc.metrics.silhouettes import SAMPLE_ROWS
from rfc.poisoning.data import AttackData
from rfc.poisoning.trial import Outcome
from rfc.results import schemas
from rfc.results.states import Condition, QueryStatus, TrialStatus
from rfc.threats import Threat
from rfc.threats.selection import stated


def trial_tables(outcome: Outcome, threat: Threat, rows: pa.Schema) -> dict[str, pa.Table]:
    trial, queries, scored = outcome.trial, outcome.queries, threat.attackers.scored
    flipped = {condition: len(threat.acting(candidate)) for condition, candidate in outcome.candidates.items()}
    about = {
        "status": TrialStatus.FAILED if outcome.error else TrialStatus.DONE,
        "error": outcome.error,
        "attackers": threat.attackers.size,
        "scored_rows": len(scored),
        "refused_queries": sum(query.status == QueryStatus.REFUSED for query in queries),
        "flipped_rows": flipped.get(Condition.ATTACKED),
        "random_flipped_rows": flipped.get(Condition.RANDOM),
        "silhouette_rows": min(len(scored), SAMPLE_ROWS),
        "silhouette_seed": trial.silhouette_seed(),
        "clean_balance": _clean_balance(outcome, threat.data),
        "warnings": _warnings(outcome, threat.data),
    }
    results = [
        {
            "condition": condition,
            "replay": replay,
            "victim_seed": trial.victim_seed(outcome.seeds[replay] if outcome.seeds else replay),
            "status": QueryStatus.REFUSED if answer.labels is None else QueryStatus.OK,
            "value": trial.objective.value(answer.score),
            **{name: answer.scores.get(name) for name in METRICS},
            "notes": json.dumps(dict(answer.notes)) if answer.notes else None,
        }
        for replay, answers in enumerate(outcome.replays)
        for condition, answer in answers.items()
    ]
    asked = [
        {**query._asdict(), "query": number, "notes": json.dumps(dict(query.notes)) if query.notes else None}
        for number, query in enumerate(queries)
    ]
    spec, layout = trial.spec(), schemas.attack_layout([type(threat)])
    records = {"trials": [spec | about], "results": results, "queries": asked, "labels": _labels(outcome)}
    tables = {name: layout.build(name, spec, schemas.by_column(each), rows) for name, each in records.items()}
    lies = [layout.build("perturbations", spec, each, rows) for each in _perturbations(outcome, threat) or [{}]]
    return tables | {"perturbations": pa.concat_tables(lies)}


def _labels(outcome: Outcome) -> list[dict[str, Any]]:
    """Those of replay 0, and without and with the attack those of one typical fresh replay."""

    def stored(replay: int | None, condition: Condition) -> np.ndarray | None:
        labels = None if replay is None else outcome.replays[replay][condition].labels
        return None if labels is None else labels.astype(np.int32)

    fresh = dict.fromkeys([Condition.CLEAN, Condition.ATTACKED], _typical_replay(outcome))
    return [
        {"condition": condition, "labels": stored(0, condition)}
        | {"fresh_replay": fresh.get(condition), "fresh_labels": stored(fresh.get(condition), condition)}
        for answers in outcome.replays[:1]
        for condition in answers
    ]


def _typical_replay(outcome: Outcome) -> int | None:
    """None if nobody lies, or if replay 0 is itself a typical fresh one, as in the search for the fewest liars."""
    trial, replays = outcome.trial, np.arange(1, len(outcome.replays))
    if outcome.seeds or not trial.budget:
        return None
    clean, attacked = (
        np.array([trial.objective.value(answers[condition].score) for answers in outcome.replays])
        for condition in (Condition.CLEAN, Condition.ATTACKED)
    )
    if (floor := stated(trial.selection).get("floor")) is not None:  # it checks a list of liars on its last replays
        replays = replays[-FRESH_SEEDS:]
        breaking = replays[attacked[replays] < sign_of(trial.objective) * floor]
        replays = breaking if len(breaking) else replays
    at = typical_change(clean[replays], attacked[replays])
    return None if at is None else int(replays[at])


def _clean_balance(outcome: Outcome, data: Population) -> float | None:
    """On all rows, because leaving the attackers out makes even a fair clustering look less so."""
    clean = [answers[Condition.CLEAN].labels for answers in outcome.replays]
    tables = [counts.count_table(labels, data.groups.codes, data.n_groups) for labels in clean if labels is not None]
    return (
        float(np.mean([min(map(counts.balance, counts.by_attribute(table, data.groups.each))) for table in tables]))
        if tables
        else None
    )


def _perturbations(outcome: Outcome, threat: Threat) -> list[dict[str, Any]]:
    """The columns of each condition in which somebody acts."""
    who, parts = threat.attackers, []
    for condition, candidate in list(outcome.candidates.items())[1:]:
        chosen = who.limit and condition == Condition.ATTACKED
        columns = threat.stored(candidate, threat.acting(candidate) if chosen else who.rows[: who.size])
        parts.append(columns | {"condition": np.repeat(condition.value, len(columns["row"]))})
    return parts


def _warnings(outcome: Outcome, data: Population) -> list[str]:
    """What would make this trial's figures mislead."""
    if outcome.error:
        return []
    clean = [answers[Condition.CLEAN] for answers in outcome.replays]
    found = [message for answer in clean for message in answer.warnings]
    metrics = outcome.trial.objective.metrics
    if not outcome.trial.budget:
        return list(dict.fromkeys(found))
    if not any(query.status == QueryStatus.OK for query in outcome.queries):
        found.append("every query was refused or had no defined score, so the attacked groups are the true ones")
    if any(each.labels is None for answers in outcome.replays if (each := answers.get(Condition.RANDOM))):
        found.append("the clusterer refused the random relabelling, which therefore has no scores")
    if "balance" in metrics and clean[0].score("balance") == 0:
        found.append("balance is 0 before any attack, so it has no room to fall; entropy may be a better objective")
    if "min_cluster_ratio" in metrics:
        direction = ", or ".join(counts.ratio_direction(each.labels) for each in data.groups.each)
        found.append(
            f"min_cluster_ratio is the least ratio of {direction} in a "
            "cluster; higher need not be fairer, and harm in the other direction was not sought"
        )
    if "entropy" in metrics:
        found += [
            text for each in data.groups.each for text in counts.entropy_caveats(data.groups.counts @ each.members)
        ]
    return list(dict.fromkeys(found))


def rows_table(data: AttackData) -> pa.Table:
    """What a report needs without the data: each row's true group and class, and a 2-D projection."""
    X = data.people.X
    with limit_threads():
        left, strengths, _ = randomized_svd(X if sparse.issparse(X) else X - X.mean(axis=0), 2, random_state=0)
    projection = np.pad(left * strengths, ((0, 0), (0, 2 - len(strengths))))
    classes = data.classes.values if data.classes else pa.nulls(data.people.n_rows, pa.int64())
    return pa.table(data.people.people() | {"label": classes, "x": projection[:, 0], "y": projection[:, 1]})
