"""The tables of attacks."""

import math
from collections.abc import Iterator

import pandas as pd

from rfc.judging.attacks import QUALITIES
from rfc.judging.intervals import estimate, with_ends
from rfc.metrics.counts import ratio_direction
from rfc.metrics.objective import Objective
from rfc.report import wording
from rfc.report.blocks import Column, Row, Table
from rfc.report.evidence.attacks import CASE, SETTING, Attacks, aim
from rfc.report.evidence.trials import estimate_column, key_column, split
from rfc.report.narrator.coalition import breaks

_MEANINGS = {
    "value": "the objective, signed so that the attack lowers it",
    "balance": "1 if every cluster mirrors the groups' shares, 0 if one lacks a group",
    "entropy": "how mixed the clusters are; higher is fairer",
    "min_cluster_ratio": "the least ratio of {direction} in a cluster; higher need not be fairer",
    "cluster_l1": "how differently the groups spread over the clusters; lower is fairer",
    "cluster_kl": "the divergence between the groups' spreads; lower is fairer",
    "silhouette_diff": "the gap between the groups' silhouettes; nearer 0 is fairer",
    "group_entropy": "how widely each group spreads over the clusters",
    "nmi": "agreement with the true classes; higher is better",
    "ari": "agreement with the true classes beyond chance; higher is better",
    "acc": "accuracy against the true classes; higher is better",
    "silhouette": "how well the clusters are separated; higher is better",
    "occupied_clusters": "the clusters that hold any row",
    "largest_cluster_share": "the share of the rows in the largest cluster",
    "kmeans_cost": "the summed squared distances from the clusters' means; lower is better",
    "social_fairness_ratio": "the largest of the groups' mean costs over the least; lower is fairer",
}
_FIELD = ["dataset", "objective", "fraction"]


def scores(attacks: Attacks) -> Iterator[Table]:
    """A table for each score. Those of the objectives and one of quality are open, and come first."""
    table = attacks.scores
    defined = set(table.score[table.clean.notna() | table.attacked.notna()])
    objectives = attacks.summary.objective.unique()
    aimed = [name for each in objectives for name in (aim(each)[0], *Objective.parse(each).metrics)]
    chief = [*aimed, *[name for name in QUALITIES if name in defined][:1]]
    names = (
        names
        for run in attacks.runs.values()
        for each in run.metadata["datasets"]
        for names in each.get("attributes", [each["groups"]])
    )
    direction = ", or ".join(dict.fromkeys(map(ratio_direction, names)))
    replayed = bool(attacks.trials.replays.max())
    caption = (
        f"Means over seeds with 95% intervals, {wording.scored_on(attacks.planned)}. "
        "Changes are relative to clean; 0 to 0 is undefined. " + (wording.FRESH if replayed else wording.NOT_FRESH)
    )
    for score in dict.fromkeys([*chief, *table.score.unique()]):
        if score not in defined or (score == "value" and score not in aimed):
            continue
        data = table[table.score == score]
        columns = [
            *attacks.key_columns(SETTING, ["clusterer"]),
            *[key_column("group")._replace(names_row=True)] * (score == "group_entropy"),
            estimate_column("clean", "clean"),
            estimate_column("random lies", "random"),
            _change("random"),
            estimate_column("attacked", "attacked"),
            _change("attacked"),
            *[Column("queried", lambda row: wording.number(row["queried"]))] * replayed,
            key_column("seeds"),
        ]
        title = f"{score}: {_MEANINGS[score].format(direction=direction)}" if score in _MEANINGS else score
        data = data if score == "group_entropy" else data.drop(columns="group")
        yield Table(f"scores-{score}", title, caption, data, columns, folded=score not in chief)


def _change(stage: str) -> Column:
    def cell(row: Row) -> str:
        return "-" if math.isnan(row["clean"]) or math.isnan(row[stage]) else wording.percent(row[f"{stage}_percent"])

    return Column("change", cell)


def verdicts(attacks: Attacks) -> Table:
    summary = attacks.summary[attacks.summary.fraction > 0]
    changes = ["change", "over_random_search", *(f"{name}_change" for name in QUALITIES)]
    kept = [
        *SETTING,
        "verdict",
        "reason",
        "unfair",
        "refused_replays",
        "forced_refusals",
        "worst_search",
        "seeds",
        "failed_trials",
        "margin",
    ]
    data = summary[[*kept, *with_ends(*changes)]]
    quality = [name for name in QUALITIES if data[f"{name}_change"].notna().any()][:1]
    beyond = data.over_random_search[data.search != "random"].notna().any()
    columns = [
        *attacks.key_columns(SETTING, ["clusterer", "search"]),
        Column("verdict", wording.verdict, numeric=False),
        estimate_column("change in the objective", "change", "+"),
        Column("margin", lambda row: wording.number(row["margin"])),
        *[Column("beyond random search", _beyond)] * int(beyond),
        *(estimate_column(f"change in {name}", f"{name}_change", "+") for name in quality),
    ]
    caption = f"{wording.BRACKETS} Vulnerable means that the whole interval is harmful and the mean passes the margin."
    caption += " Each row stands by itself, with no correction for the other cases."
    data = data.assign(warnings=summary.warnings.map("; ".join))
    return Table("verdicts", "The verdict for each search", caption, data, columns)


