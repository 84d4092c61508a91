"""An audit without anything that could point at a person."""

import shlex
from copy import deepcopy
from itertools import pairwise
from typing import Any

from rfc.report import privacy


def without_individuals(whole: dict[str, Any]) -> dict[str, Any]:
    """Free text goes too, because notices, errors and the names of one-hot features may quote a cell."""
    found: dict[str, Any] = deepcopy(whole) | {"aggregate_only": True}
    fairness, liars, deploy = found["fairness"], found["liars"], found["deploy"]

    def shown(cell: dict[str, Any] | None) -> dict[str, Any] | None:
        return cell if cell and cell["cluster_size"] >= privacy.LEAST_CELL else None

    fairness |= {"cells": [cell for cell in fairness["cells"] if shown(cell)], "worst": shown(fairness["worst"])}
    liars |= {"members": [], "traits": [], "errors": [], "harm": shown(liars["harm"])}
    found["data"]["notice"] = []
    found["leakage"]["warnings"] = list(map(privacy.warning, found["leakage"]["warnings"]))
    found["parameters"] = {name: value for name, value in found["parameters"].items() if privacy.is_setting(value)}
    found["repeat"], deploy["command"] = _command(found["repeat"]), deploy["command"] and _command(deploy["command"])
    return found


def _command(text: str) -> str:
    return shlex.join(privacy.argument(*pair) for pair in pairwise(["", *shlex.split(text)]))
