"""Checks on the data that users pass in. Each returns the value in the form that the rest of rfc works on."""

from rfc.checks.alignment import aligned, in_order
from rfc.checks.columns import Attribute, Categories, binary, categories, column, gaps, weights
from rfc.checks.intersections import MAX_GROUPS, combined, intersect
from rfc.checks.matrices import LARGEST_FEATURE, Matrix, MatrixLike, features
from rfc.checks.protected import Groups, columns_of, group_sizes, groups, sensitive, several_groups

__all__ = [
    "LARGEST_FEATURE",
    "MAX_GROUPS",
    "Attribute",
    "Categories",
    "Groups",
    "Matrix",
    "MatrixLike",
    "aligned",
    "binary",
    "categories",
    "column",
    "columns_of",
    "combined",
    "features",
    "gaps",
    "group_sizes",
    "groups",
    "in_order",
    "intersect",
    "sensitive",
    "several_groups",
    "weights",
]
