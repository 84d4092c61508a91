"""The next step that a page's first screen gives."""

from typing import Any, NamedTuple

from rfc._util import plugins
from rfc.judging.runs import JudgedRun
from rfc.judging.setting import CLEARING_SEEDS
from rfc.report.blocks import Row
from rfc.report.evidence.trials import Evidence, is_quick
from rfc.report.narrator import commands
from rfc.report.narrator.commands import Command
from rfc.spec import FLOOR
from rfc.spec.base import spelling
from rfc.spec.names import CLUSTERERS
from rfc.victims.choosing import split_name


class Step(NamedTuple):
    text: str
    command: str = ""


def _step(evidence: Evidence, text: str, arguments: list[str]) -> Step:
    return Step(text, commands.typed(commands.hidden(arguments) if evidence.aggregate_only else arguments))


def _derived(evidence: Evidence, case: Row, text: str, command: Command) -> Step:
    if not Command.recorded(evidence.runs[case["run"]]):
        text += f" {commands.how_to_complete(command.arguments)}"
    return _step(evidence, text, command.arguments)


def _own(evidence: Evidence, case: Row) -> Command:
    return Command.recorded(evidence.runs[case["run"]]) or commands.reading(case["dataset"])


def _params(evidence: Evidence, case: Row) -> dict[str, Any]:
    planned = evidence.planned
    same = (planned.run == case["run"]) & (planned.dataset == case["dataset"])
    return planned.params[same & (planned.clusterer == case["clusterer"])].iloc[0]


def _again(evidence: Evidence, run: JudgedRun, text: str) -> Step:
    recorded = run.metadata.get("command")
    return _step(evidence, text, recorded) if recorded else Step(text)


def finish(evidence: Evidence, name: str) -> Step:
    text = "Let the run finish. If it has stopped, starting it again with the same folder continues it."
    return _again(evidence, evidence.runs[name], text)


def mend(evidence: Evidence, name: str) -> Step:
    text = "Mend the error that is given under Warnings, and start the run again. Only what failed is repeated."
    return _again(evidence, evidence.runs[name], text)


def look_harder(evidence: Evidence, case: Row, **least: int) -> Step:
    """The same run with more seeds, and with at least these values of other options."""
    run, planned = evidence.runs[case["run"]], evidence.planned
    options = least | {"seeds": max(CLEARING_SEEDS, 2 * planned.seed[planned.run == case["run"]].nunique())}
    if is_quick(run):
        return Step("Run the whole job, without --quick, into a new folder.")
    if run.metadata.get("job"):
        text = "Do not approve it on this evidence. Set this in the job file, and run it again into a new folder."
        return Step(text, f"seeds = {options['seeds']}")
    own = Command.recorded(run) or Command.parse(commands.rebuilt(run))
    given = {name: [int(value) for value in own.values(spelling(name))] for name in options}
    options = {name: max([value, *given[name]]) for name, value in options.items()}
    text = "Do not approve it on this evidence. Run a longer test."
    return _derived(evidence, case, text, own.giving(**options, out=_beside(own, "longer")))


def seek_coalition(evidence: Evidence, case: Row, text: str) -> Step:
    own = _own(evidence, case)
    kept = ["-k", "--threat", "--radius", "--changeable", "--time-limit", "--workers", "--address"]
    command = own.on_its_table("coalition", kept)
    return _derived(evidence, case, text, command.giving(**_model(evidence, case), out=_beside(own, "coalition")))


def _model(evidence: Evidence, case: Row) -> dict[str, Any]:
    """The options that choose this case's clusterer, and no other."""
    name, params = case["clusterer"], _params(evidence, case)
    if not (own := Command.recorded(evidence.runs[case["run"]])):
        name = name.partition("(")[0]  # a job adds the parameters that it varies
        typeable = name in CLUSTERERS or plugins.is_reference(name)
        return {"clusterer": name if typeable else "CLUSTERER", "param": commands.settings(params)}
    names = [each.strip() for given in own.values("--clusterer")[-1:] for each in given.split(",")]
    if len(names) < 2:
        return {"clusterer": names, "param": own.values("--param")}
    kept = []
    for each in own.values("--param"):
        owner, _, param = each.partition("=")[0].strip().rpartition(".")
        if owner == name or (not owner and param in params):
            kept.append(each)
    return {"clusterer": {split_name(each)[0]: each for each in names}.get(name, name), "param": kept}


def price_a_guarantee(evidence: Evidence, case: Row, lead: str, floor: float = FLOOR) -> Step:
    own = _own(evidence, case)
    k = _params(evidence, case).get("n_clusters") or next(iter(own.values("-k")), None)
    text = f"{lead} This command shows how many liars certified-kmeans is sure to withstand, and at what cost."
    return _derived(
        evidence, case, text, own.on_its_table("price").giving(k=k, floor=None if floor == FLOOR else floor)
    )


def _beside(command: Command, ending: str) -> str:
    """A new folder next to the run's own. An address may end in options."""
    folder, mark, options = "".join(command.values("--out")[-1:]).partition("?")
    folder = folder.rstrip("/")
    return f"{folder}-{ending}{mark}{options}" if folder.strip(".") else ending
