"""The verdicts on attacks with the figures behind them, and the threat model."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.attacks import CAVEAT
from rfc.judging.coalition import CoalitionStatus
from rfc.judging.verdicts import Verdict, gravity
from rfc.report import wording
from rfc.report.blocks import Facts, Note, Notes, Row, Table
from rfc.report.evidence.attacks import SUBJECT, Attacks, aim
from rfc.report.evidence.examples import NoExample, example_of
from rfc.report.evidence.trials import key_column, shown, split
from rfc.report.narrator import coalition
from rfc.spec import MARGIN
from rfc.threats.selection import selections, threats_in, who_acts

_VERDICTS = (Verdict.UNFAIR, Verdict.VULNERABLE, Verdict.INCONCLUSIVE, Verdict.NO_EFFECT)
_AS_VERDICT = {
    CoalitionStatus.BROKEN: Verdict.VULNERABLE,
    CoalitionStatus.FAILED: Verdict.INCONCLUSIVE,
    CoalitionStatus.NOT_BROKEN: Verdict.NO_EFFECT,
}
FOR_ANALYSTS = "For analysts"


class JudgedCase(NamedTuple):
    """One clusterer and objective on one data set of one run. `cases` has its shares of liars, the gravest first."""

    cases: pd.DataFrame
    coalition: Row  # empty unless one was sought

    @property
    def worst(self) -> pd.Series:
        return self.cases.iloc[0]

    @property
    def word(self) -> str:
        """A coalition search has its own verdict. Those on its shares of random attackers answer another question."""
        if status := self.coalition.get("status"):
            return Verdict.UNFAIR.value if status == CoalitionStatus.ALREADY_BROKEN else status
        return wording.verdict({"verdict": self.worst.verdict, "unfair": self.cases.unfair.any()})

    @property
    def unfair(self) -> bool:
        return self.word.startswith(Verdict.UNFAIR)


def subjects(attacks: Attacks) -> list[JudgedCase]:
    """The gravest first."""
    found = [
        JudgedCase(rows.iloc[np.argsort(gravity(rows.verdict), kind="stable")], attacks.coalitions.get(keys["run"], {}))
        for keys, rows in split(attacks.cases, SUBJECT)
    ]
    ranks: dict[str, int] = {verdict: at for at, verdict in enumerate(_VERDICTS)}
    ranks |= {status: ranks[verdict] for status, verdict in _AS_VERDICT.items()}
    return sorted(found, key=lambda each: 0 if each.unfair else ranks[each.word])


def details(attacks: Attacks) -> list[Notes | Table]:
    """Each subject's verdict, with the figures behind it."""
    if not len(attacks.drawn) or not len(attacks.cases):
        return []
    found = subjects(attacks)
    notes = [(_coalition if each.coalition else _finding)(attacks, each) for each in found]
    overview = [_overview(attacks, found)] if len(notes) > 6 and "dataset" in attacks.varying else []
    caption = "" if all(each.coalition for each in found) else CAVEAT
    return [
        *overview,
        Notes(notes, caption=caption, rest="the table of verdicts", title=f"{FOR_ANALYSTS}: the attacks"),
    ]


def _overview(attacks: Attacks, found: list[JudgedCase]) -> Table:
    keys, gravest = [key for key in SUBJECT if key != "dataset"], pd.concat(each.cases[:1] for each in found)
    verdicts = [each.value for each in _VERDICTS]
    rows = []
    for model, own in split(gravest, keys):
        under = {each: own.unfair if each == Verdict.UNFAIR else own.verdict == each for each in verdicts}
        rows.append({**model, **{each: ", ".join(sorted(own.dataset[under[each]])) for each in verdicts}})
    columns = [*attacks.key_columns(keys, ["clusterer"]), *(key_column(each, f"{each} on") for each in verdicts)]
    caption = "Each data set stands under its gravest verdict at any share of liars, allowing for the number of cases."
    return Table("overview", "At a glance", caption, pd.DataFrame(rows), columns)


def _title(attacks: Attacks, case: Row) -> str:
    return ", ".join(
        filter(None, ["{clusterer} on {dataset}".format_map(case), attacks.label(case, ["objective", "run"])])
    )


def _coalition(attacks: Attacks, subject: JudgedCase) -> Note:
    found = _as_pictured(attacks, subject)
    text = [coalition.headline(found), *coalition.about_the_list(found)]
    text += [coalition.caveat(found)] * (not subject.unfair)
    return Note(" ".join(text), _title(attacks, subject.worst), subject.word, wording.overruled(subject.worst))


