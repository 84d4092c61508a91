"""The tables of CFC's experiments."""

import json

import pandas as pd

from reproduction import cells, claims, published
from reproduction.attacks import change
from reproduction.evidence import FURTHER, MAIN, Source, pick

_BOTH = ("clean", "attacked")


def at_15(source: Source) -> str:
    rows = []
    for (dataset, clusterer, fraction), ours in cells.cases(source.queried, "fraction"):
        fresh = pick(source.fresh, dataset=dataset, clusterer=clusterer, fraction=fraction)
        for metric in MAIN:
            case = [cells.data_name(dataset), f"`{clusterer}`", f"{fraction:.1%}", len(ours)]
            fairness = metric in claims.FAIRNESS
            rows.append(
                [
                    *(each if metric == MAIN[0] else "" for each in case),
                    f"`{metric}`",
                    cells.printed(published.study_row(dataset, clusterer, metric), _BOTH),
                    cells.means(ours, metric, _BOTH),
                    cells.interval(change(fresh, metric, tries=len(claims.FAIRNESS) if fairness else 1)),
                    claims.judge_metric(fresh, metric) if fairness else "",
                ]
            )
    header = ["Data", "Clusterer", "Liars", "Seeds", "Metric", "Study", "Ours", "Change on fresh seeds", "Verdict"]
    return cells.table(header, rows)


def beside_sfd(source: Source, attacks: Source) -> str:
    """Entropy on fresh seeds, at the share of liars that `attacks` has."""
    victims = {"sfd-published": attacks, "cfc-published": source, "cfc": source}
    rows = []
    for (dataset, _, fraction), _ in cells.cases(pick(attacks.fresh, clusterer="sfd-published"), "fraction"):
        if dataset in set(source.fresh.dataset):
            found = (pick(at.fresh, dataset=dataset, clusterer=name, fraction=fraction) for name, at in victims.items())
            rows.append([cells.data_name(dataset), *map(_entropy, found)])
    return cells.table(["Data", "SFD", "`cfc-published`", "`cfc`"], rows)


def _entropy(fresh: pd.DataFrame) -> str:
    moved = cells.percent(fresh.entropy_clean.mean(), fresh.entropy_attacked.mean())
    return f"{cells.means(fresh, 'entropy', _BOTH)} ({moved})" if len(fresh) else ""


