"""The tables of a smallest coalition: who lied, the counts of liars, and the shares that were tried."""

from collections.abc import Iterator

import pandas as pd

from rfc._util.errors import MissingFile
from rfc.poisoning.coalition import MEMBERS
from rfc.poisoning.members import members_of
from rfc.report import wording
from rfc.report.blocks import Column, Row, Table
from rfc.report.evidence.attacks import Attacks
from rfc.report.evidence.trials import key_column, number_column
from rfc.report.narrator import sentences
from rfc.report.privacy import redaction
from rfc.results.coalition import CoalitionRecord
from rfc.results.states import CoalitionStatus, Condition

_MOST_OPEN = 25


def members(attacks: Attacks) -> str | Table:
    """The list, or why it is not shown. Nothing unless a list of liars breaks a floor."""
    lists = {
        name: found.check.trial
        for name, found in attacks.coalitions.items()
        if found.status == CoalitionStatus.BROKEN and found.check
    }
    if not lists:
        return ""
    if attacks.aggregate_only:
        return "The list of liars is left out, because this report is aggregate only."
    if not attacks.show_people:
        return redaction.where_listed(MEMBERS if all(attacks.runs[name].path for name in lists) else None)
    try:
        lies = {name: attacks.runs[name].read("perturbations", [trial]) for name, trial in lists.items()}
    except MissingFile as error:
        return f"The list of liars is left out, because {error.name} is missing."
    found = [
        members_of(each[each.condition == Condition.ATTACKED]).astype(object).assign(run=name)
        for name, each in lies.items()
    ]
    data = pd.concat(found, ignore_index=True)[["run", "row", "id", "true_group", "reported_group"]]
    columns = [*attacks.key_columns(["run"]), Column("row", lambda row: str(row["row"]), names_row=True)]
    if data.id.notna().any():
        columns.append(key_column("id"))
    columns += [key_column("true_group", "true group"), key_column("reported_group", "reported group")]
    caption = (
        "These people did not really lie: the test had them do so, because their reports matter most. Rows are counted "
        "from 0, without the header."
    )
    if (data.row < 0).any():
        caption += " Fake rows are counted from -1 downwards."
    title = f"The {wording.count(len(data), 'liar')}" if len(lists) == 1 else "The liars of each run"
    return Table("liars", title, caption, data, columns, folded=len(data) > _MOST_OPEN)


def counts(attacks: Attacks) -> Table:
    rows = [(name, *row) for name, found in attacks.coalitions.items() for row in _counts(found)]
    columns = [
        *attacks.key_columns(["run"]),
        Column("who", lambda row: row["who"], numeric=False, names_row=True),
        Column("liars", lambda row: "none" if pd.isna(row["liars"]) else f"{row['liars']:,.0f}"),
        key_column("meaning"),
    ]
    caption = f"The verdict gives the fewest that were found to break the floor. {sentences.UPPER_BOUND}"
    data = pd.DataFrame(rows, columns=["run", "who", "liars", "meaning"])
    return Table("liar-counts", "Each count of liars, and what it means", caption, data, columns)


def _counts(found: CoalitionRecord) -> Iterator[tuple[str, int | None, str]]:
    def meaning(liars: int | None) -> str:
        if liars is None:
            return "No list of them was found that breaks the floor."
        return "So many break the floor. This is the verdict." if liars == found.liars else "So many break the floor."

    if found.counts_attackers or found.status == CoalitionStatus.ALREADY_BROKEN:
        return
    if found.threat == "injection":
        yield "people who add a fake row", found.scattered_liars, meaning(found.scattered_liars)
    else:
        aimed = meaning(found.aimed_liars) if found.aimed else "They were not sought. Far fewer of them may be enough."
        yield "people who choose themselves", found.aimed_liars, aimed
        if found.curve:
            yield "people drawn at random", found.scattered_liars, meaning(found.scattered_liars)
    if found.guaranteed_liars:
        yield "anyone, by proof", found.guaranteed_liars, "The clusterer provably survives so many, refit included."
    else:
        yield "anyone, by proof", None, "The clusterer gives no guarantee against liars."


def curve(attacks: Attacks) -> Table:
    points = [
        {"run": name, "floor": found.floor, **dict(point)}
        for name, found in attacks.coalitions.items()
        for point in found.curve
    ]
    columns = [
        *attacks.key_columns(["run"]),
        Column("drawn", lambda row: f"{row['attackers']:,}", names_row=True),
        key_column("fraction", "share"),
        Column("of whom lie", lambda row: "-" if pd.isna(row["liars"]) else f"{row['liars']:,.0f}"),
        key_column("search", "worst search"),
        number_column("clean"),
        number_column("attacked"),
        Column("floor", lambda row: f"{row['floor']:g}"),
        Column("breaks it", _breaks, numeric=False),
    ]
    caption = (
        "Steps of the search among people drawn at random; none of these counts is the verdict. These are means on "
        "fresh victim seeds. Yes means beyond the floor at 95% confidence, allowing for the number of shares."
    )
    return Table("coalition", "The shares of random attackers that were tried", caption, pd.DataFrame(points), columns)


def _breaks(point: Row) -> str:
    if point["confident"]:
        return "yes"
    return "on average" if point["broken"] else "no"
