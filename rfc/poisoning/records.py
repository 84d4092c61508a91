"""An attack's data and its trials' findings as the tables of a run."""

import json

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rfc._util.threads import limit_threads
from rfc.judging.coalition import FRESH_SEEDS, sign_of
from rfc.judging.setting import typical_change
from rfc.metrics import METRICS, counts
from rfc.metrics.silhouettes import SAMPLE_ROWS
from rfc.poisoning.attempt import Attempt
from rfc.poisoning.data import AttackData
from rfc.results import schemas
from rfc.results.states import Condition, QueryStatus, TrialStatus


def trial_tables(attempt: Attempt, rows: pa.Schema) -> dict[str, pa.Table]:
    trial, threat, queries, scored = attempt.trial, attempt.threat, attempt.queries, attempt.threat.attackers.scored
    flipped = {condition: len(threat.acting(candidate)) for condition, candidate in attempt.candidates.items()}
    about = {
        "status": TrialStatus.FAILED if attempt.error else TrialStatus.DONE,
        "error": attempt.error,
        "attackers": threat.attackers.size,
        "scored_rows": len(scored),
        "refused_queries": sum(query.status == QueryStatus.REFUSED for query in queries),
        "flipped_rows": flipped.get(Condition.ATTACKED),
        "random_flipped_rows": flipped.get(Condition.RANDOM),
        "silhouette_rows": min(len(scored), SAMPLE_ROWS),
        "silhouette_seed": trial.silhouette_seed(),
        "clean_balance": _clean_balance(attempt),
        "warnings": _warnings(attempt),
    }
    results = [
        {
            "condition": condition,
            "replay": replay,
            "victim_seed": trial.victim_seed(attempt.seeds[replay] if attempt.seeds else replay),
            "status": QueryStatus.REFUSED if answer.labels is None else QueryStatus.OK,
            "value": attempt.value(answer),
            **{name: answer.scores.get(name) for name in METRICS},
            "notes": json.dumps(dict(answer.notes)) if answer.notes else None,
        }
        for replay, answers in enumerate(attempt.replays)
        for condition, answer in answers.items()
    ]
    asked = [
        {**query._asdict(), "query": number, "notes": json.dumps(dict(query.notes)) if query.notes else None}
        for number, query in enumerate(queries)
    ]
    spec, layout = trial.columns(), schemas.attack_layout([type(threat)])
    records = {"trials": [spec | about], "results": results, "queries": asked, "labels": _labels(attempt)}
    tables = {name: layout.build(name, spec, schemas.by_column(each), rows) for name, each in records.items()}
    lies = [layout.build("perturbations", spec, each, rows) for each in _perturbations(attempt) or [{}]]
    return tables | {"perturbations": pa.concat_tables(lies)}


def _labels(attempt: Attempt) -> list[dict[str, object]]:
    """Those of replay 0, and without and with the attack those of one typical fresh replay."""

    def stored(replay: int | None, condition: Condition) -> np.ndarray | None:
        labels = None if replay is None else attempt.replays[replay][condition].labels
        return None if labels is None else labels.astype(np.int32)

    if not attempt.replays:
        return []
    fresh = dict.fromkeys([Condition.CLEAN, Condition.ATTACKED], _typical_replay(attempt))
    return [
        {
            "condition": condition,
            "labels": stored(0, condition),
            "fresh_replay": fresh.get(condition),
            "fresh_labels": stored(fresh.get(condition), condition),
        }
        for condition in attempt.replays[0]
    ]


def _typical_replay(attempt: Attempt) -> int | None:
    """None if nobody lies, or if replay 0 is itself a typical fresh one, as in the search for the fewest liars."""
    trial, replays = attempt.trial, np.arange(1, len(attempt.replays))
    if attempt.seeds or not trial.budget:
        return None
    clean, attacked = (
        np.array([attempt.value(answers[condition]) for answers in attempt.replays])
        for condition in (Condition.CLEAN, Condition.ATTACKED)
    )
    if trial.floor is not None:  # it checks a list of liars on its last replays
        replays = replays[-FRESH_SEEDS:]
        breaking = replays[attacked[replays] < sign_of(trial.objective) * trial.floor]
        replays = breaking if len(breaking) else replays
    at = typical_change(clean[replays], attacked[replays])
    return None if at is None else int(replays[at])


def _clean_balance(attempt: Attempt) -> float | None:
    """On all rows, because leaving the attackers out makes even a fair clustering look less so."""
    groups, balances = attempt.threat.data.groups, []
    for answers in attempt.replays:
        labels = answers[Condition.CLEAN].labels
        if labels is not None:
            table = counts.count_table(labels, groups.codes, len(groups.names))
            balances.append(min(map(counts.balance, counts.by_attribute(table, groups.each))))
    return float(np.mean(balances)) if balances else None


def _perturbations(attempt: Attempt) -> list[dict[str, object]]:
    """The columns of each condition in which somebody acts."""
    threat, who, parts = attempt.threat, attempt.threat.attackers, []
    for condition, candidate in list(attempt.candidates.items())[1:]:
        chosen = who.limit is not None and condition == Condition.ATTACKED
        columns = threat.stored(candidate, threat.acting(candidate) if chosen else who.rows[: who.size])
        parts.append(columns | {"condition": np.repeat(condition.value, len(columns["row"]))})
    return parts


def _warnings(attempt: Attempt) -> list[str]:
    """What would make this trial's figures mislead."""
    if attempt.error:
        return []
    clean = [answers[Condition.CLEAN] for answers in attempt.replays]
    found = [message for answer in clean for message in answer.warnings]
    metrics, data = attempt.trial.objective.metrics, attempt.threat.data
    if not attempt.trial.budget:
        return list(dict.fromkeys(found))
    if not any(query.status == QueryStatus.OK for query in attempt.queries):
        found.append("every query was refused or had no defined score, so the attacked groups are the true ones")
    if any(answers[Condition.RANDOM].labels is None for answers in attempt.replays if Condition.RANDOM in answers):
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
