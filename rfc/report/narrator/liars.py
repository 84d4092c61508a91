"""The tables of a smallest coalition: who lied, and what the other counts of liars mean."""

from collections.abc import Iterator

import pandas as pd

from rfc._util.errors import MissingFile
from rfc.judging.coalition import CoalitionStatus
from rfc.poisoning.coalition import MEMBERS
from rfc.poisoning.members import members_of
from rfc.report import wording
from rfc.report.blocks import Block, Column, Notes, Row, Table
from rfc.report.evidence.attacks import Attacks
from rfc.report.evidence.trials import key_column
from rfc.report.privacy import redaction
from rfc.results.states import Condition

_MOST_OPEN = 25


def members(attacks: Attacks) -> Iterator[Block]:
    """Nothing unless a list of liars breaks a floor."""
    lists = {
        name: found["check"]["trial"]
        for name, found in attacks.coalitions.items()
        if found["status"] == CoalitionStatus.BROKEN and "check" in found
    }
    if not lists:
        return
    if attacks.aggregate_only:
        yield Notes([], caption="The list of liars is left out, because this report is aggregate only.")
        return
    if not attacks.show_people:
        kept = all(attacks.runs[name].path for name in lists)
        yield Notes([], caption=redaction.where_listed(MEMBERS if kept else None))
        return
    try:
        lies = {name: attacks.runs[name].read("perturbations", [trial]) for name, trial in lists.items()}
    except MissingFile as error:
        yield Notes([], caption=f"The list of liars is left out, because {error.name} is missing.")
        return
    found = [
        members_of(each[each.condition == Condition.ATTACKED]).astype(object).assign(run=name)
        for name, each in lies.items()
    ]
    data = pd.concat(found, ignore_index=True)[["run", "row", "id", "true_group", "reported_group"]]
    columns = [
        *attacks.key_columns(["run"]),
        Column("row", lambda row: str(row["row"]), names_row=True),
        *[key_column("id")] * bool(data.id.notna().any()),
        key_column("true_group", "true group"),
        key_column("reported_group", "reported group"),
    ]
    caption = (
        "These people did not really lie: the test had them do so, because their reports matter most. Rows are counted "
        "from 0, without the header." + " Fake rows are counted from -1 downwards." * bool((data.row < 0).any())
    )
    title = f"The {wording.count(len(data), 'liar')}" if len(lists) == 1 else "The liars of each run"
    yield Table("liars", title, caption, data, columns, folded=len(data) > _MOST_OPEN)


def other_counts(attacks: Attacks) -> Table:
    rows = [{"run": name} | row for name, found in attacks.coalitions.items() for row in _counts(found)]
    columns = [
        *attacks.key_columns(["run"]),
        Column("who", lambda row: row["who"], numeric=False, names_row=True),
        Column("liars", lambda row: "none" if pd.isna(row["liars"]) else f"{row['liars']:,.0f}"),
        key_column("meaning"),
    ]
    caption = "The verdict gives the fewest that were found to break the floor. A stronger attack may need fewer."
    return Table("liar-counts", "Each count of liars, and what it means", caption, pd.DataFrame(rows), columns)


def _counts(found: Row) -> Iterator[dict[str, object]]:
    if "aimed" not in found or found["status"] == CoalitionStatus.ALREADY_BROKEN:
        return
    ways = {"aimed": "people who choose themselves", "scattered": "people drawn at random"}
    if found.get("threat") == "injection":
        ways = {"scattered": "people who add a fake row"}
    for kind, who in ways.items():
        liars = found[f"{kind}_liars"]
        meaning = "No list of them was found that breaks the floor." if liars is None else "So many break the floor."
        if kind == "aimed" and not found["aimed"]:
            meaning = "They were not sought. Far fewer of them may be enough."
        if liars is not None and liars == found["liars"]:
            meaning += " This is the verdict."
        yield {"who": who, "liars": liars, "meaning": meaning}
    liars, meaning = found["guaranteed_liars"] or None, "The clusterer gives no guarantee against liars."
    if liars is not None:
        meaning = f"The clusterer provably survives {wording.count(liars, 'liar')}, refit included."
    yield {"who": "anyone, by proof", "liars": liars, "meaning": meaning}
