"""rfc score"""

from typing import Annotated

import rfc
from rfc.cli import options
from rfc.cli.answering import Reply, Status
from rfc.cli.flags import flag, with_flags
from rfc.spec import DataSpec, TableSpec
from rfc.spec.values import Liars, checked, count_of

_GATE = "Exit with 3 unless the clusters keep the floor with this count or share of wrong records, which may be 0."


@with_flags
def score(
    data: options.Data,
    *,
    clusters: Annotated[str, flag("COL", DataSpec.options()["clusters"].help)],
    certificate: options.CertificateSpec,
    must_survive: Annotated[float | None, flag("N", _GATE)] = None,
    table: TableSpec,
) -> Reply:
    """Audit a clustering that already exists. Nothing is refitted."""
    from rfc import checks
    from rfc.cli import clustering, display

    dataset = rfc.datasets.load(data, **dict(table), clusters=clusters)
    assert dataset.clusters is not None
    groups = checks.groups(dataset.sensitive_features)
    wanted = None if must_survive is None else count_of(checked(Liars, must_survive, "must_survive"), groups.table_rows)
    display.show_notice(dataset)
    fields = clustering.show_clustering(dataset, dataset.clusters, with_features=dataset.X.size > 0)
    found = clustering.show_certificate(
        dataset, dataset.clusters, certificate.count(groups.table_rows), certificate.floor
    )
    passed, most = None, found["everyone"]["most_liars"]
    if wanted is not None:
        passed = most is not None and most >= wanted
        keeps = f"{'keep' if passed else 'may not keep'} a balance of {certificate.floor:g}"
        print(f"\n{'Passed' if passed else 'Not passed'}: these clusters {keeps} with {wanted:,} wrong record(s).")
    return Reply(
        lambda: fields | {"certificate": found, "passed": passed}, Status.NOT_PASSED if passed is False else Status.DONE
    )
