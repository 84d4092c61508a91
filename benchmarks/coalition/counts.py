"""The aimed count, beside the release's and that of a plain aimed baseline."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.stats import gmean

import rfc
from benchmarks.coalition.baseline import deepest_rows
from benchmarks.coalition.before import found_before
from benchmarks.coalition.cases import Case
from benchmarks.release import COMMIT

_FEWER = 8


def aimed(case: Case, out: Path) -> rfc.Coalition:
    """The scattered attackers get the least effort. With their defaults, the count could only be lower."""
    folder = out / f"aimed-{case.name}-{case.model.name}"
    least = {"seeds": 1, "budget": 1, "replays": 1, "precision": 0.9}
    return rfc.smallest_coalition(**case.arguments, **least, floor=case.floor, workers=0, out=folder)


def compare(cases: Iterable[Case], out: Path) -> bool:
    ratios, behind = [], []
    print(f"| Data | Clusterer | Clean | Floor | {COMMIT} | Now | Fresh seeds broken | Refits | Baseline |")
    print("|---" * 9 + "|")
    for case in cases:
        before, now = found_before(case, out), aimed(case, out)
        plain = deepest_rows(case) if case.model.name == "fair-kmeans" else None
        refits = int((now.run.queries.search == "fewest-liars").sum())
        if before["liars"] and now.liars:
            ratios.append(before["liars"] / now.liars)
        if any(other and (now.liars is None or now.liars > other) for other in (before["liars"], plain)):
            behind.append(f"{case.model.name} on {case.name}")
        print(
            f"| {case.name} | {case.model.name} | {case.clean:.3f} | {case.floor} "
            f"| {before['liars'] or before['status']} | {now.liars or now.status} "
            f"| {now.fresh_breaks} of {now.fresh_seeds} | {refits} | {plain or ''} |",
            flush=True,
        )
    fewer = gmean(ratios) if ratios else np.nan
    print(f"\n{fewer:.1f} times fewer liars over {len(ratios)} cases ({_FEWER}). More in: {behind or 'none'}\n")
    return fewer >= _FEWER and not behind
