"""rfc attack"""

from pathlib import Path
from typing import Annotated

import typer

import rfc
from rfc.cli import options
from rfc.cli.data import Loader, with_data


@with_data
def attack(
    load: Loader,
    k: options.Clusters = None,
    clusterer: Annotated[str, typer.Option(metavar="A,B", help=f"Any of {options.CLUSTERER_NAMES}.")] = "fair-kmeans",
    search: Annotated[str, typer.Option(metavar="A,B", help="Any of racos, ngopt, random.")] = "racos",
    objective: Annotated[
        str, typer.Option(metavar="A,B", help='A fairness metric, or a sum such as "5*balance+entropy".')
    ] = "balance",
    fraction: Annotated[str, typer.Option(metavar="F,G", help="Share of all rows that may lie.")] = "0.15",
    pool: Annotated[
        float | None,
        typer.Option(metavar="F", help="Share of all rows that holds the liars and is never scored."),
    ] = None,
    budget: Annotated[int, typer.Option(metavar="N", help="Queries (refits) per trial.")] = 50,
    seeds: Annotated[int, typer.Option(metavar="N", help="Trials per setting, with seeds from 0.")] = 5,
    replays: Annotated[int, typer.Option(metavar="N", help="Fresh victim seeds to score each attack on.")] = 3,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", help="Candidates proposed at once. Default: the search's own.")
    ] = None,
    param: options.Params = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Ray actors; 0 runs without Ray. Default: one per CPU.")
    ] = None,
    address: Annotated[
        str | None, typer.Option(metavar="ADDR", help="A Ray cluster to join. Default: a private local one.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the Parquet files.")] = None,
) -> None:
    """Search for the lies that make a clustering least fair for everyone else."""
    from rfc.cli import display

    dataset = load()
    models = options.make_models(options.split(clusterer), dataset, k, param)
    with display.progress(dataset) as report:
        run = rfc.attack(
            models,
            dataset.X,
            sensitive_features=dataset.groups,
            y=dataset.labels,
            search=options.split(search),
            objective=options.split(objective),
            fraction=options.numbers(fraction, "--fraction"),
            pool=pool,
            budget=budget,
            seeds=seeds,
            replays=replays,
            batch_size=batch_size,
            workers=workers,
            address=address,
            out=out,
            dataset=dataset,
            progress=report,
        )
    display.show_run(run)
    print(f"\nThe run is in {out}" if out else "\nThe run was not kept; --out DIR keeps it.")
    if (run.trials.status == "failed").any():
        raise typer.Exit(1)
