"""An audit for a reader with no machine learning. The terminal, the page and the JSON's summary all come from here.

Each of its four questions has a module, whose `section` answers it and whose `facts` are its detail for analysts.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rfc.judging.audit_answer import Answer, Doubt
from rfc.judging.setting import CROWDED_SHARE
from rfc.report.blocks import Block, Conclusion, Facts, Section
from rfc.report.narrator import sentences
from rfc.report.narrator.audit import fairness, leaks, liars, names, outcome, remedy, segments
from rfc.report.privacy.suppression import LEAST_CELL
from rfc.report.wording import count, people


class Story(NamedTuple):
    """A terminal gets all but `privacy` and `detail`."""

    title: str
    conclusion: Conclusion
    rule: str
    privacy: str
    questions: list[Section]
    detail: Section


def narrate(answer: Answer) -> Story:
    summary = outcome.summary(answer)
    headline = f"{answer.outcome.upper()}. {summary.headline}"
    conclusion = Conclusion(answer.outcome, headline, summary.reason, summary.next_step, caution=_caution(answer))
    sections = [topic.section(answer) for topic in (fairness, liars, leaks, remedy)]
    questions = [Section(f"{number}. {each.title}", each.blocks) for number, each in enumerate(sections, 1)]
    if answer.segments:
        questions.insert(0, segments.section(answer))
    detail = Section("Detail for analysts", list(_detail(answer)))
    return Story(_title(answer), conclusion, fairness.rule(answer), _privacy(answer), questions, detail)


def _title(answer: Answer) -> str:
    data = answer.data
    if answer.clusterer:
        what = names.name(answer.clusterer)
    else:
        what = f"the column {names.name(data.clusters_column or 'of clusters')}"
    size = f"{people(data.rows)} in {count(answer.fairness.clusters, 'cluster')}"
    return f"Audit of {what} on {names.name(data.name)}: {size}"


def _caution(answer: Answer) -> str:
    share = answer.fairness.largest_share
    if share is None or share <= CROWDED_SHARE or answer.doubt == Doubt.ONE_CLUSTER:
        return ""
    return sentences.crowded(share)


def _privacy(answer: Answer) -> str:
    if not answer.aggregate_only:
        holds = "names individuals" if answer.liars.members else "names nobody, but may count few people"
        return f"This page {holds}; to share it, use --aggregate-only."
    text = "Everything about individuals is left out of this page."
    if answer.hidden_cells:
        text += f" So are counts of under {LEAST_CELL} people, and the figures that would give them away."
    return text


def _detail(answer: Answer) -> Iterator[Block]:
    facts = {term: text for topic in (fairness, liars, leaks, remedy) for term, text in topic.facts(answer)}
    data = answer.data
    facts["Data"] = "; ".join(data.notice) or f"{data.rows:,} rows, {data.features:,} features"
    facts["More"] = f"rfc {answer.version}."
    if not answer.aggregate_only:
        facts["More"] += " rfc report writes the page of each run inside the audit's folder."
    yield Facts(facts, "What was measured")
    yield names.command("This command repeats the audit.", answer.repeat)
