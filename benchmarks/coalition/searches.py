"""Every search at equal queries, with so few liars that the scores have room to differ."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.stats import gmean

import rfc
from benchmarks.coalition.cases import Case

DATA = ["digits", "mnist-usps", "office31", "adult", "bank", "acs-income"]
_RIVALS, _OURS = ["racos", "ngopt", "random"], ["regions", "aimed"]
_OPTIONS = {"fraction": [0.005, 0.01, 0.02], "budget": 20, "seeds": 3, "replays": 2, "choose_attackers": True}
_LEAD = 3


def compare(cases: Iterable[Case], out: Path) -> bool:
    """Cells are the drop in balance on fresh victim seeds. Only our two searches can choose who lies."""
    names, ratios = [*_RIVALS, *_OURS], []
    print(f"| Data | Clusterer | Liars | {' | '.join(names)} | aimed over the best rival |", "|---" * 9 + "|", sep="\n")
    for case in cases:
        folder = out / f"searches-{case.name}-{case.model.name}"
        run = rfc.attack(**case.arguments, **_OPTIONS, search=names, workers=0, out=folder)
        for share, drops in (-run.summary.pivot(index="fraction", columns="search", values="change")).iterrows():
            best = drops[_RIVALS].max()
            ratios.append(drops.aimed / best if best > 0 else np.inf if drops.aimed > 0 else np.nan)
            cells = " | ".join(f"{drops[name]:.3f}" for name in names)
            print(f"| {case.name} | {case.model.name} | {share:.1%} | {cells} | {ratios[-1]:.1f} |", flush=True)
    mean, ahead = gmean([each for each in ratios if 0 < each < np.inf]), sum(each >= _LEAD for each in ratios)
    print(f"\nGeometric mean of the finite ratios: {mean:.1f} ({_LEAD}). {ahead} of {len(ratios)} reach {_LEAD}.\n")
    return mean >= _LEAD
