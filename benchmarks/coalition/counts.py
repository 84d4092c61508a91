"""The aimed count on public data."""

from pathlib import Path

import rfc
from benchmarks import pages
from benchmarks.coalition.cases import CLUSTERERS, DATA, cases
from rfc.spec import FLOOR

_HEADER = ["Data", "Clusterer", "Clean balance", "Floor", "Liars needed", "Fresh seeds broken, of 20"]


def tabulate(out: Path) -> None:
    rows, counts = [], []
    for case in cases(DATA, CLUSTERERS):
        options = {"scattered": False, "only_objective": True, "seeds": 1, "replays": 1, "workers": 0}
        folder = out / f"aimed-{case.name}-{case.model.name}"
        found = rfc.smallest_coalition(**case.arguments, **options, floor=case.floor, out=folder)
        liars = found.liars or found.status
        rows.append([case.name, case.model.name, f"{case.clean:.3f}", case.floor, liars, found.fresh_breaks])
        if case.model.name == "fair-kmeans" and case.floor == FLOOR:
            counts.append(found.liars)
    pages.put_measured(pages.FINDINGS, "counts", pages.table(_HEADER, rows))
    broken = [each for each in counts if each]
    headline = (
        f"Very few liars are enough. [{min(broken)} to {max(broken)} people]"
        "(benchmarks/findings.md#the-smallest-coalition) among thousands break fair k-means, "
        f"on {len(broken)} of the {len(counts)} public tables and image sets where it is fair."
    )
    pages.put_headline("liars", headline)
