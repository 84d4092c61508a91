"""rfc score"""

from typing import Annotated

import typer

from rfc.cli.data import Loader, with_data


@with_data
def score(load: Loader, clusters: Annotated[str, typer.Option(metavar="COL", help="Each row's cluster.")]) -> None:
    """Audit a clustering that already exists. Nothing is refitted."""
    from rfc import checks
    from rfc.cli import display

    dataset = load(clusters=clusters)
    checks.groups(dataset.groups)
    display.show_notice(dataset)
    display.show_clustering(dataset, dataset.clusters, with_features=dataset.X.size > 0)
