"""What was run, and the command that runs it again."""

from collections.abc import Iterator

from rfc.datasets.table import listing
from rfc.judging.runs import JudgedRun
from rfc.report import wording
from rfc.report.blocks import Code, Facts, Table
from rfc.report.evidence.trials import Evidence, key_column
from rfc.report.narrator.commands import hidden, how_to_complete, rebuilt, typed
from rfc.report.privacy import redaction

_LONGEST_JOB = 20_000


def about(name: str, run: JudgedRun, aggregate_only: bool) -> Facts:
    """Notices and a job's description are free text, which an aggregate-only report cannot vouch for."""
    metadata = run.metadata
    facts = {}
    if (job := metadata.get("job")) and job["description"] and not aggregate_only:
        facts["Job"] = job["description"]
    for data in run.metadata["datasets"]:
        groups = [f"{group} ({size:,})" for group, size in zip(data["groups"], data["group_sizes"], strict=True)]
        if aggregate_only:  # their sizes would help to work out hidden counts
            groups = data["groups"]
        notice = [] if aggregate_only else [line for line in data.get("notice", [])[1:] if "groups from" not in line]
        origin = next((line.partition(":")[0] for line in data.get("notice", []) if "groups from" in line), "groups")
        facts[f"Data: {data['name']}"] = "; ".join(
            [
                "{:,} rows, {:,} features".format(*data["shape"]),
                f"{'groups' if aggregate_only else origin}: {listing(groups)}",
                *notice,
                f"hash {data['hash'][:12]}",
            ]
        )
    if usage := metadata.get("usage"):
        facts["Time"] = (
            f"{sum(sitting['seconds'] for sitting in usage):,.0f} s in {wording.count(len(usage), 'sitting')}"
        )
    facts["Versions"] = ", ".join(f"{package} {version}" for package, version in metadata["versions"].items())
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


def commands(name: str, run: JudgedRun, aggregate_only: bool) -> Iterator[Code]:
    metadata, job = run.metadata, run.metadata.get("job")
    remarks = []
    if job and aggregate_only:
        remarks.append("The job file is left out here; run.json keeps it.")
    elif job:
        text = (
            job["text"]
            if len(job["text"]) <= _LONGEST_JOB
            else job["text"][:_LONGEST_JOB] + "\n# run.json has the rest"
        )
        yield Code(f"The job file of {name}", text, folded=True)
    if arguments := metadata.get("command"):
        if any(argument.partition("=")[0] == "--out" for argument in arguments):
            remarks.append("Give --out a new folder to start afresh.")
    elif job:
        arguments = ["run", job["name"].removesuffix(".toml") + ".toml", *["--quick"] * bool(job["quick"])]
    else:
        arguments = rebuilt(run)
        remarks.append("The run recorded no command, so this one is rebuilt from its trials.")
        remarks.append("Any code of your own needs its module:name.")
        remarks.append(how_to_complete(arguments))
    shown = hidden(arguments) if aggregate_only else arguments
    remarks += ["LEFT_OUT stands for a value that could describe individuals."] * (shown != arguments)
    yield Code(" ".join([f"This command reproduces {name}.", *remarks]), typed(shown))
