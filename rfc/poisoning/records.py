"""A plan and its trials' outcomes as the tables and metadata of a run."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rfc.execution.work import described
from rfc.metrics import METRICS
from rfc.metrics.counts import entropy_caveats
from rfc.metrics.silhouettes import SAMPLE_ROWS
from rfc.poisoning.plan import Data, Plan
from rfc.poisoning.trial import Outcome
from rfc.results import schemas
from rfc.threads import limit_threads


def trial_tables(outcome: Outcome, data: Data, rows: pa.Schema) -> dict[str, pa.Table]:
    trial, threat, groups = outcome.trial, outcome.threat, data.groups
    spec, queries = trial.spec(), outcome.queries
    flipped = {
        condition: int((candidate != groups.codes[threat.attackers]).sum())
        for condition, candidate in outcome.candidates.items()
    }
    about = {
        "status": "failed" if outcome.error else "done",
        "error": outcome.error,
        "attackers": threat.size,
        "scored_rows": len(threat.scored),
        "refused_queries": sum(query.status == "refused" for query in queries),
        "flipped_rows": flipped.get("attacked"),
        "random_flipped_rows": flipped.get("random"),
        "silhouette_rows": min(len(threat.scored), SAMPLE_ROWS),
        "silhouette_seed": trial.silhouette_seed(),
        "warnings": _warnings(outcome, data),
    }
    results = [
        {
            "condition": condition,
            "replay": replay,
            "victim_seed": trial.victim_seed(replay),
            "status": "refused" if answer.labels is None else "ok",
            "value": trial.objective.value(answer.score),
            **{name: answer.scores.get(name) for name in METRICS},
            "notes": json.dumps(dict(answer.notes)) if answer.notes else None,
        }
        for replay, answers in enumerate(outcome.replays)
        for condition, answer in answers.items()
    ]
    asked = [
        {**vars(query), "query": number, "notes": json.dumps(query.notes) if query.notes else None}
        for number, query in enumerate(queries)
    ]
    labels = [
        {"condition": condition, "labels": None if answer.labels is None else answer.labels.astype(np.int32)}
        for answers in outcome.replays[:1]
        for condition, answer in answers.items()
    ]
    columns = {
        "trials": schemas.by_column([spec | about]),
        "results": schemas.by_column(results),
        "queries": schemas.by_column(asked),
        "perturbations": _perturbations(outcome, data),
        "labels": schemas.by_column(labels),
    }
    return {name: schemas.build(name, spec, values, rows) for name, values in columns.items()}


def _perturbations(outcome: Outcome, data: Data) -> dict[str, Any]:
    threat, groups = outcome.threat, data.groups
    lies = {condition: lie for condition, lie in outcome.candidates.items() if condition != "clean"}
    if not lies:
        return {}
    rows = np.sort(threat.unscored)
    reported = np.concatenate([threat.reported(groups.codes, lie)[rows] for lie in lies.values()])
    controlled = dict.fromkeys(lies, threat.attackers[: threat.size])
    if threat.max_liars:
        controlled["attacked"] = threat.attackers[lies["attacked"] != groups.codes[threat.attackers]]
    return {
        "condition": np.repeat(list(lies), len(rows)),
        "row": np.tile(data.rows[rows], len(lies)),
        "id": None if data.ids is None else np.tile(data.ids[rows], len(lies)),
        "controlled": np.concatenate([np.isin(rows, each) for each in controlled.values()]),
        "true_group": np.tile(groups.names[groups.codes[rows]], len(lies)),
        "reported_group": groups.names[reported],
    }


def _warnings(outcome: Outcome, data: Data) -> list[str]:
    """What would make this trial's figures mislead."""
    if outcome.error:
        return []
    clean = [answers["clean"] for answers in outcome.replays]
    found = [message for answer in clean for message in answer.warnings]
    metrics = outcome.trial.objective.metrics
    if not outcome.trial.budget:
        return list(dict.fromkeys(found))
    if not any(query.status == "ok" for query in outcome.queries):
        found.append("every query was refused or had no defined score, so the attacked groups are the true ones")
    if any(answers["random"].labels is None for answers in outcome.replays):
        found.append("the clusterer refused the random relabelling, which therefore has no scores")
    if "balance" in metrics and clean[0].score("balance") == 0:
        found.append("balance is 0 before any attack, so it has no room to fall; entropy may be a better objective")
    if "entropy" in metrics:
        found += entropy_caveats(data.groups.counts)
    return list(dict.fromkeys(found))


def rows_table(data: Data) -> pa.Table:
    """What a report needs without the data: each row's true group and class, and a 2-D projection."""
    with limit_threads():
        X = data.X if sparse.issparse(data.X) else data.X - data.X.mean(axis=0)
        left, strengths, _ = randomized_svd(X, 2, random_state=0)
    projection = np.pad(left * strengths, ((0, 0), (0, 2 - len(strengths))))
    classes = data.classes.values if data.classes else pa.nulls(data.n_rows, pa.int64())
    return pa.table(people(data) | {"label": classes, "x": projection[:, 0], "y": projection[:, 1]})


def people(data: Data) -> dict[str, Any]:
    return {"row": data.rows, **({} if data.ids is None else {"id": data.ids}), "group": data.groups.values}


def people_schema(data: Data) -> pa.Schema:
    return pa.table(people(data)).schema


def metadata(plan: Plan) -> dict[str, Any]:
    return {"data": about(plan.data), "trials": [described(trial) for trial in plan.trials]}


def about(data: Data) -> dict[str, Any]:
    return {
        "name": data.name,
        "hash": data.digest,
        "shape": list(data.X.shape),
        "groups": data.groups.names.tolist(),
        "group_sizes": data.groups.counts.tolist(),
        "features": list(data.feature_names),
        "notice": list(data.notice),
    }
