"""rfc score"""

from typing import Annotated

import typer

from rfc.cli import options
from rfc.cli.data import Loader, with_data


@with_data
def score(
    load: Loader,
    clusters: Annotated[str, typer.Option(metavar="COL", help="Each row's cluster.")],
    liars: options.Liars = None,
    floor: options.Floor = 0.8,
) -> None:
    """Audit a clustering that already exists. Nothing is refitted."""
    from rfc import checks
    from rfc.cli import display

    options.check_certificate(liars, floor)
    dataset = load(clusters=clusters)
    checks.groups(dataset.groups)
    display.show_notice(dataset)
    display.show_clustering(dataset, dataset.clusters, with_features=dataset.X.size > 0)
    display.show_certificate(dataset, dataset.clusters, liars, floor)
