"""What an experiment is. Flags, job files and Python keywords all make these objects, which load no heavy library."""

from rfc.spec.attack import FLOOR, MARGIN, AttackSpec, CoalitionSpec
from rfc.spec.base import with_keywords
from rfc.spec.data import DataSpec, TableSpec
from rfc.spec.leakage import LeakageSpec
from rfc.spec.run import RunSpec

__all__ = [
    "FLOOR",
    "MARGIN",
    "AttackSpec",
    "CoalitionSpec",
    "DataSpec",
    "LeakageSpec",
    "RunSpec",
    "TableSpec",
    "with_keywords",
]
