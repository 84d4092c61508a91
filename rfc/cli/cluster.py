"""rfc cluster"""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import rfc
from rfc.cli import options
from rfc.cli.flags import flag, with_flags
from rfc.errors import ClusteringWarning, InputError
from rfc.spec import TableSpec


@with_flags
def cluster(
    data: options.Data,
    *,
    out: Annotated[Path, flag("FILE", "A new .csv or .parquet file, a row for each input row.")],
    chosen: options.ClustererSpec,
    seed: Annotated[int, flag("N", "The clusterer's random_state.")] = 0,
    certificate: options.CertificateSpec,
    table: TableSpec,
) -> None:
    """Run one clusterer, save each row's cluster, and print the scores."""
    from rfc import checks
    from rfc.cli import display, export

    export.check_target(out)
    dataset = rfc.datasets.load(data, **dict(table))
    model, *others = chosen.models(dataset)
    if others:
        raise InputError("rfc cluster runs one clusterer at a time")
    model.check(dataset.X)
    checks.group_sizes(checks.groups(dataset.groups), model.n_clusters)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClusteringWarning)
        labels = model.set_params(random_state=seed).fit_predict(dataset.X, sensitive_features=dataset.groups)
    display.show_notice(dataset)
    export.write_clusters(out, dataset, labels)
    display.show_clustering(dataset, labels, with_features=model.get_params().get("affinity") != "precomputed")
    display.show_certificate(dataset, labels, certificate.liars, certificate.floor)
    if isinstance(model, rfc.clustering.RobustFairKMeans):
        why = "" if model.defended_ else ": the features do not pick out the groups, so this is plain fair-kmeans"
        print(f"\n{model.name} overruled {model.n_overruled_:,} of {len(labels):,} self-reported groups{why}.")
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    print(f"\nThe clusters are in {out}")
