"""Every search at equal queries, with so few liars that the scores have room to differ."""

from pathlib import Path

from scipy.stats import gmean

import rfc
from benchmarks import pages
from benchmarks.coalition.cases import cases

DATA = ["digits", "mnist-usps", "office31", "adult", "bank", "acs-income"]
_RIVALS, _OURS = ["racos", "ngopt", "random"], ["regions", "aimed"]
_OPTIONS = {"fraction": 0.01, "budget": 20, "seeds": 3, "replays": 2, "choose_attackers": True, "only_objective": True}
_LEAD = 3


def compare(out: Path) -> bool:
    """Cells are the drop in balance on fresh victim seeds. Only our two searches can choose who lies."""
    names, rows, ratios = [*_RIVALS, *_OURS], [], []
    for case in cases(DATA, ["fair-kmeans"]):
        run = rfc.attack(**case.arguments, **_OPTIONS, search=names, workers=0, out=out / f"searches-{case.name}")
        drops = -run.summary.set_index("search").change
        rows.append([case.name, *(f"{drops[name]:z.3f}" for name in names)])
        if drops[_RIVALS].max() > 0:
            ratios.append(drops.aimed / drops[_RIVALS].max())
    lead = (
        f"`aimed` does {gmean(ratios):.0f} times the harm of the best search that cannot choose, as a geometric mean."
    )
    table = pages.table(["Data", *(f"`{name}`" for name in names)], rows)
    pages.put_measured(pages.FINDINGS, "searches", table, lead)
    return bool(gmean(ratios) >= _LEAD)
