"""What was run, and the command that runs it again."""

import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pandas as pd

from rfc.datasets import NAMED
from rfc.datasets.table import listing
from rfc.judging.coalition import checks_a_list
from rfc.judging.runs import JudgedRun
from rfc.report import privacy, wording
from rfc.report.blocks import Code, Facts, Table
from rfc.report.evidence import Evidence, key_column
from rfc.spec.names import TARGETS
from rfc.threats.selection import selections, stated

_LONGEST_JOB = 20_000


def about(name: str, run: JudgedRun, aggregate_only: bool) -> Facts:
    """Notices and a job's description are free text, which an aggregate-only report cannot vouch for."""
    metadata = run.metadata
    facts = {}
    if (job := metadata.get("job")) and job["description"] and not aggregate_only:
        facts["Job"] = job["description"]
    for data in run.metadata["datasets"]:
        groups = [f"{group} ({size:,})" for group, size in zip(data["groups"], data["group_sizes"], strict=True)]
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
        ", ".join(f"{name}={privacy.parameter(value, evidence.aggregate_only)}" for name, value in params.items())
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
        arguments = _rebuilt(run)
        remarks.append("The run recorded no command, so this one is rebuilt from its trials.")
        remarks.append("Any code of your own needs its module:name.")
        if any(argument in _BLANKS for argument in arguments):
            remarks.append("Fill in the words in capitals, and the options that the data was read with.")
    if aggregate_only:
        hidden = [privacy.argument(*pair) for pair in pairwise(["", *arguments])]
        remarks += ["LEFT_OUT stands for a value that could describe individuals."] * (hidden != arguments)
        arguments = hidden
    yield Code(" ".join([f"This command reproduces {name}.", *remarks]), shlex.join(["rfc", *arguments]))


_BLANKS = ("DATA", "COLUMN", "FILE")


def _rebuilt(run: JudgedRun) -> list[str]:
    """For a run from Python, or from a version that kept no command."""
    trials, (data, *_) = pd.DataFrame(run.metadata["trials"]), run.metadata["datasets"]
    source = [data["name"]] if data["name"] in NAMED else ["DATA", "--group", "COLUMN"]
    trials = trials[~checks_a_list(trials)]
    if not len(trials):
        return ["attack", *source]
    command, options = _audit(trials) if "target" in trials else _attack(trials, run.metadata)
    options["seeds"] = trials.seed.max() + 1
    arguments = [command, *source]
    for option, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, pd.Series):
                each = ",".join(map(str, each.dropna().unique())) or None
            if each is not None and each is not False:
                arguments += [f"--{option}", *[str(each)] * (each is not True)]
    return arguments


def _models(trials: pd.DataFrame, column: str) -> dict[str, Any]:
    """Lists are left out: a clusterer derives them, as cfc-published does J."""
    params = [
        f"{model}.{name}={privacy.parameter(value, False)}"
        for model, given in trials.drop_duplicates(column)[[column, "params"]].to_numpy()
        for name, value in given.items()
        if privacy.is_setting(value)
    ]
    return {"clusterer": trials[column], "param": params}


def _attack(trials: pd.DataFrame, metadata: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    who = stated(selections(trials).iloc[0])
    options = _models(trials, "clusterer") | {"objective": trials.objective, "replays": trials.replays}
    if "perturbation" in who:
        return "attack", options | {"perturbation": "FILE"}
    options |= {
        "threat": who.get("threat"),
        "search": trials.search,
        "budget": trials.budget,
        "scored": who.get("scored"),
        "pool": trials.pool,
        "attackers": "FILE" if "rows" in who else None,
        "attacker-group": None if "group" not in who else str(who["group"]),
        "choose-attackers": "chosen" in who,
    }
    if found := metadata.get("coalition"):
        options["no-choose-attackers"] = not (found.get("aimed") or "chosen" in who)
        return "coalition", options | {"floor": found["floor"], "max-fraction": trials.fraction.max()}
    batch = trials.batch_size if trials.batch_size.nunique() == 1 else None
    return "attack", options | {"fraction": trials.fraction, "batch-size": batch, "margin": metadata.get("margin")}


def _audit(trials: pd.DataFrame) -> tuple[str, dict[str, Any]]:
    if trials.metric.isna().all():
        model = {"clusters": "COLUMN"} if trials.target[0] == "clusters" else _models(trials, "target")
        return "reconstruct", model | {"known": trials.known}
    model = {"target": trials.target} if trials.target[0] in TARGETS else {"predictions": "COLUMN"}
    return "reconstruct", model | {key: trials[key] for key in ("metric", "tolerance", "adversary")}
