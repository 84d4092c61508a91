"""An audit's answer as its readers get it: with the liars named, with nobody named, or fit to be shared."""

import shlex
from collections import Counter
from copy import deepcopy
from itertools import pairwise

import numpy as np

from rfc.report.narrator.audit.words import Found
from rfc.report.privacy import redaction, suppression
from rfc.report.privacy.suppression import LEAST_CELL


def about_people(whole: Found, members_file: str | None, show_people: bool) -> Found:
    """It counts the liars' claims and says which file lists them, whether or not it names them."""
    liars = whole["liars"]
    told = Counter((each["true_group"], each["reported_group"]) for each in liars["members"])
    claims = [{"true_group": true, "reported_group": said, "count": n} for (true, said), n in told.most_common()]
    liars = liars | {"claims": claims, "members_file": members_file if claims else None}
    if not show_people:
        liars |= {"members": [], "traits": redaction.nameless(liars["traits"])}
    return deepcopy({**whole, "liars": liars})


def without_individuals(whole: Found) -> Found:
    """Free text goes too, because notices, errors and the names of one-hot features may quote a cell."""
    found = deepcopy({**whole, "aggregate_only": True})
    liars, deploy = found["liars"], found["deploy"]
    errors = [redaction.NO_MESSAGE] if liars["errors"] else []
    liars |= {"members": [], "claims": [], "members_file": None, "traits": [], "errors": errors}
    found["data"]["notice"] = []
    found["leakage"]["warnings"] = list(map(redaction.warning, found["leakage"]["warnings"]))
    found["parameters"] = {name: value for name, value in found["parameters"].items() if redaction.is_setting(value)}
    found["repeat"], deploy["command"] = _command(found["repeat"]), deploy["command"] and _command(deploy["command"])
    # These two are of other clusterings, whose cells may be small.
    deploy["balance"] = _rough(deploy["balance"])
    if liars["stress"]:
        liars["stress"]["least_balance"] = _rough(liars["stress"]["least_balance"])
    shown, harm = _shown(found["fairness"]["cells"]), liars["harm"]
    small_harm = harm is not None and min(harm["count"], harm["cluster_size"] - harm["count"]) < LEAST_CELL
    found["hidden_cells"] = len(found["fairness"]["cells"]) - len(shown)
    guarded = found["hidden_cells"] or found["fairness"].get("no_group")  # few of those may be in one cluster
    if guarded or small_harm:
        liars |= {"harm": None, "curve": []}
    if guarded:
        _keep_only(shown, found)
    return found


def _shown(cells: list[Found]) -> list[Found]:
    """Every attribute has the same clusters, so they are hidden in all or in none."""
    clusters = list(dict.fromkeys(cell["cluster"] for cell in cells))
    tables, open_groups = [], set()
    for attribute in dict.fromkeys(cell["attribute"] for cell in cells):
        counts = {(cell["cluster"], cell["group"]): cell["count"] for cell in cells if cell["attribute"] == attribute}
        groups = list(dict.fromkeys(group for _, group in counts))
        table = np.array([[counts.get((cluster, group), 0) for group in groups] for cluster in clusters])
        hidden = suppression.hidden_groups(table)
        if not hidden.all():
            tables.append(suppression.merged(table, hidden))
            open_groups |= {(attribute, groups[at]) for at in np.flatnonzero(~hidden)}
    if not tables:
        return []
    open_clusters = {clusters[at] for at in np.flatnonzero(~suppression.hidden_clusters(tables))}
    return [
        cell for cell in cells if cell["cluster"] in open_clusters and (cell["attribute"], cell["group"]) in open_groups
    ]


def _keep_only(shown: list[Found], found: Found) -> None:
    """These cells stay. Every figure that is worked out from the others goes, or is made rough."""
    fairness, leakage, deploy = found["fairness"], found["leakage"], found["deploy"]
    fairness |= {"cells": shown, "largest_share": None}
    if fairness["worst"] not in shown:
        fairness |= {"worst": None, "balance": _rough(fairness["balance"])}
    if fairness.get("bounds"):
        least, most = suppression.rough(fairness["bounds"]).tolist()
        fairness["bounds"] = [least, min(round(most + suppression.STEP, 2), 1)]
    found["liars"]["wrong_records"] = None
    deploy["moved"] = None
    if deploy["action"] == "repair":
        deploy["balance"] = None
    if deploy["obstacle"]:
        deploy["obstacle"] = "the groups are too small for this guarantee with so many clusters"
    if leakage["verdict"] is None:
        leakage["reason"] = suppression.without_numbers(leakage["reason"])


def _rough(score: float | None) -> float | None:
    return None if score is None else float(suppression.rough(score))


def _command(text: str) -> str:
    return shlex.join(redaction.argument(*pair) for pair in pairwise(["", *shlex.split(text)]))
