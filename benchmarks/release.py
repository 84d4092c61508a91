"""The commit that benchmarks are measured beside, taken from git."""

import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

COMMIT = "2b70a65"  # the release 0.1.0
HERE = Path(__file__).parent.parent


@contextmanager
def released(commit: str = COMMIT) -> Iterator[Path]:
    """A folder with its `rfc` and `benchmarks` packages, which Python imports when it is started there.

    Packages that only that commit needs are installed into the folder. All others are the ones in use here.
    """
    with tempfile.TemporaryDirectory() as folder:
        command = ["git", "archive", commit, "rfc", "benchmarks", "pyproject.toml"]
        archive = subprocess.run(command, cwd=HERE, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        project = tomllib.loads(Path(folder, "pyproject.toml").read_text(encoding="utf-8"))["project"]
        _add_missing(project["dependencies"], folder)
        yield Path(folder)


def _add_missing(requirements: Iterable[str], folder: str) -> None:
    missing = []
    for each in map(Requirement, requirements):
        applies = each.marker is None or each.marker.evaluate({"extra": ""})
        if applies and not list(distributions(name=each.name, path=[folder, *sys.path])):
            missing.append(str(each))
    if missing:
        install = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--no-deps", "--target", folder]
        subprocess.run([sys.executable, "-m", *install, *missing], check=True)
        _add_missing([each for added in distributions(path=[folder]) for each in added.requires or []], folder)
