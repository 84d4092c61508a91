"""rfc cluster"""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from rfc.cli import options
from rfc.cli.data import Loader, with_data
from rfc.errors import ClusteringWarning


@with_data
def cluster(
    load: Loader,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .csv or .parquet file, a row for each input row.")],
    k: options.Clusters = None,
    clusterer: Annotated[str, typer.Option(metavar="NAME", help=f"One of {options.CLUSTERER_NAMES}.")] = "fair-kmeans",
    param: options.Params = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The clusterer's random_state.")] = 0,
    liars: options.Liars = None,
    floor: options.Floor = 0.8,
) -> None:
    """Run one clusterer, save each row's cluster, and print the scores."""
    from rfc import checks
    from rfc.cli import display, export

    export.check_target(out)
    options.check_certificate(liars, floor)
    dataset = load()
    (model,) = options.make_models([clusterer], dataset, k, param)
    model.check(dataset.X)
    checks.group_sizes(checks.groups(dataset.groups), model.n_clusters)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClusteringWarning)
        labels = model.set_params(random_state=seed).fit_predict(dataset.X, sensitive_features=dataset.groups)
    display.show_notice(dataset)
    export.write_clusters(out, dataset, labels)
    display.show_clustering(dataset, labels, with_features=model.get_params().get("affinity") != "precomputed")
    display.show_certificate(dataset, labels, liars, floor)
    if hasattr(model, "n_overruled_"):
        why = "" if model.defended_ else ": the features do not pick out the groups, so this is plain fair-kmeans"
        print(f"\n{model.name} overruled {model.n_overruled_:,} of {len(labels):,} self-reported groups{why}.")
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    print(f"\nThe clusters are in {out}")
