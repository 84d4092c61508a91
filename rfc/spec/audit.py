"""The options of an audit, and those that choose a clusterer by name."""

from functools import partial
from typing import Any

from rfc._util.errors import InputError
from rfc._util.limits import LimitError, load_json
from rfc.spec.attack import FLOOR
from rfc.spec.base import Spec, option
from rfc.spec.run import TIME_LIMIT
from rfc.spec.values import BalanceFloor, Flag, Liars, Positive

DEFAULT_CLUSTERER = "fair-kmeans"


class AuditSpec(Spec):
    floor: BalanceFloor = option(FLOOR, "F", float, "The least balance that counts as fair.")
    must_survive: Liars | None = option(
        None, "N", float, "The liars that it must survive: a count, or below 1 a share of the rows."
    )
    group_blind: Flag = option(False, "", bool, "With --clusters: you declare that they were made without the groups.")
    time_limit: Positive | None = option(*TIME_LIMIT)


def parse_param(text: str) -> tuple[str, str, Any]:
    """From [CLUSTERER.]NAME=VALUE to its three parts."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--param takes [CLUSTERER.]NAME=VALUE, not {text!r}")
    owner, _, name = key.strip().rpartition(".")
    for read in (int, float, partial(load_json, name=f"--param {key}")):
        try:
            return owner, name, read(value.lower())
        except LimitError:
            raise
        except ValueError:
            continue
    return owner, name, value.strip()
