"""Strategies for choosing what the attackers report. They know nothing of Ray or of files."""

from rfc.search.base import Feedback, Problem, Search
from rfc.search.ngopt import NGOpt
from rfc.search.racos import Racos
from rfc.search.regions import Regions
from rfc.search.uniform import RandomSearch

__all__ = ["SEARCHES", "Feedback", "NGOpt", "Problem", "Racos", "RandomSearch", "Regions", "Search"]

SEARCHES: dict[str, type[Search]] = {"racos": Racos, "ngopt": NGOpt, "random": RandomSearch, "regions": Regions}