def _beyond(row: Row) -> str:
    return "" if row["search"] == "random" else wording.interval(row, "over_random_search")


def comparisons(attacks: Attacks) -> Table:
    pairs = attacks.gather({name: run.comparisons for name, run in attacks.started.items()})
    order = {name: at for at, name in enumerate(attacks.summary.clusterer.unique())}
    pairs = pairs[(pairs.clusterer.map(order) < pairs.other.map(order)) & (pairs.fraction > 0)]
    pairs = attacks.as_shown(attacks.in_order(pairs))
    columns = [
        *attacks.key_columns(key for key in CASE if key != "clusterer"),
        Column("clusterer", lambda row: wording.compared(row["clusterer"], row["unfair"]), False, names_row=True),
        Column("minus", lambda row: wording.compared(row["other"], row["other_unfair"]), False, names_row=True),
        estimate_column("under attack", "difference", "+"),
        estimate_column("in the change", "change_difference", "+"),
    ]
    caption = (
        "Paired differences in the objective, each clusterer under its worst search. Above 0, the first is higher. "
        "The 95% intervals are not widened for the number of pairs."
    )
    return Table("comparisons", "Differences between clusterers", caption, pairs, columns, folded=len(pairs) > 15)


def run_differences(attacks: Attacks) -> Table:
    """Each case against the earliest run that attacks the same data, objective and fraction."""
    seeds = {
        tuple(keys.values()): rows.set_index("seed").value_attacked for keys, rows in split(attacks.seeds, SETTING)
    }
    hashes = attacks.planned.groupby(["run", "dataset"]).data_hash.first()
    rows = []
    for _, field in split(attacks.cases.sort_index()[[*SETTING, "value_attacked", "unfair"]], _FIELD):
        earliest = field.run == field.run.iloc[0]
        rivals = field[earliest].to_dict("records")
        for case in field[~earliest].to_dict("records"):
            for rival in [each for each in rivals if each["clusterer"] == case["clusterer"]] or rivals:
                one, other = (seeds.get(tuple(each[key] for key in SETTING)) for each in (case, rival))
                paired = hashes[case["run"], case["dataset"]] == hashes[rival["run"], rival["dataset"]]
                differences = [case["value_attacked"] - rival["value_attacked"]]
                if paired and one is not None and other is not None and (one - other).count():
                    differences = one - other
                rows.append(
                    case
                    | {f"other_{key}": rival[key] for key in rival if key not in _FIELD}
                    | estimate(differences).columns("difference")
                )
    own = ["run", "clusterer", "search", "budget"]

    def minus(row: Row) -> str:
        return wording.compared(attacks.label({key: row[f"other_{key}"] for key in own}, own), row["other_unfair"])

    columns = [
        *attacks.key_columns(_FIELD),
        Column("attack", lambda row: wording.compared(attacks.label(row, own), row["unfair"]), False, names_row=True),
        Column("minus", minus, numeric=False),
        estimate_column("under attack", "difference", "+"),
    ]
    caption = (
        "The attacked objective, under each run's worst search. Above 0, the first is higher. Runs on identical data "
        "are paired by the seeds that they share, which gives a 95% interval; others have only the difference of means."
    )
    return Table("run-differences", "Differences between runs", caption, attacks.as_shown(pd.DataFrame(rows)), columns)


def coalition(attacks: Attacks) -> Table:
    points = [
        {"run": name, "floor": found["floor"], **point}
        | ({} if "attackers" in point else {"attackers": point["liars"], "liars": math.nan})  # as older versions did
        for name, found in attacks.coalitions.items()
        for point in found["curve"]
    ]
    numbers = ["clean", "attacked", "attacked_low", "attacked_high"]
    data = pd.DataFrame(points).astype(dict.fromkeys(numbers, float) if points else {})
    columns = [
        *attacks.key_columns(["run"]),
        Column("drawn", lambda row: f"{row['attackers']:,}", names_row=True),
        key_column("fraction", "share"),
        Column("of whom lie, on average", lambda row: "-" if pd.isna(row["liars"]) else f"{row['liars']:,.0f}"),
        key_column("search", "worst search"),
        Column("clean", lambda row: wording.number(row["clean"])),
        estimate_column("attacked", "attacked"),
        Column("floor", lambda row: f"{row['floor']:g}"),
        Column("breaks it", breaks, numeric=False),
    ]
    caption = (
        "Steps of the search among people drawn at random; none of these counts is the verdict. Means on fresh victim "
        "seeds, with 95% intervals that are widened for the number of shares. Yes means that the whole interval is "
        "beyond the floor."
    )
    return Table("coalition", "The shares of random attackers that were tried", caption, data, columns)
