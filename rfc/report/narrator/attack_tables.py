"""The tables of attacks."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from rfc.judging.attacks import QUALITIES
from rfc.judging.intervals import estimate, with_ends
from rfc.judging.verdicts import Verdict
from rfc.metrics.counts import ratio_direction
from rfc.metrics.objective import Objective
from rfc.report import wording
from rfc.report.blocks import Column, Row, Table
from rfc.report.evidence.attacks import CASE, SETTING, SUBJECT, Attacks, aim, verdict_word
from rfc.report.evidence.trials import estimate_column, key_column, number_column, split
from rfc.threats.selection import scored_on, selections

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


def ranking(attacks: Attacks) -> Table:
    data = attacks.ranking

    def liars(row: Row) -> str:
        if not math.isnan(row["liars"]):
            return f"{row['liars']:,.0f}"
        return "-" if math.isnan(row["fraction"]) else wording.share(row["fraction"])

    columns = [
        Column("rank", lambda row: str(row["rank"])),
        *attacks.key_columns(SUBJECT, ["clusterer"]),
        number_column("attacked", "under attack"),
        number_column("clean", "with no lies"),
        key_column("verdict"),
        Column("liars", liars),
    ]
    scores = " or ".join(dict.fromkeys(aim(objective)[1] for objective in data.objective))
    caption = (
        f"Mean {scores} {scored_on(selections(attacks.planned))}, at the share of liars that did most harm. Those that "
        "are unfair without any liar come first, and those with no effect found last. A verdict says how sure the "
        "harm is, allowing for the number of cases."
    )
    return Table("ranking", "The ranking, with the worst first", caption, data, columns)


def overview(attacks: Attacks) -> Table:
    keys = [key for key in SUBJECT if key != "dataset"]
    decisive = pd.DataFrame([each.decisive for each in attacks.subjects])
    words = [each.value for each in (Verdict.UNFAIR, Verdict.VULNERABLE, Verdict.INCONCLUSIVE, Verdict.NO_EFFECT)]
    rows = []
    for model, own in split(decisive, keys):
        under = {each: own.unfair if each == Verdict.UNFAIR else own.verdict == each for each in words}
        rows.append({**model, **{each: ", ".join(sorted(own.dataset[under[each]])) for each in words}})
    columns = [*attacks.key_columns(keys, ["clusterer"]), *(key_column(each, f"{each} on") for each in words)]
    caption = "Each data set stands under its gravest verdict at any share of liars, allowing for the number of cases."
    return Table("overview", "At a glance", caption, pd.DataFrame(rows), columns)


def chief(attacks: Attacks) -> list[Table]:
    """The open tables of scores with few columns, and one caption after the last."""
    tables = [table for table in scores(attacks, brief=True) if not table.folded]
    return [replace(table, caption="") for table in tables[:-1]] + tables[-1:]


def scores(attacks: Attacks, brief: bool = False) -> Iterator[Table]:
    """A table for each score. Those of the objectives and one of quality are open, and come first."""
    table = attacks.scores
    defined = set(table.score[table.clean.notna() | table.attacked.notna()])
    objectives = attacks.summary.objective.unique()
    aimed = [name for each in objectives for name in (aim(each)[0], *Objective.parse(each).metrics)]
    opened = [*aimed, *[name for name in QUALITIES if name in defined][:1]]
    datasets = [data for run in attacks.runs.values() for data in run.about.datasets]
    directions = (ratio_direction(names) for data in datasets for names in data.attributes or [data.groups])
    direction = ", or ".join(dict.fromkeys(directions))
    caption = f"Means over seeds, {scored_on(selections(attacks.planned))}. Brackets hold 95% intervals."
    change = estimate_column("change", "change", "+")
    if brief:
        figures = [number_column("clean"), number_column("random", "random lies"), number_column("attacked"), change]
    else:
        figures = [estimate_column("clean", "clean"), estimate_column("random lies", "random"), _percent("random")]
        figures += [number_column("attacked"), change, _percent("attacked")]
        caption += " That of the change in the objective is the one that its verdict rests on."
    if attacks.trials.replays.max():
        figures.append(number_column("queried"))
        caption += " Queried is the attack on the victim seed that the search saw, and the rest are on fresh ones."
    for score in dict.fromkeys([*opened, *table.score.unique()]):
        if score not in defined or (score == "value" and score not in aimed):
            continue
        data, keys = table[table.score == score], attacks.key_columns(SETTING, ["clusterer"])
        if score == "group_entropy":
            keys.append(key_column("group")._replace(names_row=True))
        else:
            data = data.drop(columns="group")
        title = f"{score}: {_MEANINGS[score].format(direction=direction)}" if score in _MEANINGS else score
        columns = [*keys, *figures, key_column("seeds")]
        yield Table(f"scores-{score}", title, caption, data, columns, folded=score not in opened)


def _percent(stage: str) -> Column:
    def cell(row: Row) -> str:
        return "-" if math.isnan(row["clean"]) or math.isnan(row[stage]) else wording.percent(row[f"{stage}_percent"])

    return Column("in %", cell)


def verdicts(attacks: Attacks) -> Table:
    summary = attacks.summary[attacks.summary.fraction > 0]
    kept = [*SETTING, "verdict", "reason", "unfair", "refused_replays", "forced_refusals", "worst_search", "seeds"]
    changes = with_ends("change", "over_random_search", *(f"{name}_change" for name in QUALITIES))
    data = summary[[*kept, "failed_trials", "margin", *changes, "change_least", "change_most"]]
    columns = [
        *attacks.key_columns(SETTING, ["clusterer", "search"]),
        Column("verdict", lambda row: verdict_word(row["verdict"], row["unfair"]), numeric=False),
        Column("change in the objective", _change),
        number_column("margin"),
    ]
    if data.over_random_search[data.search != "random"].notna().any():
        columns.append(Column("beyond random search", _beyond))
    caption = (
        "Brackets hold 95% intervals over seeds, widened for the number of searches. A change below 0 is harm. "
        "Vulnerable means that the whole interval is harmful and the mean passes the margin. Each row stands by "
        "itself, with no correction for the other cases."
    )
    data = data.assign(warnings=summary.warnings.map("; ".join))
    return Table("verdicts", "The verdict for each search", caption, data, columns)


def _change(row: Row) -> str:
    return wording.interval({**row, "change_low": row["change_least"], "change_high": row["change_most"]}, "change")


def _compared(name: str, unfair: bool) -> str:
    return f"{name} ({Verdict.UNFAIR})" if unfair else name


def _beyond(row: Row) -> str:
    return "" if row["search"] == "random" else wording.interval(row, "over_random_search")


def comparisons(attacks: Attacks) -> Table:
    pairs = attacks.gather({name: run.comparisons for name, run in attacks.started.items()})
    order = {name: at for at, name in enumerate(attacks.summary.clusterer.unique())}
    pairs = pairs[(pairs.clusterer.map(order) < pairs.other.map(order)) & (pairs.fraction > 0)]
    pairs = attacks.as_shown(attacks.in_order(pairs))
    columns = [
        *attacks.key_columns(key for key in CASE if key != "clusterer"),
        Column("clusterer", lambda row: _compared(row["clusterer"], row["unfair"]), False, names_row=True),
        Column("minus", lambda row: _compared(row["other"], row["other_unfair"]), False, names_row=True),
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
        return _compared(attacks.label({key: row[f"other_{key}"] for key in own}, own), row["other_unfair"])

    columns = [
        *attacks.key_columns(_FIELD),
        Column("attack", lambda row: _compared(attacks.label(row, own), row["unfair"]), False, names_row=True),
        Column("minus", minus, numeric=False, names_row=True),
        estimate_column("under attack", "difference", "+"),
    ]
    caption = (
        "The attacked objective, under each run's worst search. Above 0, the first is higher. Runs on identical data "
        "are paired by the seeds that they share, which gives a 95% interval; others have only the difference of means."
    )
    return Table("run-differences", "Differences between runs", caption, attacks.as_shown(pd.DataFrame(rows)), columns)
