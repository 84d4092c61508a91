"""rfc cluster"""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import rfc
from rfc.cli import options
from rfc.errors import ClusteringWarning, InputError


def cluster(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .csv or .parquet file: row, cluster.")],
    k: options.Clusters = None,
    clusterer: Annotated[str, typer.Option(metavar="NAME", help=f"One of {options.CLUSTERER_NAMES}.")] = "fair-kmeans",
    param: options.Params = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The clusterer's random_state.")] = 0,
) -> None:
    """Run one clusterer, save each row's cluster, and print the scores."""
    import pandas as pd

    from rfc.cli import display
    from rfc.results.folder import whole_or_absent

    writers = {".csv": pd.DataFrame.to_csv, ".parquet": pd.DataFrame.to_parquet}
    if out.suffix.lower() not in writers:
        raise InputError(f"--out must end in .csv or .parquet, unlike {out}")
    if out.exists():
        raise InputError(f"{out} already exists and is never overwritten; choose another output file")
    dataset = rfc.datasets.load(data)
    (model,) = options.make_models([clusterer], dataset, k, param)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClusteringWarning)
        labels = model.set_params(random_state=seed).fit_predict(dataset.X, sensitive_features=dataset.groups)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with whole_or_absent(out) as path:
            writers[out.suffix.lower()](pd.DataFrame({"row": range(len(labels)), "cluster": labels}), path, index=False)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error}") from None
    X = None if model.get_params().get("affinity") == "precomputed" else dataset.X
    display.show_scores(rfc.metrics.score(labels, sensitive_features=dataset.groups, X=X, y=dataset.labels))
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    print(f"\nThe clusters are in {out}")
