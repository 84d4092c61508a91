"""rfc leaderboard"""

from typing import Annotated

import rfc
from rfc.cli.answering import Reply, Status
from rfc.cli.flags import flag, split, with_flags
from rfc.spec import RunSpec, TableSpec

_CLUSTERER = "Your methods, as module:name or NAME=module:name. Without any, it shows the stored results."
_SETTING = "Parameters that give one point of your method's curve, with spaces between them. Up to three times."
_DATA = "A table of your own, on which the built-in methods are measured too. It takes no part in the ranks."


@with_flags
def leaderboard(
    *,
    clusterer: Annotated[str | None, flag("A,B", _CLUSTERER)] = None,
    param: Annotated[list[str] | None, flag("NAME=VALUE", "A parameter of your method. Repeatable.")] = None,
    setting: Annotated[list[str] | None, flag("NAME=VALUE", _SETTING)] = None,
    quick: Annotated[bool, flag("", "Only check that your methods run, on small built-in data.", "--quick")] = False,
    data: Annotated[str | None, flag("FILE", _DATA)] = None,
    k: Annotated[int | None, flag("K", "The number of clusters in that table.", "-k")] = None,
    where: RunSpec,
    table: TableSpec,
) -> Reply:
    """Run the fixed benchmark for your method, and rank it beside the built-in ones."""
    from rfc.cli import progress
    from rfc.report.render import terminal
    from rfc.report.results import Standings

    with progress.of_stages("Measuring." if clusterer or data or quick else "These are the stored results.") as report:
        board = rfc.leaderboard.run(
            split(clusterer) if clusterer else None,
            param=param,
            settings=setting,
            quick=quick,
            data=data,
            k=k,
            table=table,
            where=where,
            progress=report,
        )
    terminal.show(board.telling.title, *board.telling.opening())
    page = board.save(where.out) if where.out else None
    print(f"\nThe page is in {page}, with the exports beside it." if page else "\n--out DIR writes tables and figures.")
    failures = board.results[board.results.failed > 0].drop_duplicates(["method", "setting", "dataset"])
    firsts = failures.drop_duplicates("method").itertuples()
    terminal.warn((f"{each.method} on {each.dataset}: {each.error}" for each in firsts), "failed")
    result = Standings(
        version=board.form.version,
        form=board.form.name,
        job=board.form.job,
        entered=list(board.entered),
        standings=board.standings,
        curves=board.curves,
        failed_trials=len(failures),
        report=page,
    )
    return Reply(result, Status.TRIALS_FAILED if len(failures) else Status.DONE)
