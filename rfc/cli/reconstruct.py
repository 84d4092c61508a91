"""rfc reconstruct"""

from typing import Annotated

import rfc
from rfc._util.errors import InputError
from rfc.cli import options
from rfc.cli.answering import Reply, Status
from rfc.cli.flags import flag, with_flags
from rfc.spec import DataSpec, LeakageSpec, RunSpec
from rfc.spec.base import Many, option
from rfc.spec.names import TARGETS
from rfc.spec.values import Several

_GATE = "Exit with 3 unless no leakage is found. An inconclusive audit does not pass."


class ModelSpec(options.ClustererSpec):
    clusterer: Several[str] | None = option(None, "A,B", str, options.ANY_CLUSTERER, Many.COMMAS)
    target: Several[str] | None = option(
        None, "A,B", str, f"Fair classifiers to train: {', '.join(TARGETS)}. The first is the default.", Many.COMMAS
    )


@with_flags
def reconstruct(
    data: options.Data,
    *,
    chosen: ModelSpec,
    spec: LeakageSpec,
    must_not_leak: Annotated[bool, flag("", _GATE, "--must-not-leak")] = False,
    where: RunSpec,
    table: DataSpec,
) -> Reply:
    """Audit how much your fair model or clustering reveals about who is in which group."""
    from rfc.cli import display, progress
    from rfc.judging.verdicts import Verdict

    if not chosen.clusterer and (chosen.k is not None or chosen.param):
        raise InputError("-k and --param describe a clusterer, so name one with --clusterer")
    dataset = rfc.datasets.load(data, spec=table)
    stated = any(each is not None for each in (chosen.target, chosen.clusterer, table.predictions, table.clusters))
    with progress.of_run(dataset, "trials") as report:
        run = rfc.reconstruct(
            chosen.target if stated else next(iter(TARGETS)),
            **options.inputs(dataset),
            train=dataset.train,
            predictions=dataset.predictions,
            clusterer=chosen.named(dataset) if chosen.clusterer else None,
            clusters=dataset.clusters,
            spec=spec,
            where=where,
            progress=report,
        )
    answer = display.finish(run, where.out)
    if must_not_leak and set(run.summary.verdict) != {Verdict.NO_LEAKAGE}:
        print("Not passed: --must-not-leak needs every verdict to be that no leakage was found.")
        return answer._replace(status=Status.NOT_PASSED)
    return answer
