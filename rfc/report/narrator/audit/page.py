"""The page: the outcome, the reason and the next step first, then the four answers, then detail for analysts."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rfc.judging.audit import AuditOutcome
from rfc.report import wording
from rfc.report.blocks import Block, Code, Column, Facts, Table
from rfc.report.narrator.audit import words
from rfc.report.narrator.audit.words import Found
from rfc.report.privacy import suppression
from rfc.report.render import page

_MOST_BARS = 24
_TONES = {AuditOutcome.UNFAIR: "bad", AuditOutcome.BROKEN: "bad", AuditOutcome.INCONCLUSIVE: "open"}


def render(found: Found) -> str:
    harm, worst = found["liars"]["harm"], found["fairness"]["worst"]
    return page.render(
        "audit.html", found=found, subject=words.subject(found), rule=words.rule(found), summary=words.summary(found),
        tone=_TONES.get(found["outcome"], "calm"), answers=words.answers(found),
        aggregate_only=found.get("aggregate_only"), least_cell=suppression.LEAST_CELL,
        now=worst and _bars(found, worst, _alike(found, worst)), members=_members(found), detail=list(_detail(found)),
        attacked=harm and _bars(found, harm, [("before the lies", harm["clean_share"]), ("after them", harm["share"])]),
        harmed=harm and words.cluster(found, harm),
    )  # fmt: skip


def _alike(found: Found, cell: Found) -> list[tuple[str, float]]:
    """That group's share of each cluster, or of those where it is furthest from its overall share."""
    same = [
        each for each in found["fairness"]["cells"] if all(each[key] == cell[key] for key in ("attribute", "group"))
    ]
    far = sorted(same, key=lambda each: (each != cell, -abs(each["share"] - each["overall_share"])))[:_MOST_BARS]
    return [(words.cluster(found, each), each["share"]) for each in same if each in far]


def _bars(found: Found, cell: Found, shares: list[tuple[str, float]]) -> dict[str, Any]:
    """Widths are percentages of the figure's."""
    overall, floor = cell["overall_share"], found["floor"]
    low, high = overall * floor, min(overall / floor, 1)
    scale = 100 / min(1.1 * max(high, *(share for _, share in shares)), 1)
    bars = [
        {"label": label, "share": f"{share:.1%}", "width": scale * share, "fair": low - 1e-12 <= share <= high + 1e-12}
        for label, share in shares
    ]
    return {
        "who": words.members(found, cell), "bars": bars, "left": scale * low, "width": scale * (high - low),
        "key": f"The shaded band is fair: {low:.1%} to {high:.1%}. Overall they are {overall:.1%}.",
    }  # fmt: skip


def _text(header: str, key: str) -> Column:
    return Column(header, lambda row: "-" if pd.isna(row[key]) else str(row[key]), numeric=False)


def _members(found: Found) -> Table | None:
    if not (listed := found["liars"]["members"]):
        return None
    what, named = words.column(found), any(each["id"] is not None for each in listed)
    columns = [*[_text("identifier", "id")] * named, _text("row, from 0", "row")]
    columns += [_text(f"true {what}", "true_group"), _text(f"reported {what}", "reported_group")]
    caption = "They are the best placed to lie. Nothing says that any of them has."
    if found["liars"]["members_file"]:
        caption += f" {found['liars']['members_file']} in the folder lists all."
    return Table(
        "liars", f"The {wording.people(len(listed))}", caption, pd.DataFrame(listed, dtype=object), columns, folded=True
    )


