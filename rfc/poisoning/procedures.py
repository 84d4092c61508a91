"""Which procedure a trial follows."""

from functools import partial
from typing import Any

from rfc.poisoning.fewest import seek_fewest
from rfc.poisoning.loop import Procedure, search_and_replay
from rfc.poisoning.trial import FEWEST, AttackTrial
from rfc.search.own import Strategy
from rfc.threats import Threat
from rfc.threats.selection import stated


def procedure_of(trial: AttackTrial, threat: Threat, strategy: Strategy | None, shared: dict[str, Any]) -> Procedure:
    if trial.search == FEWEST:
        return partial(seek_fewest, threat, stated(trial.selection)["floor"], shared)
    return partial(search_and_replay, threat, strategy, shared)
