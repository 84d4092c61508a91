"""What `smallest_coalition` of the release 6ef5557, taken from git, finds with its defaults."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.coalition.cases import Case
from benchmarks.release import COMMIT, released

_SCRIPT = """
import json, sys, numpy, rfc
name, params, floor, data, out = sys.argv[1:]
data, model = numpy.load(data), rfc.clustering.make(name, **json.loads(params))
rfc.smallest_coalition(model, data["X"], sensitive_features=data["s"], floor=float(floor), workers=0, out=out)
"""


def found_before(case: Case, out: Path) -> dict[str, Any]:
    """Its `status` and `liars`. A run that is already under `out` is not repeated."""
    folder = out.absolute() / f"{COMMIT}-{case.name}-{case.model.name}"
    if not (folder / "trials.parquet").exists():
        with released() as source:
            np.savez(data := source / "data.npz", X=case.data.X, s=case.data.groups)
            params = json.dumps(case.model.recorded_params())
            arguments = [case.model.name, params, str(case.floor), str(data), str(folder)]
            subprocess.run([sys.executable, "-W", "ignore", "-c", _SCRIPT, *arguments], cwd=source, check=True)
    return json.loads((folder / "run.json").read_text())["coalition"]