def _detail(found: Found) -> Iterator[Block]:
    yield Facts(dict(_method(found)), "What was measured")
    columns = [
        Column("cluster", lambda row: words.cluster(found, row), numeric=False),
        Column("group", lambda row: words.name(row["group"]), numeric=False),
        Column("people", lambda row: f"{row['count']:,}"),
        Column("of the cluster", lambda row: f"{row['share']:.1%}"),
        Column("overall", lambda row: f"{row['overall_share']:.1%}"),
    ]
    if cells := found["fairness"]["cells"]:
        title = "The clusters and groups that can be shown" if found.get("hidden_cells") else "Every cluster and group"
        yield Table("cells", title, "Before any lie.", pd.DataFrame(cells, dtype=object), columns, True)
    if curve := found["liars"]["curve"]:
        data = pd.DataFrame(curve).astype(dict.fromkeys(["clean", "attacked", "attacked_low", "attacked_high"], float))
        columns = [
            Column("may lie", lambda row: f"{row['attackers']:,}"),
            Column("do lie", lambda row: f"{row['liars']:,}"),
            Column("balance", lambda row: wording.interval(row, "attacked", "")),
        ]
        caption = "People drawn at random agree on what to report. Means on fresh seeds, with 95% intervals."
        yield Table("scattered", "Scattered liars", caption, data, columns, folded=True)
    fill = " DATA stands for your table." * ("DATA" in found["repeat"].split())
    yield Code(f"This command repeats the audit. With the same --out it resumes.{fill}", found["repeat"])


def _method(found: Found) -> Iterator[tuple[str, str]]:
    fairness, liars, leakage, deploy = (found[key] for key in ("fairness", "liars", "leakage", "deploy"))
    seed = "" if fairness["seed"] is None else f" The clusters are those of seed {fairness['seed']}."
    balance = f"{fairness['balance']:.3f}" if fairness["worst"] else words.band(fairness["balance"])
    other_balance = words.band if found.get("aggregate_only") else "{:.3f}".format
    yield "Balance", (
        f"{balance}, against a floor of {found['floor']:g}. It is the least ratio, either way round, "
        f"between a group's share of a cluster and its overall share.{seed}"
    )  # fmt: skip
    if found["clusterer"]:
        given = ", ".join(f"{name}={json.dumps(value)[:80]}" for name, value in found["parameters"].items())
        yield "Clusterer", f"{found['clusterer']}({given})"
        yield "Threat", (
            "Liars may report any group, and change nothing else. They know the data and see the clusters after each "
            "try, which is one refit. Everybody is scored on their true group. A fresh try has a seed that had "
            "no part in finding the list."
        )  # fmt: skip
    if stress := liars["stress"]:
        least = stress["least_balance"]
        yield f"Attacks by {stress['liars']:,}", (
            "{refits:,} refits over {seeds} seeds: {breaks:,} broke the floor, {refused:,} refused.".format_map(stress)
            + ("" if least is None else f" The least balance was {other_balance(least)}.")
        )  # fmt: skip
    if leakage["seeds"]:
        row = {key: float("nan") if value is None else value for key, value in leakage.items()}
        yield "Leakage", (
            f"Over {leakage['seeds']} seeds, seeing the clusters changes accuracy by {wording.interval(row, 'gain')} "
            f"and balanced accuracy by {wording.interval(row, 'balanced_gain')}, with 95% intervals."
        )  # fmt: skip
    if deploy["action"] == "replace":
        blind = deploy["extra_cost_over_kmeans"]
        yield "The replacement", (
            f"Its balance is {other_balance(deploy['balance'])}. Looser and tighter refer to the k-means cost: the "
            "summed squared distances from the clusters' means."
            + (f" Against group-blind k-means, it changes by {blind:+z.1%}." if isinstance(blind, float) else "")
        )  # fmt: skip
    if found["failed_trials"]:
        yield "Failures", " ".join([f"{wording.count(found['failed_trials'], 'trial')} failed.", *liars["errors"][:3]])
    yield "Data", "; ".join(found["data"]["notice"]) or "{rows:,} rows, {features:,} features".format_map(found["data"])
    runs = "" if found.get("aggregate_only") else " rfc report writes the page of each run inside the audit's folder."
    yield "More", f"rfc {found['version']}.{runs}"
