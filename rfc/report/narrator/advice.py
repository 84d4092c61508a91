"""The next step. It comes with a command only where the run recorded enough for one that runs as it is printed."""

from typing import NamedTuple

import pandas as pd

from rfc.judging.setting import CLEARING_SEEDS
from rfc.report.evidence.attacks import Attacked, Attacks, searched
from rfc.report.evidence.trials import Evidence, is_quick
from rfc.report.narrator.commands import Command, typed
from rfc.spec import FLOOR, AttackSpec
from rfc.spec.base import spelling
from rfc.victims.choosing import split_name

FINISH = "Let the run finish. If it has stopped, starting it again with the same folder continues it."


class Step(NamedTuple):
    text: str
    command: str = ""


def finish(evidence: Evidence, name: str) -> Step:
    return Step(FINISH, typed(evidence.runs[name].about.command, evidence.aggregate_only))


def mend(evidence: Evidence, name: str) -> Step:
    text = (
        "Mend the error that the warnings give, and start the run again. A run that was kept repeats only what failed."
    )
    return Step(text, typed(evidence.runs[name].about.command, evidence.aggregate_only))


def look_harder(evidence: Evidence, case: pd.Series, **least: int) -> Step:
    """The same run with more seeds, and with at least these values of other options."""
    run, planned = evidence.runs[case.run], evidence.planned
    seeds = max(CLEARING_SEEDS, 2 * planned.seed[planned.run == case.run].nunique())
    if is_quick(run):
        return Step("Run the whole job, without --quick, into a new folder.")
    text, own = "Do not approve it on this evidence. Run a longer test", Command.recorded(run)
    if not own:
        return Step(f"{text}, with seeds = {seeds}, into a new folder.")
    options = {}
    for name, value in (least | {"seeds": seeds}).items():
        options[name] = max([value, *map(int, own.values(spelling(name)))])
    longer = own.giving(**options, out=_beside(own, "longer"))
    return Step(f"{text}.", typed(longer.arguments, evidence.aggregate_only))


def attack_harder(attacks: Attacks, case: pd.Series) -> Step:
    names = ["replays", "budget"] if len(searched(attacks.settings[attacks.settings.run == case.run])) else ["replays"]
    return look_harder(attacks, case, **{name: AttackSpec.options()[name].default for name in names})


def seek_coalition(attacks: Attacks, case: pd.Series, text: str) -> Step:
    own = Command.recorded(attacks.runs[case.run])
    if not own:
        return Step(f"{text} The command for that is coalition, or in Python rfc.smallest_coalition.")
    kept = ["-k", "--threat", "--radius", "--changeable", "--time-limit", "--workers", "--address"]
    clusterer, params = _model(own, case.clusterer, _params(attacks, case))
    command = own.on_its_table("coalition", kept).giving(
        clusterer=clusterer, param=params, out=_beside(own, "coalition")
    )
    return Step(text, typed(command.arguments, attacks.aggregate_only))


def price_a_guarantee(attacks: Attacks, subject: Attacked, lead: str) -> Step:
    case, shows = subject.worst, "shows how many liars certified-kmeans is sure to withstand, and at what cost."
    own = Command.recorded(attacks.runs[case.run])
    if not own:
        return Step(f"{lead} The command price, or in Python rfc.deploy.price_of_guarantee, {shows}")
    k = _params(attacks, case).get("n_clusters") or next(iter(own.values("-k")), None)
    if k is None:  # the clusterer chose it
        k = round(case.occupied_clusters_clean) if case.occupied_clusters_clean > 2 else 2
    command = own.on_its_table("price").giving(k=k, floor=None if subject.floor == FLOOR else subject.floor)
    return Step(f"{lead} This command {shows}", typed(command.arguments, attacks.aggregate_only))


def _params(attacks: Attacks, case: pd.Series) -> dict[str, object]:
    keys = ["run", "dataset", "clusterer"]
    return attacks.planned.params[(attacks.planned[keys] == case[keys].tolist()).all(axis=1)].iloc[0]


def _model(own: Command, name: str, params: dict[str, object]) -> tuple[list[str], list[str]]:
    """The values of --clusterer and of --param that choose this clusterer, and no other."""
    names = [each.strip() for given in own.values("--clusterer")[-1:] for each in given.split(",")]
    if len(names) < 2:
        return names, own.values("--param")
    kept = []
    for each in own.values("--param"):
        owner, _, param = each.partition("=")[0].strip().rpartition(".")
        if owner == name or (not owner and param in params):
            kept.append(each)
    return [{split_name(each)[0]: each for each in names}.get(name, name)], kept


def _beside(command: Command, ending: str) -> str | None:
    """A new folder next to the run's own, if it has one. An address may end in options."""
    if not command.values("--out"):
        return None
    folder, mark, options = command.values("--out")[-1].partition("?")
    folder = folder.rstrip("/")
    return f"{folder}-{ending}{mark}{options}" if folder.strip(".") else ending
