"""rfc attack and rfc coalition"""

import rfc
from rfc.cli import options
from rfc.cli.answering import Reply
from rfc.cli.flags import with_flags
from rfc.cli.report import ShowPeople
from rfc.spec import AttackSpec, CoalitionSpec, RunSpec, TableSpec


@with_flags
def attack(
    data: options.Data, *, chosen: options.ClustererSpec, spec: AttackSpec, where: RunSpec, table: TableSpec
) -> Reply:
    """Search for the lies that make a clustering least fair for everyone else."""
    from rfc.cli import display, progress

    dataset = rfc.datasets.load(data, **dict(table))
    with progress.of_run(dataset) as report:
        run = rfc.attack(chosen.named(dataset), **options.inputs(dataset), spec=spec, where=where, progress=report)
    return display.finish(run, where.out)


@with_flags
def coalition(
    data: options.Data,
    *,
    chosen: options.ClustererSpec,
    spec: CoalitionSpec,
    show_people: ShowPeople = False,
    where: RunSpec,
    table: TableSpec,
) -> Reply:
    """Search for the fewest liars that push fairness below a floor."""
    from rfc.cli import display, progress

    dataset = rfc.datasets.load(data, **dict(table))
    with progress.of_run(dataset) as report:
        models = chosen.named(dataset)
        found = rfc.smallest_coalition(models, **options.inputs(dataset), spec=spec, where=where, progress=report)
    return display.finish(found, where.out, show_people)
