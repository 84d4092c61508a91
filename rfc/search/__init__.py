"""Strategies for choosing what the attackers report. They know nothing of Ray or of files."""

from rfc.search.aimed import Aimed
from rfc.search.base import Feedback, Problem, Search
from rfc.search.crowding import Crowding
from rfc.search.ngopt import NGOpt
from rfc.search.racos import Racos
from rfc.search.regions import Regions
from rfc.search.uniform import RandomSearch
from rfc.spec.names import SEARCHES

__all__ = [
    "SEARCHES",
    "Aimed",
    "Crowding",
    "Feedback",
    "NGOpt",
    "Problem",
    "Racos",
    "RandomSearch",
    "Regions",
    "Search",
]
