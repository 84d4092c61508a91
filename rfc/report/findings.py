"""An attack's verdict and threat model in plain words."""

import math
from collections.abc import Iterable

import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.attacks import CAVEAT, could_be_chance
from rfc.judging.verdicts import Verdict
from rfc.report import wording
from rfc.report.attacks import SUBJECT, Attacks, aim
from rfc.report.blocks import Facts, Note, Notes, Row, Table
from rfc.report.evidence import Evidence, key_column, shown, split
from rfc.results.states import TrialStatus
from rfc.spec import MARGIN
from rfc.threats.selection import selections, threats_in, who_acts

_ONE = {
    Verdict.VULNERABLE: "{clusterer} is vulnerable: people who misreport their group make it less fair for "
    "everyone else.",
    Verdict.NO_EFFECT: "No effect was found: these lies did not make {clusterer} noticeably less fair for "
    "everyone else.",
    Verdict.INCONCLUSIVE: "Inconclusive: this run neither shows nor rules out that lies make {clusterer} "
    "noticeably less fair.",
}


def verdict(attacks: Attacks) -> list[Notes | Table]:
    if not len(attacks.trials):
        return [Notes([], "No attack has finished, so there is no verdict yet.")]
    cases = attacks.cases
    if not len(cases):
        return [Notes([], "Nobody lies in the trials that have ended, so there is no verdict.")]
    sought = {name: wording.coalition(found) for name, found in coalitions(attacks).items()}
    subjects = split(cases, SUBJECT)
    alone = sought.pop(subjects[0][0]["run"], []) if len(subjects) == 1 else []
    notes = [_finding(attacks, rows, sought.get(keys["run"], [])) for keys, rows in subjects]
    if not (attacks.trials.status == TrialStatus.DONE).any():
        headline = "Every trial failed, so there is no verdict."
    elif alone:
        headline = alone[0]
    elif len(notes) == 1:
        headline = _ONE[cases.verdict.iloc[0]].format_map(cases.iloc[0])
    else:
        found = [note.verdict for note in notes]
        headline = f"Lies make the clustering less fair in {found.count(Verdict.VULNERABLE)} of {len(notes):,} cases."
        headline = (
            headline if Verdict.VULNERABLE in found else f"None of the {len(notes):,} cases is shown to be vulnerable."
        )
        headline += others(
            found, {Verdict.NO_EFFECT: "No effect was found in {}.", Verdict.INCONCLUSIVE: "In {}, it is not settled."}
        )
    overview = [_overview(attacks)] if len(notes) > 6 and "dataset" in attacks.varying else []
    caveats = " ".join(line for line in alone[1:] if line != CAVEAT)
    return [
        Notes([], so_far(attacks) + headline, caveats),
        *overview,
        Notes(notes, caption=CAVEAT, rest="the table of verdicts"),
    ]


def _overview(attacks: Attacks) -> Table:
    keys = [key for key in SUBJECT if key != "dataset"]
    verdicts = [each.value for each in (Verdict.VULNERABLE, Verdict.INCONCLUSIVE, Verdict.NO_EFFECT)]
    rows = [
        {**model, **{each: ", ".join(sorted(found.dataset[found.verdict == each])) for each in verdicts}}
        for model, found in split(attacks.cases.drop_duplicates(SUBJECT), keys)
    ]
    columns = [*attacks.key_columns(keys, ["clusterer"]), *(key_column(each, f"{each} on") for each in verdicts)]
    caption = "Each data set stands under its gravest verdict at any share of liars."
    return Table("overview", "At a glance", caption, pd.DataFrame(rows), columns)


def so_far(evidence: Evidence) -> str:
    ended, planned = len(evidence.trials), len(evidence.planned)
    return f"After {ended:,} of {planned:,} trials: " if ended < planned else ""


def others(verdicts: list[str], phrases: dict[Verdict, str]) -> str:
    return "".join(f" {text.format(verdicts.count(each))}" for each, text in phrases.items() if each in verdicts)


def coalitions(attacks: Attacks) -> dict[str, Row]:
    return {name: run.metadata["coalition"] for name, run in attacks.started.items() if "coalition" in run.metadata}


def _finding(attacks: Attacks, cases: pd.DataFrame, conclusion: list[str]) -> Note:
    """`cases` starts with the gravest."""
    worst = cases.iloc[0]
    text = [line for line in conclusion if line != CAVEAT]
    harmed = cases.fraction[cases.verdict == Verdict.VULNERABLE]
    if cases.fraction.nunique() > 1 and len(harmed):
        text.append(
            f"The harm shows at {harmed.nunique()} of the {cases.fraction.nunique()} shares of liars tried, "
            f"the least being {wording.share(harmed.min())}."
        )
        if could_be_chance(cases, attacks.seeds[attacks.seeds.run == worst.run]):
            text.append("That could be chance: with the intervals widened for so many tries, it shows at none.")
    title = "{clusterer} on {dataset}".format_map(worst)
    more = attacks.label(worst, ["objective", "run"])
    return Note(
        " ".join([*text, _effect(worst)]),
        f"{title}, {more}" if more else title,
        worst.verdict,
        wording.DECIDED.format_map(worst),
    )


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
        f"When {wording.count(case['attackers'], 'row')} ({wording.share(case['fraction'])}) may lie, "
        f"{name} among the others {effect}."
    )
    return text + ("" if math.isnan(random) else f" Random lies give {wording.number(random)}.")


def threat_model(attacks: Attacks) -> Facts:
    planned = attacks.planned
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
    scored = f"Fairness and quality {wording.scored_on(planned)}."
    if planned.pool.notna().any():
        pools = values("fraction", planned.pool.dropna())
        scored += f" A pool of {pools} of the rows holds the attackers and is never scored."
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
