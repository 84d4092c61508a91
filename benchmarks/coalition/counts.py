"""The aimed count on public data."""

from collections.abc import Iterable
from pathlib import Path

import rfc
from benchmarks.coalition.cases import Case


def tabulate(cases: Iterable[Case], out: Path) -> None:
    """The scattered attackers get the least effort. With their defaults, the count could only be lower."""
    print("| Data | Clusterer | Clean balance | Floor | Liars needed | Fresh seeds broken, of 20 |")
    print("|---" * 6 + "|")
    least = {"seeds": 1, "budget": 1, "replays": 1, "precision": 0.9}
    for case in cases:
        folder = out / f"aimed-{case.name}-{case.model.name}"
        found = rfc.smallest_coalition(**case.arguments, **least, floor=case.floor, workers=0, out=folder)
        print(
            f"| {case.name} | {case.model.name} | {case.clean:.3f} | {case.floor} "
            f"| {found.liars or found.status} | {found.fresh_breaks} |",
            flush=True,
        )
    print()
