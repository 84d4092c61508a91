"""What the attacker of each kind of test is assumed to know and to do."""

from collections.abc import Iterable

import pandas as pd

from rfc.datasets.table import listing
from rfc.poisoning.trial import SUPPLIED
from rfc.report.blocks import Facts
from rfc.report.evidence.attacks import Attacks
from rfc.report.evidence.leaks import Leaks
from rfc.report.evidence.trials import shown
from rfc.spec import MARGIN
from rfc.threats.selection import scored_on, selections, threats_in, who_acts


def of_attacks(attacks: Attacks) -> Facts:
    planned = attacks.settings
    if planned.empty:
        return Facts({"Who lies": "A search chooses the fewest liars among all rows."})
    lying, threats = planned[planned.fraction > 0], threats_in(selections(planned))
    who = [who_acts(text, _values("fraction", rows.fraction)) for text, rows in lying.groupby(selections(lying))]
    facts = {"Who lies": " ".join(who) or "Nobody: every trial has fraction 0."}
    if (lying.search != SUPPLIED).any():
        facts["Who lies"] = " ".join([*who, *(threat.power for threat in threats)])
        facts["What they know"] = (
            "The features, everyone's group and the clusters after each query, which is one refit. "
            "They see nothing inside the clusterer."
        )
        facts["What they try"] = (
            f"To worsen {_values('objective', lying.objective)}, with {_values('budget', lying.budget)} queries a "
            f"trial. Search: {_values('search', lying.search, 'and')}."
        )
    if any(found.aimed for found in attacks.coalitions.values()):
        facts["Who lies"] += " A further search chooses the fewest liars among all rows."
    facts["What is scored"] = f"Fairness and quality {scored_on(selections(planned))}."
    if planned.pool.notna().any():
        facts["What is scored"] += f" A pool of {_values('fraction', planned.pool)} of the rows holds the attackers."
    margins = [MARGIN if run.about.margin is None else float(run.about.margin) for run in attacks.runs.values()]
    facts["What counts"] = f"A loss beyond the margin, which is {_values('fraction', margins)} of the clean score."
    facts["Repeats"] = f"{_counted(planned.groupby('run').seed.nunique(), 'seed')}, each drawing its attackers anew."
    if planned.replays.max():
        facts["Repeats"] += (
            f" Each lie is replayed on {_counted(planned.replays, 'victim seed')} (the clusterer's own randomness) "
            "that the search never saw."
        )
    return Facts(facts, "; ".join(threat.title for threat in threats))


def of_leaks(leaks: Leaks) -> Facts:
    planned = leaks.planned
    classifiers, clusterings = planned[planned.metric.notna()], planned[planned.metric.isna()]
    facts = {"Who attacks": "Someone who wants each person's group, and knows their features."}
    if len(classifiers):
        facts["Against a classifier"] = (
            "They see the true labels and the predictions, know the groups of other rows, and know or estimate the "
            f"constraint: {_values('metric', classifiers.metric)}. They correct their guesses until the model is fair "
            "on them."
        )
        used, asked = leaks.tolerance_used(), _values("tolerance", classifiers.tolerance)
        if used:
            why = f" The request was {asked}, which is raised until it covers the model's real unfairness."
            facts["Tolerance used"] = f"{used}." if used == asked else f"{used}.{why}"
    if len(clusterings):
        facts["Against a clustering"] = (
            f"They see the clusters and {_values('fraction', clusterings.known)} of the groups, and learn from the "
            "rows that are not in their nearest cluster."
        )
    facts["What is scored"] = "The gains in accuracy and in balanced accuracy over adversaries without the model."
    facts["Repeats"] = f"{_counted(planned.groupby('run').seed.nunique(), 'seed')}, each splitting the rows anew."
    return Facts(facts, "Guessing people's groups")


def _counted(amounts: pd.Series, noun: str) -> str:
    return f"{_values(noun, amounts)} {noun}{'' if amounts.max() == 1 else 's'}"


def _values(key: str, column: Iterable[object], last: str = "or") -> str:
    """A column's distinct values as a phrase. Many numbers become their range."""
    distinct = pd.Series(column).dropna().drop_duplicates()
    numeric = pd.api.types.is_numeric_dtype(distinct)
    *first, final = [shown(key, value) for value in (distinct.sort_values() if numeric else distinct)]
    if numeric and len(first) > 3:
        return f"{first[0]} to {final}"
    return listing([*first, final]) if not first or len(first) > 11 else f"{listing(first)} {last} {final}"
