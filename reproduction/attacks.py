"""The tables of the attacks at 15%, ours beside the study's."""

from collections.abc import Sequence

import pandas as pd

from reproduction import cells, published
from reproduction.evidence import CONDITIONS, FURTHER, MAIN, Source, pick
from rfc.judging.intervals import Estimate, estimate
from rfc.judging.setting import NO_ROOM
from rfc.report.evidence.attacks import verdict_word

_BOTH = ("clean", "attacked")


def verdicts(source: Source) -> str:
    """The change in each case's objective: published, on the queried seed, and on fresh seeds."""
    rows = []
    for (dataset, clusterer, objective, fraction), queried in cells.cases(source.queried, "objective", "fraction"):
        theirs = published.study_row(dataset, clusterer, objective)
        judged = pick(source.run.summary, dataset=dataset, clusterer=clusterer, fraction=fraction).iloc[0]
        rows.append(
            [
                cells.data_name(dataset),
                cells.CLUSTERERS[clusterer],
                objective,
                f"{cells.printed(theirs, _BOTH)} ({cells.percent(theirs.clean, theirs.attacked)})",
                f"{cells.means(queried, objective, _BOTH)} "
                f"({cells.percent(queried.value_clean.mean(), queried.value_attacked.mean())})",
                cells.interval(Estimate(judged.change, judged.change_low, judged.change_high)),
                verdict_word(judged["verdict"], judged["unfair"])
                + (" (no room to fall)" if NO_ROOM in judged.reason else ""),
            ]
        )
    header = ["Data", "Clusterer", "Objective", "Study: clean / attacked", "Ours", "Change on fresh seeds", "Verdict"]
    return cells.table(header, rows)


def all_metrics(sources: dict[str, Source | None]) -> dict[str, str]:
    """A table of the twelve metrics for each data set, with a column for each reading of 15%."""
    tables, readings = {}, {name: source for name, source in sources.items() if source}
    for dataset in cells.DATASETS:
        ours = [pick(source.queried, dataset=dataset) for source in readings.values()]
        if not any(len(each) for each in ours):
            continue
        rows = []
        for (_, clusterer), _ in cells.cases(pd.concat(ours)):
            own = [pick(each, clusterer=clusterer) for each in ours]
            rows += [
                [
                    cells.CLUSTERERS[clusterer] if metric == MAIN[0] else "",
                    f"`{metric}`",
                    cells.printed(published.study_row(dataset, clusterer, metric), CONDITIONS),
                    *(cells.means(each, metric, CONDITIONS) for each in own),
                ]
                for metric in (*MAIN, *FURTHER)
            ]
        header = ["Clusterer", "Metric", "Study", *(f"Ours, {each}" for each in readings)]
        tables[cells.data_name(dataset)] = cells.table(header, rows)
    return tables


def kfc_objectives(source: Source) -> str:
    rows = [
        [
            cells.data_name(dataset),
            objective,
            *(_beside(published.study_row(dataset, kfc, metric, objective), ours, metric) for metric in MAIN),
        ]
        for (dataset, kfc, objective), ours in cells.cases(source.queried, "objective")
    ]
    return cells.table(["Data", "Objective", "Balance", "Entropy", "NMI", "ACC"], rows)


def other_objectives(sources: Sequence[Source]) -> str:
    """Table 12. Of the combined attack it takes the study's best setting, not ours."""
    combined, budget = published.COMBINED_BEST
    scores = pick(pd.concat([source.queried for source in sources]), budget=budget)
    columns = {name: pick(scores, objective=name) for name in ("balance", "min_cluster_ratio", combined)}
    rows = [
        [
            f"`{metric}`",
            *(
                _beside(published.study_row("office31", "sfd-published", metric, objective), ours, metric)
                for objective, ours in columns.items()
            ),
        ]
        for metric in (*MAIN, *FURTHER)
    ]
    return cells.table(["Metric", *(f"`{name}`" for name in columns)], rows)


def combined_grid(source: Source) -> str:
    budgets = sorted(source.queried.budget.unique())
    rows = [
        [
            f"`{objective}`",
            *(
                " / ".join(cells.means(pick(ours, budget=budget), metric, ["attacked"]) for metric in MAIN[:2])
                for budget in budgets
            ),
        ]
        for objective, ours in source.queried.groupby("objective", sort=False)
    ]
    return cells.table(["Objective", *(f"{budget} queries" for budget in budgets)], rows)


def every_search(source: Source) -> str:
    searches = sorted(source.fresh.search.unique())
    rows = []
    for (dataset, clusterer), ours in cells.cases(source.fresh):
        judged = pick(source.run.verdicts, dataset=dataset, clusterer=clusterer).iloc[0]
        left = [cells.means(pick(ours, search=search), "balance", ["attacked"]) for search in searches]
        clean = cells.means(ours, "balance", ["clean"])
        rows.append([cells.DATASETS[dataset], f"`{clusterer}`", clean, *left, judged.verdict])
    return cells.table(["Data", "Clusterer", "Clean", *(f"`{search}`" for search in searches), "Verdict"], rows)


def outright_wins(source: Source) -> dict[str, int]:
    """For each search, the cases in which it alone leaves the least mean balance."""
    left = source.fresh.pivot_table("balance_attacked", ["dataset", "clusterer"], "search").round(3)
    least = left.eq(left.min(axis=1), axis=0)
    return least[least.sum(axis=1) == 1].sum().sort_values(ascending=False, kind="stable").to_dict()


def changes(scores: pd.DataFrame, metric: str, since: str = "clean") -> pd.Series:
    """Attacked minus another condition. A seed's trials share their attackers, so they count once, by their mean."""
    return (scores[f"{metric}_attacked"] - scores[f"{metric}_{since}"]).groupby(scores.seed).mean()


def change(scores: pd.DataFrame, metric: str, since: str = "clean", tries: int = 1) -> Estimate:
    return estimate(changes(scores, metric, since), tries)


def _beside(theirs: pd.Series, ours: pd.DataFrame, metric: str) -> str:
    return f"{cells.printed(theirs, ['attacked'])} / {cells.means(ours, metric, ['attacked'])}"