def both_trainings(short: Source, full: Source) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each case that both runs hold, their scores on fresh seeds, over the trial seeds that they share."""
    pairs = []
    for (dataset, clusterer, fraction), longer in cells.cases(full.fresh, "fraction"):
        shorter = pick(short.fresh, dataset=dataset, clusterer=clusterer, fraction=fraction)
        shared = set(shorter.seed) & set(longer.seed)
        if shared:
            pairs.append((shorter[shorter.seed.isin(shared)], longer[longer.seed.isin(shared)]))
    return pairs


def cut_beside_full(short: Source, full: Source) -> str:
    rows = []
    for shorter, longer in both_trainings(short, full):
        case = [cells.data_name(longer.dataset.iloc[0]), f"`{longer.clusterer.iloc[0]}`", len(longer)]
        for lead, training, fresh in ((case, "cut", shorter), ([""] * len(case), "full", longer)):
            scores = (cells.means(fresh, metric, _BOTH) for metric in MAIN)
            rows.append([*lead, training, *scores, claims.judge_case(fresh)])
    header = ["Data", "Clusterer", "Seeds", "Training", "Balance", "Entropy", "NMI", "ACC", "Verdict"]
    return cells.table(header, rows)


def what_the_cut_changes(short: Source, full: Source) -> str:
    pairs = both_trainings(short, full)
    if not pairs:
        return "The two runs share no trial with fresh seeds."
    moved = {
        score: cells.span([longer[score].mean() - shorter[score].mean() for shorter, longer in pairs], "+")
        for score in ("balance_clean", "entropy_clean", "nmi_clean", "entropy_attacked")
    }
    same = sum(claims.judge_case(shorter) == claims.judge_case(longer) for shorter, longer in pairs)
    return (
        f"With no lies, training to the end changes balance by {moved['balance_clean']}, entropy by "
        f"{moved['entropy_clean']} and NMI by {moved['nmi_clean']}. Under attack, it changes entropy by "
        f"{moved['entropy_attacked']}. The verdict is the same in {same} of {len(pairs)} cases."
    )


def floors(source: Source) -> str:
    """How often `cfc-published` reaches, with nobody lying, the balance below which the published code trains again."""
    rows = []
    fits = pick(source.run.results, clusterer="cfc-published", condition="clean")
    for (dataset, clusterer), own in cells.cases(fits.drop_duplicates(["dataset", "victim_seed"])):
        floor = json.loads(pick(source.done, dataset=dataset, clusterer=clusterer).params.iloc[0])["min_balance"]
        rows.append(
            [
                cells.data_name(dataset),
                cells.printed(published.study_row(dataset, clusterer, "balance"), ["clean"]),
                f"{floor:g}",
                cells.span(own.balance),
                f"{(own.balance >= floor).sum()} of {len(own)}",
            ]
        )
    return cells.table(
        ["Data", "Study's clean balance", "Floor", "Ours, over victim seeds", "At or above the floor"], rows
    )


def other_attacks(source: Source) -> str:
    """The study's rows are shown even where we have none, and the other way round."""
    theirs = pick(published.study(), table=13)
    rows = []
    for objective, ours in source.queried.groupby("objective", sort=False):
        for dataset in cells.DATASETS:
            if len(pick(theirs, dataset=dataset)):
                found = (published.study_row(dataset, "cfc-published", metric, objective) for metric in FURTHER)
                rows.append([f"`{objective}`", dataset, "study", *(cells.printed(row, _BOTH) for row in found)])
            here = pick(ours, dataset=dataset)
            if len(here):
                rows.append([f"`{objective}`", dataset, "ours", *(cells.means(here, each, _BOTH) for each in FURTHER)])
    named = ([objective, cells.data_name(dataset), *rest] for objective, dataset, *rest in rows)
    return cells.table(["Objective", "Data", "From", *(f"`{metric}`" for metric in FURTHER)], named)


def sweep(source: Source) -> str:
    rows = [
        [cells.data_name(dataset), f"{fraction:.2%}", *(cells.means(ours, metric, _BOTH) for metric in MAIN)]
        for (dataset, _, fraction), ours in cells.cases(source.queried, "fraction")
    ]
    return cells.table(["Data", "Liars", "Balance", "Entropy", "NMI", "ACC"], rows)


def ablation(source: Source) -> str:
    params = {trial.clusterer: json.loads(trial.params) for trial in source.done.itertuples()}
    rows = [
        [params[name]["alpha"], params[name]["beta"], *(cells.means(ours, metric, ["clean"]) for metric in MAIN)]
        for name, ours in source.queried.groupby("clusterer")
    ]
    return cells.table(["alpha", "beta", "Balance", "Entropy", "NMI", "ACC"], sorted(rows))


def spread(source: Source) -> str:
    """How far apart the settings' means lie, beside how far apart the seeds of one setting do."""
    by_setting = source.queried.groupby("clusterer")[["balance_clean", "nmi_clean"]]
    least, most = (end.map(cells.number) for end in (by_setting.mean().min(), by_setting.mean().max()))
    said = (
        f"Here the settings' mean balance runs from {least.balance_clean} to {most.balance_clean}, and NMI from "
        f"{least.nmi_clean} to {most.nmi_clean}."
    )
    noise = by_setting.var().mean() ** 0.5
    if noise.isna().any():
        return f"{said} One seed cannot tell that from noise."
    balance, nmi = map(cells.number, noise)
    return f"{said} The seed alone gives a standard deviation of {balance} in balance, and {nmi} in NMI."
