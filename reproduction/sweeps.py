"""The table of the sweep."""

from reproduction import cells, claims
from reproduction.attacks import change
from reproduction.evidence import Source, pick


def verdicts(source: Source) -> str:
    """Changes on fresh seeds, averaged over the sweep, and the objective's lead over random lies."""
    rows = []
    for (dataset, clusterer, objective), fresh in cells.cases(source.fresh, "objective"):
        queried = pick(source.queried, dataset=dataset, clusterer=clusterer)
        rows.append(
            [
                cells.data_name(dataset),
                cells.CLUSTERERS[clusterer],
                *(cells.interval(change(fresh, metric, tries=len(claims.FAIRNESS))) for metric in claims.FAIRNESS),
                claims.judge_case(fresh),
                *(cells.interval(change(scores, objective, "random")) for scores in (queried, fresh)),
            ]
        )
    leads = ["Search minus random lies, queried seed", "The same, fresh seeds"]
    return cells.table(["Data", "Clusterer", "Change in balance", "Change in entropy", "Verdict", *leads], rows)


def search_wins(source: Source) -> dict[str, int]:
    """In how many cases the search clearly does more harm than random lies, allowing for their number."""
    tries = len(list(cells.cases(source.queried)))
    wins = {
        name: [change(scores, "value", "random", tries).high < 0 for _, scores in cells.cases(table)]
        for name, table in [("queried", source.queried), ("fresh", source.fresh)]
    }
    return {name: sum(each) for name, each in wins.items()} | {"cases": len(wins["queried"])}
