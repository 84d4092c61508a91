"""Storing and loading the Parquet tables of a run, with no judgement. docs/results.md describes the format."""

from rfc.results.schemas import FORMAT_VERSION

__all__ = ["FORMAT_VERSION"]
