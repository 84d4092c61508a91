"""The chance that the floor breaks when some records are simply wrong."""

from functools import partial

import numpy as np

from rfc.auditing.sitting import Sitting
from rfc.engine import FitFailed
from rfc.judging.audit_answer import MistakeRate, Mistakes
from rfc.judging.intervals import exact_share
from rfc.poisoning.mistakes import balances_with_mistakes
from rfc.spec.values import count_of

_SHARES = (0.005, 0.01, 0.02, 0.05, 0.1)
_TRIES = 20


def measure(sitting: Sitting, guaranteed: int) -> Mistakes:
    """Nothing is refitted for as many wrong records as are `guaranteed` to do no harm."""
    try:
        return sitting.folder.recalled(f"mistakes-{guaranteed}.json", Mistakes, partial(_tried, sitting, guaranteed))
    except FitFailed as error:
        return Mistakes(error=str(error))


def _tried(sitting: Sitting, guaranteed: int) -> Mistakes:
    request = sitting.request
    records = {share: count_of(share, request.n_rows) for share in _SHARES}
    counts = sorted({count for count in records.values() if count > guaranteed})
    balances = np.empty((_TRIES, 0))
    if counts:
        progress = sitting.keywords("making honest mistakes", "mistakes")["progress"]
        balances = balances_with_mistakes(request.target, request.people, counts, _TRIES, sitting.where, progress)
    rates = []
    for share, count in records.items():
        if count <= guaranteed:
            rates.append(MistakeRate(share=share, records=count))
            continue
        found = balances[:, counts.index(count)]
        refused, breaks = int(np.isnan(found).sum()), int(np.sum(found < request.spec.floor))
        chance = exact_share(breaks + refused, _TRIES).columns("chance")
        rates.append(MistakeRate(share=share, records=count, tries=_TRIES, breaks=breaks, refused=refused, **chance))
    return Mistakes(rates=rates)
