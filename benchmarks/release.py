"""The release that benchmarks are measured beside, taken from git."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMMIT = "6ef5557"
HERE = Path(__file__).parent.parent


@contextmanager
def released(commit: str = COMMIT) -> Iterator[Path]:
    """A folder with its `rfc` and `benchmarks` packages, which Python imports when it is started there."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", commit, "rfc", "benchmarks"], cwd=HERE, check=True, capture_output=True
        ).stdout
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        yield Path(folder)
