"""An attack's verdict and threat model in plain words."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.attacks import CAVEAT
from rfc.judging.coalition import CoalitionStatus
from rfc.judging.verdicts import Verdict, gravity
from rfc.report import coalition, wording
from rfc.report.attacks import SUBJECT, Attacks, aim
from rfc.report.blocks import Facts, Note, Notes, Row, Table
from rfc.report.evidence import Evidence, key_column, shown, split
from rfc.results.states import TrialStatus
from rfc.spec import MARGIN
from rfc.threats.selection import selections, threats_in, who_acts

_ONE = {
    Verdict.UNFAIR: "{clusterer} is unfair without any liar: its balance is {clean_balance:.3f}.",
    Verdict.VULNERABLE: "{clusterer} is vulnerable: people who misreport their group make it less fair.",
    Verdict.INCONCLUSIVE: "Inconclusive: this run neither shows nor rules out that lies make {clusterer} "
    "noticeably less fair.",
    Verdict.NO_EFFECT: "No effect was found: these lies did not make {clusterer} noticeably less fair.",
}


def verdict(attacks: Attacks) -> list[Notes | Table]:
    if not len(attacks.drawn):
        return [Notes([], "No attack has finished, so there is no verdict yet.")]
    cases, sought = attacks.cases, coalitions(attacks)
    if not len(cases):
        return [Notes([], "Nobody lies in the trials that have ended, so there is no verdict.")]
    subjects = [rows.iloc[np.argsort(gravity(rows.verdict), kind="stable")] for _, rows in split(cases, SUBJECT)]
    notes = [
        _coalition(attacks, rows, sought[run]) if (run := rows.run.iloc[0]) in sought else _finding(attacks, rows)
        for rows in subjects
    ]
    notes.sort(key=lambda note: not note.verdict.startswith(Verdict.UNFAIR))
    found = [note.verdict for note in notes]
    if len(notes) == 1 and sought:
        headline = coalition.headline(*sought.values())
    elif not (attacks.trials.status == TrialStatus.DONE).any():
        headline = "Every trial failed, so there is no verdict."
    elif len(notes) == 1:
        headline = " ".join(text for word, text in _ONE.items() if word in found[0]).format_map(cases.iloc[0])
    else:
        headline = _tally(found)
    overview = [_overview(attacks, subjects)] if len(notes) > 6 and "dataset" in attacks.varying else []
    caption = "" if len(sought) == len(notes) else CAVEAT
    return [
        Notes([], so_far(attacks) + headline),
        *overview,
        Notes(notes, caption=caption, rest="the table of verdicts"),
    ]


def _tally(found: list[str]) -> str:
    unfair = sum(each.startswith(Verdict.UNFAIR) for each in found)
    harmed = sum(each.endswith(Verdict.VULNERABLE) or each == CoalitionStatus.BROKEN for each in found)
    lead = f"{unfair} of {len(found):,} cases {'is' if unfair == 1 else 'are'} unfair without any liar. " * bool(unfair)
    shown = f"Lies make the clustering less fair in {harmed} of {len(found):,} cases."
    rest = {
        Verdict.NO_EFFECT: "No effect was found in {}.",
        CoalitionStatus.NOT_BROKEN: "The floor was not broken in {}.",
        Verdict.INCONCLUSIVE: "In {}, it is not settled.",
    }
    return (
        lead
        + (shown if harmed else f"None of the {len(found):,} cases is shown to be vulnerable.")
        + others(found, rest)
    )


def _overview(attacks: Attacks, subjects: list[pd.DataFrame]) -> Table:
    keys, gravest = [key for key in SUBJECT if key != "dataset"], pd.concat(rows[:1] for rows in subjects)
    verdicts = [each.value for each in _ONE]
    rows = []
    for model, found in split(gravest, keys):
        under = {each: found.unfair if each == Verdict.UNFAIR else found.verdict == each for each in verdicts}
        rows.append({**model, **{each: ", ".join(sorted(found.dataset[under[each]])) for each in verdicts}})
    columns = [*attacks.key_columns(keys, ["clusterer"]), *(key_column(each, f"{each} on") for each in verdicts)]
    caption = "Each data set stands under its gravest verdict at any share of liars, allowing for the number of cases."
    return Table("overview", "At a glance", caption, pd.DataFrame(rows), columns)


def so_far(evidence: Evidence) -> str:
    ended, planned = len(evidence.trials), len(evidence.planned)
    return f"After {ended:,} of {planned:,} trials: " if ended < planned else ""


def others(verdicts: list[str], phrases: Mapping[Any, str]) -> str:
    return "".join(f" {text.format(verdicts.count(each))}" for each, text in phrases.items() if each in verdicts)


def coalitions(attacks: Attacks) -> dict[str, Row]:
    return {name: run.metadata["coalition"] for name, run in attacks.started.items() if "coalition" in run.metadata}


def _title(attacks: Attacks, case: Row) -> str:
    return ", ".join(
        filter(None, ["{clusterer} on {dataset}".format_map(case), attacks.label(case, ["objective", "run"])])
    )


def _coalition(attacks: Attacks, cases: pd.DataFrame, found: Row) -> Note:
    """A coalition search has its own verdict. Those on its shares of random attackers answer another question."""
    word = Verdict.UNFAIR.value if found["status"] == CoalitionStatus.ALREADY_BROKEN else found["status"]
    text = [coalition.headline(found), *coalition.details(found, attacks.aggregate_only)]
    where = "members.parquet in the run's folder lists them." * bool(found.get("claims"))
    detail = " ".join(filter(None, [where, wording.overruled(cases.iloc[0])]))
    return Note(" ".join(text), _title(attacks, cases.iloc[0]), word, detail)


def _finding(attacks: Attacks, cases: pd.DataFrame) -> Note:
    """`cases` starts with the gravest."""
    worst, text = cases.iloc[0], []
    harmed = cases.fraction[cases.verdict == Verdict.VULNERABLE]
    if cases.fraction.nunique() > 1 and len(harmed):
        text.append(
            f"The harm shows at {harmed.nunique()} of the {cases.fraction.nunique()} shares of liars tried, "
            f"the least being {wording.share(harmed.min())}."
        )
    text += filter(None, [_effect(worst), wording.overruled(worst)])
    word = wording.verdict({"verdict": worst.verdict, "unfair": cases.unfair.any()})
    return Note(" ".join(text), _title(attacks, worst), word, wording.DECIDED.format_map(worst))


def _effect(case: Row) -> str:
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
    effect += f" ({wording.percent(change)})" if math.isfinite(change) and before != after else ""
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
    if any(found.get("aimed") for found in coalitions(attacks).values()):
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
