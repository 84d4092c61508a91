"""Does it give away people's groups?"""

import math
from collections.abc import Iterator

from rfc.judging.audit_answer import Answer, Leakage
from rfc.judging.verdicts import Verdict
from rfc.report.blocks import Block, Section
from rfc.report.narrator import sentences
from rfc.report.narrator.audit import names
from rfc.report.wording import interval


def section(answer: Answer) -> Section:
    leakage, what = answer.leakage, names.column(answer)
    blocks: list[Block] = [_verdict(leakage), *(f"Warning: {warning}." for warning in leakage.warnings)]
    figures = " ".join(_guesses(leakage, what))
    if figures:
        blocks.append(figures)
    return Section(f"Does it give away people's {what}?", blocks)


def facts(answer: Answer) -> Iterator[tuple[str, str]]:
    leakage = answer.leakage
    if leakage.seeds:
        row = {key: math.nan if value is None else value for key, value in leakage}
        text = (
            f"The outsider knows the groups of {leakage.known:.0%} of the people. Over {leakage.seeds} seeds, seeing "
            f"the clusters changes accuracy by {interval(row, 'gain')} and balanced accuracy by "
            f"{interval(row, 'balanced_gain')}, with 95% intervals."
        )
        yield "Leakage", text


def _verdict(leakage: Leakage) -> str:
    match leakage.verdict:
        case None:
            return f"This could not be tested: {leakage.reason}."
        case Verdict.LEAKS:
            return "Yes. Treat people's clusters as being as private as the groups themselves."
        case Verdict.NO_LEAKAGE:
            return "None was found, though a cleverer guesser may exist."
    return f"It is not settled, so do not assume that it is private: {leakage.reason}."


def _guesses(leakage: Leakage, what: str) -> Iterator[str]:
    if leakage.accuracy is None or leakage.accuracy_without is None:
        return
    yield sentences.guesses(what, "the clusters", leakage.accuracy_without, leakage.accuracy)
    falls_on_small_groups = (leakage.balanced_gain or 0) > 2 * (leakage.gain or 0)
    if leakage.verdict == Verdict.LEAKS and falls_on_small_groups:
        yield sentences.guesses_alike(leakage.balanced_accuracy_without or 0, leakage.balanced_accuracy or 0)
    if leakage.moved_share and leakage.moved_accuracy is not None and leakage.moved_accuracy_without is not None:
        yield sentences.guesses_of_moved(leakage.moved_share, leakage.moved_accuracy_without, leakage.moved_accuracy)
