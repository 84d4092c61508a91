"""What the lies do to people."""

from collections.abc import Iterator

import pandas as pd

from rfc.judging.audit_answer import Answer, Damage, Shift
from rfc.report.blocks import Block, Column, Headcounts, Table
from rfc.report.narrator.audit import names
from rfc.report.privacy.suppression import LEAST_CELL
from rfc.report.wording import count


def blocks(answer: Answer) -> Iterator[Block]:
    steps = answer.severity
    if not steps:
        return
    sentences = [_moved(answer, steps[0], "With these lies"), _motive(answer, steps[0])]
    if len(steps) > 1:
        sentences.append(_moved(answer, steps[-1], f"With {count(steps[-1].liars, 'liar')}"))
    yield " ".join(sentences)
    if len(steps) > 1:
        rows = [(count(each.liars, "liar"), each.moved, _amount(answer, each.moved)) for each in steps]
        caption = "The first list is the shortest found to make it unfair. Only the lies differ between the fits."
        yield Headcounts("Honest people who are moved to another cluster", caption, rows)
    if any(each.shifts for each in steps):
        yield _shifts(answer)


def _moved(answer: Answer, step: Damage, lead: str) -> str:
    if step.moved == 0 and not answer.aggregate_only:
        return f"{lead}, no honest person changes cluster."
    if step.moved == 1:
        return f"{lead}, 1 honest person changes cluster."
    text = f"{lead}, {_amount(answer, step.moved)} honest people change cluster"
    changes = []
    loss = max(step.shifts, key=lambda each: each.lose, default=None)
    if loss and loss.lose > 1:
        changes.append(_change(answer, loss, loss.lose, "lose"))
    gain = max(step.shifts, key=lambda each: each.gain, default=None)
    if gain and gain.gain > 1 and step is answer.severity[0]:
        changes.append(_change(answer, gain, gain.gain, "gain"))
    return f"{text}: {', and '.join(changes)}." if changes else f"{text}."


def _change(answer: Answer, shift: Shift, amount: int, verb: str) -> str:
    where = names.cluster(answer, shift)
    return f"{_amount(answer, amount)} {names.members(answer, shift)} {verb} a place in {where}"


def _motive(answer: Answer, step: Damage) -> str:
    if step.liars_moved == 0 and not answer.aggregate_only:
        return "No liar changes cluster, so they gain no place by it."
    if step.liars_moved == 0:
        return f"Fewer than {LEAST_CELL} of the liars change cluster, if any."
    verb = "ends" if step.liars_moved == 1 else "end"
    return f"Of the liars, {_amount(answer, step.liars_moved)} {verb} up in another cluster, which could be a motive."


def _amount(answer: Answer, people: int) -> str:
    """A shared answer has them cut to the step below."""
    if not answer.aggregate_only:
        return f"{people:,}"
    return f"{people:,} to {people + LEAST_CELL - 1:,}" if people else f"under {LEAST_CELL}"


def _shifts(answer: Answer) -> Table:
    rows = []
    for step in answer.severity:
        rows += [dict(shift, liars=step.liars, place=names.cluster(answer, shift)) for shift in step.shifts]
    columns = [
        Column("liars", lambda row: f"{row['liars']:,}"),
        Column("cluster", lambda row: row["place"], numeric=False),
        Column("group", lambda row: names.name(row["group"]), numeric=False),
        Column("lose it", lambda row: _amount(answer, row["lose"])),
        Column("gain it", lambda row: _amount(answer, row["gain"])),
    ]
    caption = "Only honest people are counted, in their true groups."
    data = pd.DataFrame(rows, dtype=object)
    return Table("severity", "Who loses and gains each cluster", caption, data, columns, folded=True)
