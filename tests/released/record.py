"""Record a release for tests/test_released.py. From a folder that holds that release's rfc/ and these tests:

python -m tests.released.record tests/released/COMMIT
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from tests.released import interface, runs


def _stopping(step):
    def report(done, total):
        if done >= step:
            raise KeyboardInterrupt

    return contextmanager(lambda *_: (yield report))


def _write(path, entries):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(entries.items()))
    path.write_text(f"{{\n{lines}\n}}\n")


def record(folder):
    folder.mkdir()
    _write(folder / "names.json", interface.names())
    _write(folder / "flags.json", interface.flags())
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), mock.patch("rfc.report.Report.save"):
        runs.write_inputs()
        for name in runs.COMMANDS:
            run = runs.carry_out(name, name)
            for kind, part in {"attacks": run.attacks, "leakage": run.leakage}.items():
                if part:
                    part.summary.to_csv(f"{name}/summary-of-{kind}.csv", index=False, float_format="%.9g")
            shutil.move(name, folder)
        for name, step in runs.UNFINISHED.items():
            with mock.patch("rfc.cli.display.progress", _stopping(step)):
                runs.carry_out(name, f"{name}-unfinished")
            shutil.move(f"{name}-unfinished", folder)


if __name__ == "__main__":
    record(Path(sys.argv[1]).absolute())
