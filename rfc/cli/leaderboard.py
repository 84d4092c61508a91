"""rfc leaderboard"""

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
    from rfc.cli import progress
    from rfc.report.narrator.leaderboard import overview
    from rfc.report.render import terminal
    from rfc.report.results import Standings

    with progress.of_stages("Measuring your methods." if clusterer else "These are the stored results.") as report:
        board = rfc.leaderboard.run(
            split(clusterer) if clusterer else None, param=param, quick=quick, where=where, progress=report
        )
    terminal.show(board.title, overview(board.standings, list(board.form.threats)))
    page = board.save(where.out) if where.out else None
    print(f"\nThe page is in {page}, with the exports beside it." if page else "\n--out DIR writes tables and figures.")
    own = board.results[board.results.method.isin(board.entered)]
    failed = int(own.drop_duplicates(["method", "dataset"]).failed.sum())
    if failed:
        print(f"{failed:,} of your trials failed, and count as balance 0.")
        firsts = own[own.failed > 0].drop_duplicates("method").itertuples()
        terminal.warn((f"{each.method} on {each.dataset}: {each.error}" for each in firsts), "failed")
    result = Standings(
        version=board.form.version,
        form=board.form.name,
        entered=list(board.entered),
        standings=board.standings,
        failed_trials=failed,
        report=page,
    )
    return Reply(result, Status.TRIALS_FAILED if failed else Status.DONE)
