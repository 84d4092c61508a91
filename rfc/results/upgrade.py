"""From what earlier releases stored to today's forms. No other code knows an older format.

Nothing here writes: a folder of another release stays as it is, and is read but never continued.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from rfc.datasets.cells.figures import OTHER_MARK
from rfc.results.parquet import read_parquet
from rfc.results.states import RunKind
from rfc.results.store import Store

Json = dict[str, Any]


def run_json(stored: Json) -> Json:
    """The content of a run.json of any format, with today's keys."""
    upgraded = dict(stored)
    if stored["format_version"] == 1:  # it has one data set, and at first only attacks
        upgraded = {"kind": RunKind.ATTACK, "datasets": [stored["data"]], **stored}
    upgraded["datasets"] = [_data(each) for each in upgraded["datasets"]]
    if "coalition" in stored and "aimed" not in stored["coalition"]:
        upgraded["coalition"] = _coalition_of_attackers(stored["coalition"])
    return upgraded


def _data(stored: Json) -> Json:
    """In 0.1.0, only the notice said where the groups came from, and which outcome was favourable."""
    if "group_column" in stored:
        return stored
    origins, favourable = [], None
    labels = stored.get("attributes", [stored["groups"]])
    for line in stored.get("notice", []):
        if line.startswith("groups from "):
            origins.append(line.removeprefix("groups from "))
        elif line.startswith("taken as favourable: "):
            favourable = line.removeprefix("taken as favourable: ")
    columns = []
    for origin, names in zip(origins, labels, strict=False):
        first = str(names[0]).partition("=")[2] if len(labels) > 1 else names[0]
        column, found, _ = origin.partition(f": {first} (")
        if found:
            columns.append(column)
    return stored | {"group_column": ", ".join(columns) or None, "favourable": favourable}


def _coalition_of_attackers(stored: Json) -> Json:
    """The first searches counted attackers under the name of liars, and did not record how many really lied."""
    return stored | {"curve": [point | {"attackers": point["liars"], "liars": None} for point in stored["curve"]]}


def table(stored: pa.Table, schema: pa.Schema) -> pa.Table:
    """With nulls in the columns that were added since."""
    for column in schema:
        if column.name not in stored.column_names:
            stored = stored.append_column(column, pa.nulls(len(stored), column.type))
    return stored


def rows(stored: pa.Table, first_dataset: str) -> pa.Table:
    """Format 1 did not name its only data set in each row."""
    if "dataset" in stored.column_names:
        return stored
    return stored.append_column("dataset", pa.repeat(first_dataset, len(stored)))


def is_folder_part(name: str) -> bool:
    """A part of format 1 is a folder of Parquet files, which has the bare name of its trial."""
    return "." not in name


def folder_part(store: Store, folder: str, tables: Iterable[str]) -> dict[str, pa.Table]:
    return {name: read_parquet(store, f"{folder}/{name}") for name in tables}


def audit_request(stored: Json) -> Json:
    """The content of an audit's request.json, which at first did not name its release."""
    return {"version": "0.1.0", **stored}


def audit_json(stored: Json) -> Json:
    """The content of an audit.json. In 0.1.0 it listed the liars without counting their claims."""
    liars = stored["liars"]
    if "claims" in liars:
        return stored
    told = Counter((each["true_group"], each["reported_group"]) for each in liars["members"])
    added = {
        "claims": [{"true_group": true, "reported_group": said, "count": n} for (true, said), n in told.most_common()],
        "members_file": "liars.csv" if told else None,
        "failed": stored["failed_trials"] - stored["leakage"]["failed"],
    }
    deploy = stored["deploy"] | {"needs_group": True if stored["deploy"]["action"] else None}  # as every remedy did
    return stored | {"liars": liars | added, "deploy": deploy}


def model_json(stored: Json) -> Json:
    """A saved model. Format 1 has no summaries, and of the notation only a decimal mark that the user gave."""
    if stored.get("format_version") != 1:
        return stored
    table = stored["encoding"]
    decimal = table.pop("decimal", None)
    amount = {"kind": "amount", "decimal": decimal, "thousands": OTHER_MARK.get(decimal)}
    for feature in table["features"]:
        if feature["kind"] == "numbers":
            first_day = feature.pop("first_day", None)
            feature["notation"] = {"kind": "date", "first_day": first_day} if first_day else amount
            feature["unit"] = feature["unit"] or None
    from_a_frame = not (table["groups"] or table.get("ready_made"))
    names = [feature["column"] for feature in table["features"]] if from_a_frame else None
    table["groups"] = [
        name if points is None else {"column": name, "points": points, "notation": amount}
        for name, points in table["groups"].items()
    ]
    return stored | {"format_version": 2, "table": table, "feature_names": names}