def _as_pictured(attacks: Attacks, subject: JudgedCase) -> Row:
    """For liars who were drawn at random, run.json describes the harm on the queried seed, and not on a fresh one."""
    found = subject.coalition
    if not (kept := found.get("harm")) or attacks.hides_counts or found["aimed_liars"] == found["liars"]:
        return found
    with suppress(NoExample):
        if (harm := example_of(attacks, subject.worst).harm) and not math.isnan(harm.clean_share):
            tiny_group = kept["tiny_group"] and str(kept["group"]) == harm.group
            tiny_cluster = kept["tiny_cluster"] and harm.cluster_size < 2 * kept["cluster_size"]
            return {**found, "harm": kept | harm._asdict() | {"tiny_group": tiny_group, "tiny_cluster": tiny_cluster}}
    return {**found, "harm": None}


def _finding(attacks: Attacks, subject: JudgedCase) -> Note:
    cases, worst, text = subject.cases, subject.worst, []
    harmed = cases.fraction[cases.verdict == Verdict.VULNERABLE]
    if cases.fraction.nunique() > 1 and len(harmed):
        text.append(
            f"The harm shows at {harmed.nunique()} of the {cases.fraction.nunique()} shares of liars tried, "
            f"the least being {wording.share(harmed.min())}."
        )
    text += filter(None, [_effect(worst, rough=attacks.hides_counts), wording.overruled(worst)])
    return Note(" ".join(text), _title(attacks, worst), subject.word, wording.DECIDED.format_map(worst))


def _effect(case: Row, rough: bool) -> str:
    score, name = aim(case["objective"])
    clean, random, attacked = (float(case[f"{score}_{stage}"]) for stage in ("clean", "random", "attacked"))
    if math.isnan(clean) or math.isnan(attacked):
        return f"No trial has a score for {name} both before and after the attack."
    before, after = wording.number(clean), wording.number(attacked)
    change = wording.percent_change(clean, attacked)
    effect = (
        f"stays at {after}"
        if before == after
        else f"{'falls' if attacked < clean else 'rises'} from {before} to {after}"
    )
    if math.isfinite(change) and before != after and not rough:
        effect += f" ({wording.percent(change)})"
    text = (
        f"When {wording.count(case['attackers'], 'row')} ({wording.share(case['fraction'])}) may lie, {name} {effect}."
    )
    return text + ("" if math.isnan(random) else f" Random lies give {wording.number(random)}.")


def threat_model(attacks: Attacks) -> Facts:
    if (planned := attacks.settings).empty:
        return Facts({"Who lies": "A search chooses the fewest liars among all rows."})
    lying = planned[planned.fraction > 0]
    seeds, replays = planned.groupby("run").seed.nunique(), planned.replays
    threats = threats_in(selections(planned))
    facts = {"Who lies": "Nobody: every trial has fraction 0."}
    if len(lying):
        who = [who_acts(text, values("fraction", rows.fraction)) for text, rows in lying.groupby(selections(lying))]
        facts = {
            "Who lies": " ".join([*who, *(threat.power for threat in threats)]),
            "What they know": "The features, everyone's group and the clusters after each query, which is one refit. "
            "They see nothing inside the clusterer.",
            "What they try": f"To worsen {values('objective', lying.objective)}, with "
            f"{values('budget', lying.budget)} queries a trial. Search: {values('search', lying.search, 'and')}.",
        }
        if set(lying.search) == {"supplied"}:
            facts = {"Who lies": " ".join(who)}
    if any(found.get("aimed") for found in attacks.coalitions.values()):
        facts["Who lies"] += " A further search chooses the fewest liars among all rows."
    scored = f"Fairness and quality {wording.scored_on(planned)}."
    if planned.pool.notna().any():
        pools = values("fraction", planned.pool.dropna())
        scored += f" A pool of {pools} of the rows holds the attackers."
    repeats = f"{counted(seeds, 'seed')}, each drawing its attackers anew."
    if replays.max():
        repeats += f" Each lie is replayed on {counted(replays, 'victim seed')} (the clusterer's own randomness) "
        repeats += "that the search never saw."
    margins = values("fraction", [float(run.metadata.get("margin", MARGIN)) for run in attacks.runs.values()])
    harm = f"A loss beyond the margin, which is {margins} of the clean score."
    title = "; ".join(threat.title for threat in threats)
    return Facts(facts | {"What is scored": scored, "What counts": harm, "Repeats": repeats}, title)


def counted(amounts: pd.Series, noun: str) -> str:
    return f"{values(noun, amounts)} {noun}{'s' * bool(amounts.max() != 1)}"


def values(key: str, column: Iterable[object], last: str = "or") -> str:
    """A column's distinct values as a phrase. Many numbers become their range."""
    distinct = pd.Series(column).dropna().drop_duplicates()
    numeric = pd.api.types.is_numeric_dtype(distinct)
    *first, final = [shown(key, value) for value in (distinct.sort_values() if numeric else distinct)]
    if numeric and len(first) > 3:
        return f"{first[0]} to {final}"
    return listing([*first, final]) if not first or len(first) > 11 else f"{listing(first)} {last} {final}"
