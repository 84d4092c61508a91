"""The Parquet tables of a run, and the folder that keeps them. docs/results.md describes the format."""

from rfc.results.folder import RunWriter, load_run
from rfc.results.leakage import LeakageRun
from rfc.results.run import Run
from rfc.results.schemas import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "LeakageRun", "Run", "RunWriter", "load_run"]
