"""Measure the built-in methods and the controls for the leaderboard, and write its stored results and its page.

Runs are kept under --out, and resume. Methods that are not named keep their stored rows.
"""

import argparse
import re
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

import rfc
from benchmarks.release import HERE
from rfc.leaderboard import Leaderboard, measure_all
from rfc.leaderboard.controls import CONTROLS
from rfc.leaderboard.definition import STORED, Form
from rfc.report.blocks import Table
from rfc.report.render.formats import files_of, markdown
from rfc.spec import RunSpec
from rfc.spec.names import CLUSTERERS
from rfc.victims.choosing import split_name

_LEFT_OUT = ("cfc", "cfc-published", "blind-kmeans")  # of version 1
METHODS = dict(map(split_name, [*(name for name in CLUSTERERS if name not in _LEFT_OUT), *CONTROLS]))
PAGE = HERE / "benchmarks" / "leaderboard.md"


def measured(out: Path, quick: bool, name: str) -> pd.DataFrame:
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    form = Form.read(quick)
    where = RunSpec(workers=0, out=out / form.name)
    found = pd.concat(measure_all(form, {name: METHODS.get(name, name)}, None, where, None))
    print(f"{name}, {form.name} form", flush=True)
    return found


def with_tables(page: str, board: Leaderboard) -> str:
    """Each table goes between the two comments that name it."""
    tables = {block.name: block for block in board.blocks if isinstance(block, Table)}
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
        lambda found: found[1] + markdown(tables[found[2]]) + found[3],
        page,
        flags=re.DOTALL,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", default=list(METHODS), help="none only writes the page")
    parser.add_argument("--out", type=Path, default=Path("runs/leaderboard"))
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    with ProcessPoolExecutor(args.processes) as pool:
        tables = [
            each for quick in (True, False) for each in pool.map(partial(measured, args.out, quick), args.methods)
        ]
    held = pd.read_csv(str(STORED))
    pd.concat([held[~held.method.isin(args.methods)], *tables]).to_csv(str(STORED), index=False, float_format="%.4g")
    board = rfc.leaderboard.run()
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8"), board), encoding="utf-8")
    chart = next(block for block in board.blocks if block.name == "attacked-against-quality")
    (PAGE.parent / "figures" / "leaderboard.png").write_bytes(dict(files_of([chart], "png"))[f"{chart.name}.png"])


if __name__ == "__main__":
    main()
