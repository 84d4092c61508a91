"""rfc score"""

from typing import Annotated

import rfc
from rfc.cli import options
from rfc.cli.flags import flag, with_flags
from rfc.spec import DataSpec, TableSpec


@with_flags
def score(
    data: options.Data,
    *,
    clusters: Annotated[str, flag("COL", DataSpec.options()["clusters"].help)],
    certificate: options.CertificateSpec,
    table: TableSpec,
) -> None:
    """Audit a clustering that already exists. Nothing is refitted."""
    from rfc import checks
    from rfc.cli import clustering, display

    dataset = rfc.datasets.load(data, **dict(table), clusters=clusters)
    assert dataset.clusters is not None
    checks.groups(dataset.sensitive_features)
    display.show_notice(dataset)
    clustering.show_clustering(dataset, dataset.clusters, with_features=dataset.X.size > 0)
    clustering.show_certificate(dataset, dataset.clusters, certificate.liars, certificate.floor)
