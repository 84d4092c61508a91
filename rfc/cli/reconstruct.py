"""rfc reconstruct"""

import rfc
from rfc.cli import options
from rfc.cli.flags import with_flags
from rfc.spec import DataSpec, LeakageSpec, RunSpec
from rfc.spec.base import Many, option
from rfc.spec.names import TARGETS
from rfc.spec.values import Several


class ModelSpec(options.ClustererSpec):
    clusterer: Several[str] | None = option(None, "A,B", str, options.ANY_CLUSTERER, Many.COMMAS)
    target: Several[str] | None = option(
        None, "A,B", str, f"Fair classifiers to train: {', '.join(TARGETS)}. The first is the default.", Many.COMMAS
    )


@with_flags
def reconstruct(data: options.Data, *, chosen: ModelSpec, spec: LeakageSpec, where: RunSpec, table: DataSpec) -> None:
    """Audit how much your fair model or clustering reveals about who is in which group."""
    from rfc.cli import display, leakage, progress

    dataset = rfc.datasets.load(data, spec=table)
    stated = any(each is not None for each in (chosen.target, chosen.clusterer, table.predictions, table.clusters))
    with progress.of_run(dataset, "trials") as report:
        run = rfc.reconstruct(
            chosen.target if stated else next(iter(TARGETS)), **options.inputs(dataset), train=dataset.train,
            predictions=dataset.predictions, clusterer=chosen.clusterer and chosen.models(dataset),
            clusters=dataset.clusters, spec=spec, where=where, progress=report,
        )  # fmt: skip
    leakage.show_audits(run)
    display.finish(run, where.out)
