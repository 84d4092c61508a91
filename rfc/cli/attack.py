"""rfc attack and rfc coalition"""

from pathlib import Path
from typing import Annotated, Any

import typer

import rfc
from rfc.cli import options
from rfc.cli.data import Loader, with_data
from rfc.cli.options import option
from rfc.errors import InputError

_OBJECTIVE = 'A fairness metric, a sum such as "5*balance+entropy", or module:function.'
Searches = Annotated[
    str | None, option("A,B", "Any of racos, ngopt, random, regions, or module:name. Default: regions.")
]
PoolShare = Annotated[float | None, option("F", "Share of all rows that holds the liars and is never scored.")]
Budget = Annotated[int, option("N", "Queries (refits) per trial.")]
Replays = Annotated[int, option("N", "Fresh victim seeds to score each attack on.")]
Attackers = Annotated[Path | None, option("FILE", "A table whose column row lists the only rows that may lie.")]
AttackerGroup = Annotated[str | None, option("NAME", "Only members of this group may lie.")]
Choose = Annotated[bool, typer.Option("--choose-attackers", help="Let regions choose who in the pool lies.")]
TimeLimit = Annotated[float, option("SECONDS", "For one query of your own clusterer; 0 is no limit.")]


@with_data
def attack(
    load: Loader,
    k: options.Clusters = None,
    clusterer: Annotated[str, option("A,B", f"Any of {options.CLUSTERER_NAMES}.")] = "fair-kmeans",
    search: Searches = None,
    objective: Annotated[str, option("A,B", _OBJECTIVE)] = "balance",
    fraction: Annotated[
        str | None, option("F,G", "Share of all rows that may lie. Default: 0.15, or all of --attackers.")
    ] = None,
    pool: PoolShare = None,
    budget: Budget = 50,
    seeds: options.Seeds = 5,
    replays: Replays = 3,
    batch_size: Annotated[int | None, option("N", "Candidates proposed at once. Default: the search's own.")] = None,
    param: options.Params = None,
    attackers: Attackers = None,
    attacker_group: AttackerGroup = None,
    choose_attackers: Choose = False,
    perturbation: Annotated[
        Path | None, option("FILE", "Score the lies in this table (row, reported_group) instead of searching.")
    ] = None,
    margin: Annotated[float, option("F", "The harm that counts, as a share of the clean score.")] = 0.05,
    time_limit: TimeLimit = 600,
    workers: options.Workers = None,
    address: options.Address = None,
    out: options.Out = None,
) -> None:
    """Search for the lies that make a clustering least fair for everyone else."""
    from rfc.cli import display

    dataset = load()
    models = options.make_models(options.split(clusterer), dataset, k, param)
    with display.progress(dataset) as report:
        run = rfc.attack(
            models, dataset.X, sensitive_features=dataset.groups, y=dataset.labels,
            search=None if search is None else options.split(search), objective=options.split(objective),
            fraction=None if fraction is None else options.numbers(fraction, "--fraction"), pool=pool,
            budget=budget, seeds=seeds, replays=replays, batch_size=batch_size,
            attackers=attackers and _read_rows(attackers)["row"], attacker_group=attacker_group,
            choose_attackers=choose_attackers, perturbation=perturbation and _read_rows(perturbation),
            margin=margin, time_limit=time_limit or None, workers=workers, address=address, out=out, dataset=dataset,
            progress=report,
        )  # fmt: skip
    display.show_run(run)
    display.finish(run, out)


@with_data
def coalition(
    load: Loader,
    floor: Annotated[float, option("F", "The least acceptable score, or the most where lower is fairer.")] = 0.8,
    max_fraction: Annotated[float, option("F", "The largest share of liars to try.")] = 0.3,
    k: options.Clusters = None,
    clusterer: Annotated[str, option("NAME", f"One of {options.CLUSTERER_NAMES}.")] = "fair-kmeans",
    search: Searches = None,
    objective: Annotated[str, option("NAME", _OBJECTIVE)] = "balance",
    pool: PoolShare = None,
    budget: Budget = 50,
    seeds: options.Seeds = 5,
    replays: Replays = 3,
    param: options.Params = None,
    attackers: Attackers = None,
    attacker_group: AttackerGroup = None,
    choose_attackers: Choose = False,
    time_limit: TimeLimit = 600,
    workers: options.Workers = None,
    address: options.Address = None,
    out: options.Out = None,
) -> None:
    """Search for the fewest liars that push fairness below a floor."""
    from rfc.cli import display, verdict

    dataset = load()
    models = options.make_models(options.split(clusterer), dataset, k, param)
    with display.progress(dataset) as report:
        found = rfc.smallest_coalition(
            models, dataset.X, sensitive_features=dataset.groups, y=dataset.labels, floor=floor,
            max_fraction=max_fraction, search=None if search is None else options.split(search),
            objective=options.split(objective), pool=pool, budget=budget, seeds=seeds, replays=replays,
            attackers=attackers and _read_rows(attackers)["row"], attacker_group=attacker_group,
            choose_attackers=choose_attackers, time_limit=time_limit or None, workers=workers, address=address,
            out=out, dataset=dataset, progress=report,
        )  # fmt: skip
    verdict.show_coalition(found)
    display.finish(found.run, out)


def _read_rows(path: Path) -> Any:
    """A table with a column `row` of positions in the input."""
    import pandas as pd

    from rfc.datasets.reading import Reading, read_file
    from rfc.datasets.table import listing

    if not path.is_file():
        raise InputError(f"{path} is not a file")
    frame = read_file(path, Reading(header=1)).frame
    if "row" not in frame:
        raise InputError(f"{path} needs a column named row, but has {listing(frame.columns)}")
    rows = pd.to_numeric(frame["row"], errors="coerce")
    if (bad := ~(rows % 1 == 0)).any():
        raise InputError(f"{path} has {frame['row'][bad].iloc[0]!r} in its column row, which is no whole number")
    return frame.assign(row=rows.astype("int64"))
