"""What was run, and the commands that run it again and share it."""

from collections.abc import Iterator, Mapping, Sequence

from rfc._util.files import without_secrets
from rfc.datasets.table import listing
from rfc.judging.runs import JudgedRun
from rfc.report import wording
from rfc.report.blocks import Block, Code, Facts, Table
from rfc.report.evidence.trials import Evidence, key_column
from rfc.report.narrator.commands import typed
from rfc.report.privacy import redaction

_LONGEST_JOB = 20_000


def about(name: str, run: JudgedRun, aggregate_only: bool) -> Facts:
    """Notices and a job's description are free text, which an aggregate-only report cannot vouch for."""
    job, usage, facts = run.about.job, run.about.usage, {}
    if job and job.description and not aggregate_only:
        facts["Job"] = job.description
    for data in run.about.datasets:
        groups = [f"{group} ({size:,})" for group, size in zip(data.groups, data.group_sizes, strict=True)]
        lines = ["{:,} rows, {:,} features".format(*data.shape)]
        if aggregate_only:  # the groups' sizes would help to work out hidden counts
            lines.append(f"groups: {listing(data.groups)}")
        else:
            lines += data.notice[1:] or [f"groups: {listing(groups)}"]
        facts[f"Data: {data.name}"] = "; ".join([*lines, f"hash {data.hash[:12]}"])
    if usage:
        facts["Time"] = f"{sum(sitting.seconds for sitting in usage):,.0f} s in {wording.count(len(usage), 'sitting')}"
    facts["Versions"] = ", ".join(f"{package} {version}" for package, version in run.about.versions.items())
    return Facts(facts, name)


def parameters(evidence: Evidence, model: str) -> Table:
    """`model` is the column that names what the parameters belong to."""
    keys = ["run", "dataset", model]
    distinct = evidence.planned.drop_duplicates(keys)
    texts = [
        ", ".join(f"{name}={redaction.parameter(value, evidence.aggregate_only)}" for name, value in params.items())
        for params in distinct.params
    ]
    data = distinct[keys].assign(parameters=texts)
    columns = [*evidence.key_columns(keys, [model]), key_column("parameters")]
    title, caption = f"The parameters of each {model}", "The run's table of trials has them in full."
    return Table(f"{model}-parameters", title, caption, data[data.parameters != ""], columns, folded=True)


def repeat(name: str, run: JudgedRun, aggregate_only: bool) -> Iterator[Block]:
    job, arguments = run.about.job, run.about.command
    if job and aggregate_only:
        yield "The job file is left out here; run.json keeps it."
    elif job:
        cut = "\n# run.json has the rest" if len(job.text) > _LONGEST_JOB else ""
        yield Code(f"The job file of {name}", job.text[:_LONGEST_JOB] + cut, folded=True)
    command = typed(arguments, aggregate_only)
    if command:
        caption = f"This command repeats {name}, from the folder where it was first typed."
        yield Code(f"{caption} Give --out a new folder to start afresh.", command)
    elif arguments:
        yield f"The command of {name} is left out, as one of its values could describe individuals."
    else:
        yield f"No command was recorded for {name}, as none is for a run from Python. Its run.json has every setting."


def share(runs: Sequence[JudgedRun], only: Mapping[str, Sequence[object]]) -> Block:
    """How to make the same page without anything about individuals."""
    if not all(run.path for run in runs):
        return "For a page to share, pass aggregate_only=True to rfc.report.build."
    folders = [without_secrets(str(run.path)) for run in runs]
    filters = [word for key, values in only.items() for value in values for word in ("--only", f"{key}={value}")]
    arguments = ["report", *folders, *filters, "--aggregate-only", "--out", "shared.html"]
    return Code("This one writes a page to share, with nothing about individuals.", typed(arguments, False))
