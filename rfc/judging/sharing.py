"""The marks by which each field of an audit's answer says what a shared, aggregate-only answer does with it."""

from enum import Enum, auto
from typing import Annotated, TypeVar

from rfc._util.result import Result


class Sharing(Enum):
    PUBLIC = auto()  # it is kept
    PERSONAL = auto()  # it is about individuals, or may quote a cell, so it is left out
    COUNTED = auto()  # it is worked out from the cells, so it is left out when some of those are
    ROUGH = auto()  # the balance of other clusters, whose cells may be small, so it is cut to a step
    EDITED = auto()  # rfc.report.privacy.answers has a rule for it


T = TypeVar("T")
Public = Annotated[T, Sharing.PUBLIC]
Personal = Annotated[T, Sharing.PERSONAL]
Counted = Annotated[T, Sharing.COUNTED]
Rough = Annotated[T, Sharing.ROUGH]
Edited = Annotated[T, Sharing.EDITED]


class Finding(Result):
    """A part of the answer whose fields each say how they are shared."""
