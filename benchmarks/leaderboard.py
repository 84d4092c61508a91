"""Measure the built-in methods and the controls for the leaderboard, and write its stored results and its page.

The searches are kept under --out, and resume. Data sets that are not named keep their stored rows.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from importlib.resources.abc import Traversable
from pathlib import Path

import pandas as pd

import rfc
from benchmarks import pages
from benchmarks.controls import CONTROLS
from rfc.leaderboard import Leaderboard, built_in
from rfc.leaderboard.definition import LISTS, STORED, Form
from rfc.leaderboard.entries import Method
from rfc.leaderboard.ground import Ground
from rfc.leaderboard.measuring import Contest
from rfc.report.blocks import Chart, Facts, Table
from rfc.report.render.formats import files_of, markdown
from rfc.spec import RunSpec


def methods(form: Form) -> list[Method]:
    return [*built_in(form), *(Method(name, control, [{}], {}) for name, control in CONTROLS.items())]


def measured(out: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The results on one data set, and the lists of liars that they rest on."""
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    form, where = Form.read(quick=False), RunSpec(workers=0, out=out / name)
    data, k = form.load(name), form.clusters[name]
    entries = [entry for method in methods(form) for entry in method.entries(data, k)]
    results, pool = Contest(Ground.of(form, name, data, k, where), where, _announce).measure(entries, [])
    lists = pd.DataFrame([[" ".join(map(str, part)) for part in each] for each in pool], columns=["places", "claims"])
    return results, lists.assign(form=form.name, dataset=name)


def _announce(stage: str, done: int, total: int) -> None:
    if done == total:
        print(stage, flush=True)


def _store(file: Traversable, name: str, rows: pd.DataFrame) -> None:
    held, order = pd.read_csv(str(file)), list(Form.read(quick=False).clusters)
    table = pd.concat([held[held.dataset != name], rows] if len(held) else [rows])
    table = table.sort_values("dataset", key=lambda names: names.map(order.index), kind="stable")
    table.to_csv(str(file), index=False, float_format="%.6g")


def written(page: str, board: Leaderboard) -> str:
    """With the conclusion, the keys and the ranking of the page that `rfc leaderboard` writes."""
    return pages.replaced(page, "ranking", "\n\n".join(map(_markdown, board.telling.opening())))


def _markdown(block: object) -> str:
    if isinstance(block, Facts):
        return f"**{block.title}**\n\n" + "\n".join(f"- **{term}**: {text}" for term, text in block.items.items())
    return markdown(block).strip() if isinstance(block, Table) else str(block)


def main() -> None:
    names = list(Form.read(quick=False).clusters)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", choices=names, default=names[::-1], help="none only writes the page")
    parser.add_argument("--out", type=Path, default=Path("runs/leaderboard"))
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    with ProcessPoolExecutor(args.processes) as pool:
        started = {pool.submit(measured, args.out, name): name for name in args.data}
        for ended in as_completed(started):
            for file, rows in zip((STORED, LISTS), ended.result(), strict=True):
                _store(file, started[ended], rows)
    board = rfc.leaderboard.run()
    pages.LEADERBOARD.write_text(written(pages.LEADERBOARD.read_text(encoding="utf-8"), board), encoding="utf-8")
    chart = next(block for block in board.blocks if isinstance(block, Chart))
    ((_, image),) = files_of([chart], "png")
    (pages.FOLDER / "figures" / "leaderboard.png").write_bytes(image)


if __name__ == "__main__":
    main()
