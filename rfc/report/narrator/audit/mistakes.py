"""Can honest mistakes make it unfair?"""

from collections.abc import Iterator
from dataclasses import replace

from rfc.judging.audit_answer import Answer, MistakeRate
from rfc.report.blocks import Block, Table
from rfc.report.narrator.audit import names
from rfc.report.wording import share


def blocks(answer: Answer) -> Iterator[Block]:
    honest = answer.liars.mistakes
    if honest is None:
        return
    if honest.error:
        yield f"Honest mistakes could not be tested: {honest.error}."
        return
    rates = honest.rates
    harmful = [each for each in rates if each.chance]
    yield _what_happened(answer, harmful[0]) if harmful else _nothing_happened(rates[-1])
    rows = [[f"{share(each.share)} ({each.records:,})", *_chance(each)] for each in rates]
    table = Table.of_text(["wrong records", "chance that it is unfair", "95% interval"], rows, name="mistakes")
    yield table if harmful else replace(table, title="The chance that honest mistakes make it unfair", folded=True)


def _what_happened(answer: Answer, rate: MistakeRate) -> str:
    outcomes = []
    if rate.breaks:
        outcomes.append(f"was unfair in {rate.breaks}")
    if rate.refused:
        outcomes.append(f"gave no clusters in {rate.refused}")
    return (
        f"Honest mistakes matter too. With a wrong {names.column(answer)} in {share(rate.share)} of the records, it "
        f"{' and '.join(outcomes)} of {rate.tries} tries."
    )


def _nothing_happened(rate: MistakeRate) -> str:
    if not rate.tries:
        return f"Honest mistakes in up to {share(rate.share)} of the records cannot make it unfair."
    return f"Honest mistakes in up to {share(rate.share)} of the records never made it unfair, in {rate.tries} tries."


def _chance(rate: MistakeRate) -> list[str]:
    if not rate.tries:
        return ["none", "proven"]
    return [f"{rate.chance:.0%}", f"{rate.chance_low:.0%} to {rate.chance_high:.0%}"]
