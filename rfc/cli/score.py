"""rfc score"""

from typing import Annotated

import rfc
from rfc.cli import options
from rfc.cli.answering import Reply, Status
from rfc.cli.flags import flag, with_flags
from rfc.spec import DataSpec, TableSpec
from rfc.spec.data import SurveySpec
from rfc.spec.values import Liars, checked, count_of

_GATE = "Exit with 3 unless the clusters keep the floor with this count or share of wrong records, which may be 0."
_WEIGHTED = (
    "The table counts rows. The balance, the worst cell's shares, the scores and the certificate are weighted, and a "
    "score that cannot honour weights is left out."
)


@with_flags
def score(
    data: options.Data,
    *,
    clusters: Annotated[str, flag("COL", DataSpec.options()["clusters"].help)],
    certificate: options.CertificateSpec,
    must_survive: Annotated[float | None, flag("N", _GATE)] = None,
    weight: Annotated[str | None, flag("COL", SurveySpec.options()["weight"].help)] = None,
    table: TableSpec,
) -> Reply:
    """Audit a clustering that already exists. Nothing is refitted."""
    from rfc import checks
    from rfc.cli import clustering, display
    from rfc.deploy import describing
    from rfc.deploy.results import ScoreResult
    from rfc.judging.setting import DOMINANT_SHARE
    from rfc.report.render import terminal

    survey = rfc.datasets.load_survey(data, DataSpec(**dict(table), clusters=clusters), SurveySpec(weight=weight))
    dataset, weights = survey.data, survey.weights
    labels, groups = dataset.clusters, checks.groups(dataset.sensitive_features)
    assert labels is not None
    wanted = None if must_survive is None else count_of(checked(Liars, must_survive, "must_survive"), groups.table_rows)
    display.show_notice(dataset)
    counted = describing.headcount(labels, groups, dataset.with_dropped(labels), weights)
    certified = describing.certificate(
        dataset, labels, certificate.count(groups.table_rows), certificate.floor, weights
    )
    passed, gate = None, ""
    if wanted is not None:
        most = certified.everyone.most_liars
        floor = f"a balance of {certificate.floor:g} with {wanted:,} wrong record(s)"
        if most is None or most < wanted:
            passed, gate = False, f"Not passed: these clusters may not keep {floor}."
        elif clustering.largest_share(counted) > DOMINANT_SHARE:
            passed, gate = False, "Not passed: one cluster holds nearly everybody, so the balance says little."
        else:
            passed, gate = True, f"Passed: these clusters keep {floor}."
    found = ScoreResult(
        **dict(counted),
        scores=describing.all_scores(dataset, labels, with_features=dataset.X.size > 0, weights=weights),
        warnings=clustering.cautions(counted, groups),
        certificate=certified,
        passed=passed,
    )
    terminal.show(
        clustering.scores(found, groups),
        *clustering.headcount(found),
        "" if weights is None else _WEIGHTED,
        clustering.certificate(certified, found.no_group),
        gate,
    )
    terminal.warn(found.warnings)
    return Reply(found, Status.NOT_PASSED if passed is False else Status.DONE)
