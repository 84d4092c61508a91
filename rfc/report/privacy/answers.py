"""An audit's answer as its readers get it: with nobody named, or fit to be shared."""

import shlex
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from rfc.judging.audit_answer import (
    Answer,
    Cell,
    Damage,
    Deploy,
    Fairness,
    Leakage,
    Liars,
    Mistakes,
    Remedy,
    Segment,
)
from rfc.judging.sharing import Finding, Sharing
from rfc.report.privacy import redaction, suppression
from rfc.report.privacy.suppression import LEAST_CELL

F = TypeVar("F", bound=Finding)


class _Shown(NamedTuple):
    shown: list[Cell]
    hidden: int
    guarded: bool  # whether figures that are worked out from the cells could give a small count away


def nameless(answer: Answer) -> Answer:
    """It still counts the liars."""
    traits = [each for each in answer.liars.traits if redaction.names_nobody(each.end, each.liars)]
    return answer.model_copy(update={"liars": answer.liars.model_copy(update={"members": [], "traits": traits})})


def shareable(answer: Answer) -> Answer:
    """With nothing about individuals, and nothing from which a small count can be worked out."""
    if answer.aggregate_only:
        return answer
    shown = _shown(answer.fairness.cells)
    hidden = len(answer.fairness.cells) - len(shown)
    few_may_lack_a_group = answer.fairness.no_group > 0  # in some cluster
    return _shared(answer, _Shown(shown, hidden, hidden > 0 or few_may_lack_a_group))


def _shared(finding: F, cells: _Shown) -> F:
    """Each field as its type asks. One that is not kept here takes its default."""
    kept = _edited(finding, cells)
    for name, field in type(finding).model_fields.items():
        value = getattr(finding, name)
        if Sharing.PUBLIC in field.metadata or (Sharing.COUNTED in field.metadata and not cells.guarded):
            kept[name] = _with_parts_shared(value, cells)
        elif Sharing.ROUGH in field.metadata:
            kept[name] = _rough(value)
    return type(finding)(**kept)


def _with_parts_shared(value: object, cells: _Shown) -> object:
    if isinstance(value, list):
        return [_with_parts_shared(each, cells) for each in value]
    return _shared(value, cells) if isinstance(value, Finding) else value


def _edited(finding: Finding, cells: _Shown) -> dict[str, object]:
    match finding:
        case Answer():
            settings = {name: value for name, value in finding.parameters.items() if redaction.is_setting(value)}
            repeat = _command(finding.repeat)
            edits = {"parameters": settings, "repeat": repeat, "segments": _segments(finding.segments, cells)}
            return edits | {"aggregate_only": True, "hidden_cells": cells.hidden}
        case Fairness():
            return _fairness(finding, cells)
        case Liars():
            return _liars(finding, cells)
        case Damage():
            return _damage(finding, cells)
        case Mistakes(error=str()):
            return {"error": redaction.NO_MESSAGE}
        case Leakage():
            return _leakage(finding, cells)
        case Deploy():
            return _remedy(finding) | _deploy(finding, cells)
        case Remedy():
            return _remedy(finding)
    return {}


def _fairness(fairness: Fairness, cells: _Shown) -> dict[str, object]:
    balance, worst, bounds = fairness.balance, fairness.worst, fairness.bounds
    if worst not in cells.shown:
        balance, worst = float(suppression.rough(balance)), None
    if bounds and cells.guarded:
        least, most = suppression.rough(bounds).tolist()
        bounds = least, min(round(most + suppression.STEP, 2), 1)
    return {"balance": balance, "worst": worst, "bounds": bounds, "cells": cells.shown}


def _liars(liars: Liars, cells: _Shown) -> dict[str, object]:
    errors = [redaction.NO_MESSAGE] if liars.errors else []
    harm = liars.harm
    if cells.guarded or (harm and min(harm.count, harm.cluster_size - harm.count) < LEAST_CELL):
        return {"errors": errors}
    return {"errors": errors, "harm": harm, "curve": liars.curve}


def _segments(segments: list[Segment], cells: _Shown) -> list[Segment]:
    """Only those whose cells are shown, so that neither a small one nor its size can be had by subtraction."""
    shown = {cell.cluster for cell in cells.shown}
    return [_shared(each, cells) for each in segments if each.cluster in shown]


def _damage(step: Damage, cells: _Shown) -> dict[str, object]:
    shown = {(cell.cluster, cell.attribute, cell.group) for cell in cells.shown}
    shifts = [
        each.model_copy(update={"lose": _in_tens(each.lose), "gain": _in_tens(each.gain)})
        for each in step.shifts
        if (each.cluster, each.attribute, each.group) in shown and max(each.lose, each.gain) >= LEAST_CELL
    ]
    return {"moved": _in_tens(step.moved), "liars_moved": _in_tens(step.liars_moved), "shifts": shifts}


def _in_tens(people: int) -> int:
    return people - people % LEAST_CELL


def _leakage(leakage: Leakage, cells: _Shown) -> dict[str, object]:
    """A warning may name a one-hot feature, and so quote a cell."""
    reason, warnings = leakage.reason, []
    if leakage.verdict is None and cells.guarded:
        reason = suppression.without_numbers(reason)
    if leakage.stand_in:
        warnings = ["some feature(s) stand in for the group"]
    elif leakage.warnings:
        warnings = [redaction.NO_MESSAGE]
    return {"reason": reason, "warnings": warnings}


def _remedy(remedy: Remedy) -> dict[str, object]:
    return {"balance": _rough(remedy.balance), "command": _command(remedy.command)}


def _deploy(deploy: Deploy, cells: _Shown) -> dict[str, object]:
    edits: dict[str, object] = {"obstacle": deploy.obstacle}
    if cells.guarded and deploy.obstacle:
        edits["obstacle"] = "the groups are too small for this guarantee with so many clusters"
    if cells.guarded and deploy.action == "repair":
        edits["balance"] = None
    return edits


def _shown(cells: list[Cell]) -> list[Cell]:
    """Every attribute has the same clusters, so they are hidden in all or in none."""
    clusters = list(dict.fromkeys(cell.cluster for cell in cells))
    tables, open_groups = [], set()
    for attribute in dict.fromkeys(cell.attribute for cell in cells):
        counts = {(cell.cluster, cell.group): cell.count for cell in cells if cell.attribute == attribute}
        groups = list(dict.fromkeys(group for _, group in counts))
        table = np.array([[counts.get((cluster, group), 0) for group in groups] for cluster in clusters])
        hidden = suppression.hidden_groups(table)
        if not hidden.all():
            tables.append(suppression.merged(table, hidden))
            open_groups |= {(attribute, groups[at]) for at in np.flatnonzero(~hidden)}
    if not tables:
        return []
    open_clusters = {clusters[at] for at in np.flatnonzero(~suppression.hidden_clusters(tables))}
    return [cell for cell in cells if cell.cluster in open_clusters and (cell.attribute, cell.group) in open_groups]


def _rough(score: float | None) -> float | None:
    return None if score is None else float(suppression.rough(score))


def _command(text: str | None) -> str | None:
    if text is None:
        return None
    return shlex.join(redaction.argument(*pair) for pair in pairwise(["", *shlex.split(text)]))
