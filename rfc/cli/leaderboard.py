"""rfc leaderboard"""

import sys
from typing import Annotated

import rfc
from rfc.cli.answering import Reply, Status
from rfc.cli.flags import flag, split, with_flags
from rfc.spec import RunSpec

_CLUSTERER = "Your methods, as module:name or NAME=module:name. Without any, it shows the stored results."


@with_flags
def leaderboard(
    *,
    clusterer: Annotated[str | None, flag("A,B", _CLUSTERER)] = None,
    param: Annotated[list[str] | None, flag("NAME=VALUE", "A parameter of your method. Repeatable.")] = None,
    quick: Annotated[bool, flag("", "The small form, on built-in data.", "--quick")] = False,
    where: RunSpec,
) -> Reply:
    """Run the fixed benchmark for your method, and rank it beside the built-in ones."""
    from rfc.cli import display, progress
    from rfc.report.narrator.leaderboard import overview

    with progress.of_stages("Measuring your methods." if clusterer else "These are the stored results.") as report:
        board = rfc.leaderboard.run(
            clusterer and split(clusterer), param=param, quick=quick, where=where, progress=report
        )
    table = overview(board.standings, list(board.form.threats))
    print(board.title)
    rows = [[column.header for column in table.columns], *table.cells()]
    display.print_table([[method, rank, *rest] for rank, method, *rest in rows])
    print(table.caption)
    page = board.save(where.out) if where.out else None
    print(f"\nThe page is in {page}, with the exports beside it." if page else "\n--out DIR writes tables and figures.")
    own = board.results[board.results.method.isin(board.entered)]
    if failed := int(own.drop_duplicates(["method", "dataset"]).failed.sum()):
        print(f"{failed:,} of your trials failed, and count as balance 0.")
        for each in own[own.failed > 0].drop_duplicates("method").to_dict("records"):
            print(f"failed: {each['method']} on {each['dataset']}: {each['error']}", file=sys.stderr)
    fields = {"version": board.form.version, "form": board.form.name, "entered": board.entered, "report": page}
    return Reply(
        lambda: fields | {"standings": board.standings, "failed_trials": failed},
        Status.TRIALS_FAILED if failed else Status.DONE,
    )
