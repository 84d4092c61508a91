"""Whether a folder holds the run that is asked for, so that it can be continued."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

TrialRecord = Mapping[str, Any]


def obstacle(held: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    """What the folder holds instead, given both runs' metadata. Only more seeds are no obstacle."""
    if held.get("format_version") != asked["format_version"]:
        return f"a run in results format {held.get('format_version')}, which this rfc cannot add to"
    # A run that chooses its trials as it goes states what it began from.
    if ("request" in held) != ("request" in asked):
        return "another kind of run"
    fixed = "request" in held
    theirs, ours = (each["request"] if fixed else each["trials"] for each in (held, asked))
    theirs, ours = (json.loads(json.dumps(specs)) for specs in (theirs, ours)) if fixed else (theirs, ours)
    planned = {_identity(spec, ("trial",)) for spec in ours}
    if gone := next((spec for spec in theirs if _identity(spec, ("trial",)) not in planned), None):
        return _describe(gone, _nearest(gone, ours))
    free = ("trial",) if fixed else ("trial", "seed")
    known = {_identity(spec, free) for spec in theirs}
    if new := next((spec for spec in ours if _identity(spec, free) not in known), None):
        return _describe(_nearest(new, theirs), new, added=True)
    return None


def _identity(spec: TrialRecord, without: Sequence[str]) -> int:
    return hash(json.dumps({key: value for key, value in spec.items() if key not in without}, sort_keys=True))


def _differences(one: TrialRecord, other: TrialRecord) -> list[str]:
    return [
        key for key in {**one, **other} if key != "trial" and json.dumps(one.get(key)) != json.dumps(other.get(key))
    ]


def _nearest(spec: TrialRecord, others: Sequence[TrialRecord]) -> TrialRecord:
    return min(others, key=lambda other: sum(spec.get(key) != value for key, value in other.items()), default={})


def _describe(held: TrialRecord, asked: TrialRecord, added: bool = False) -> str:
    keys = _differences(held, asked)
    if held.keys() != asked.keys():
        return "another kind of run"
    if "data_hash" in keys and "dataset" not in keys:
        return f"results from different data under the name {held['dataset']}"
    if "selection" in keys and '"scored"' in str(asked["selection"]) and '"scored"' not in str(held["selection"]):
        return "a run that did not score the attackers (--scored others continues it)"
    if keys == ["code"]:
        return "results from a plug-in whose source has been edited since"
    if keys == ["seed"] and not added:
        return f"a run with seed {held['seed']}, which is not asked for now"
    if keys[0] == "params":
        held, asked = held["params"], asked["params"]
        keys = _differences(held, asked)
    there, here = (repr(spec.get(keys[0]))[:60] for spec in (held, asked))
    return (
        f"a different specification, {f'without {keys[0]} {here}' if added else f'with {keys[0]} {there}, not {here}'}"
    )
