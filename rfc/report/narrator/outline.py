"""Which findings a report tells, and in what order: whole for the page, and briefly for a terminal or a notebook."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from rfc.report import wording
from rfc.report.blocks import TONES, Block, Chart, Conclusion, Note, Notes, Section, Table
from rfc.report.evidence import examples
from rfc.report.evidence.attacks import Attacks
from rfc.report.evidence.leaks import Leaks
from rfc.report.figures import charts, guesses, people
from rfc.report.narrator import attack, attack_tables, cautions, coalition_tables, leak_tables, threats, verdicts
from rfc.report.narrator import leaks as leak_words
from rfc.results.states import CoalitionStatus

_URGENCY = ("bad", "open", "calm")
_FEW_SUBJECTS, _FEW_SETTINGS, _MOST_BRIEF_ROWS = 6, 4, 60


@dataclass(frozen=True, eq=False)
class Outline:
    """`quick` names the runs that are the quick form of their job."""

    attacks: Attacks | None
    leaks: Leaks | None
    quick: list[str]

    @cached_property
    def conclusions(self) -> list[Conclusion]:
        """One for each kind of test, the gravest first. That one also says what else must not be missed."""
        found = []
        if self.attacks:
            found.append(attack.conclusion(self.attacks))
        if self.leaks:
            found.append(leak_words.conclusion(self.leaks))
        if not found:
            return [verdicts.not_started()]
        first, *rest = sorted(found, key=lambda each: _URGENCY.index(TONES[each.verdict]))
        asides = [f"Also: {each.headline}" for each in rest]
        if self.attacks:
            asides.append(cautions.of_crowding(self.attacks))
        if self._short and first.verdict != CoalitionStatus.BROKEN:  # a list of liars is checked on seeds of its own
            risk = "so its figures are rough" if TONES[first.verdict] == "bad" else "which can miss harm"
            asides.append(f"This was a short test, {risk}.")
        if self.warnings:
            asides.append(
                "Read the warning too." if len(self.warnings) == 1 else f"Read the {len(self.warnings):,} warnings too."
            )
        return [replace(first, caution=wording.joined(*asides)), *rest]

    @cached_property
    def _short(self) -> list[Note]:
        return list(cautions.of_effort(self.attacks, self.leaks))

    @cached_property
    def warnings(self) -> list[Note]:
        quick = "is the quick form of its job. It checks that the job runs, and its figures mean little."
        notes = [Note(f"{name} {quick}") for name in self.quick]
        if self.attacks:
            notes += cautions.of_attacks(self.attacks)
        if self.leaks:
            notes += cautions.of_leaks(self.leaks)
        return notes + self._short

    def brief(self) -> list[Block]:
        """The chief tables and notes, which the conclusions rest on."""
        attacks, leaks, blocks = self.attacks, self.leaks, list[Block]()
        if attacks and len(attacks.drawn):
            if len(attacks.subjects) <= _FEW_SUBJECTS:
                blocks += [coalition_tables.curve(attacks)] if attacks.coalitions else attack_tables.chief(attacks)
                blocks += [coalition_tables.counts(attacks), attack.details(attacks), coalition_tables.members(attacks)]
            if len(attacks.subjects) > 1:
                blocks.append(attack_tables.ranking(attacks))
        if leaks and len(leaks.trials):
            if len(leaks.summary) <= _FEW_SETTINGS:
                blocks.append(leak_tables.guessers(leaks))
            blocks.append(leak_tables.gains(leaks, brief=True))
            if len(leaks.models) <= _FEW_SUBJECTS:
                blocks.append(leak_words.details(leaks))
        return [_shortened(block) if isinstance(block, Table) else block for block in _filled(blocks)]

    def sections(self) -> Iterator[Section]:
        attacks, leaks = self.attacks, self.leaks
        verdict, threat = list[Block](self.conclusions), list[Block]()
        if attacks:
            threat.append(threats.of_attacks(attacks))
        if attacks and len(attacks.drawn):
            if len(attacks.subjects) > 1:
                verdict += [attack_tables.ranking(attacks), charts.ranking(attacks)]
            if len(attacks.subjects) > _FEW_SUBJECTS and "dataset" in attacks.varying:
                verdict.append(attack_tables.overview(attacks))
            verdict.append(attack.details(attacks))
        if leaks:
            threat.append(threats.of_leaks(leaks))
        if leaks and len(leaks.trials):
            verdict.append(leak_words.details(leaks))
        calm = "Nothing went wrong in this run. That does not show that the model is safe."
        yield section("Verdict", verdict)
        yield section("Threat model", threat)
        yield section("Warnings", [Notes(self.warnings, rest="the run's table of trials") if self.warnings else calm])
        if attacks and len(attacks.drawn):
            yield from _attack_sections(attacks)
        if leaks and len(leaks.trials):
            figures = [guesses.accuracy(leaks), guesses.guesses(leaks)]
            yield section("Leakage", [leak_tables.gains(leaks), *figures, leak_tables.guessers(leaks)])


def section(title: str, blocks: Iterable[Block]) -> Section:
    return Section(title, list(_filled(blocks)))


def _filled(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case "" | Chart(panels=[]) | Notes(items=[]):
                continue
            case Table() if block.data.empty:
                continue
        yield block


def _shortened(table: Table) -> Table:
    more = len(table.data) - _MOST_BRIEF_ROWS
    caption = f"The report has {more:,} more. {table.caption}" if more > 0 else table.caption
    return replace(table, data=table.data[:_MOST_BRIEF_ROWS], caption=caption, folded=False)


def _attack_sections(attacks: Attacks) -> Iterator[Section]:
    """A coalition's own list and picture come before the figures on attackers who were drawn at random."""
    attacked, scored = bool(attacks.subjects), bool(len(attacks.seeds))
    inside = section("Inside the clusters", _inside(attacks) if attacked and scored else [])
    scores: list[Block] = [*attack_tables.scores(attacks)]
    if attacks.coalitions:
        yield section("The liars", [coalition_tables.members(attacks), coalition_tables.counts(attacks)])
        yield inside
        aside = "These scores and figures are for attackers drawn at random, not for one list of liars."
        if any(found.curve for found in attacks.coalitions.values()):
            scores = [aside, coalition_tables.curve(attacks), *scores]
    yield section("Scores", scores)
    figures = []
    if attacked:
        compared = [attack_tables.verdicts(attacks), attack_tables.comparisons(attacks)]
        if len(attacks.started) > 1:
            compared.append(attack_tables.run_differences(attacks))
        yield section("Comparisons", compared)
        figures = [charts.fairness, charts.ratio]
        if not attacks.hides_counts:  # it draws single clusterings' exact scores
            figures.append(charts.queries)
    if scored:
        yield section("Figures", [chart(attacks) for chart in (*figures, charts.tradeoff)])
    if not attacks.coalitions:
        yield inside


def _inside(attacks: Attacks) -> list[Block]:
    try:
        found, omitted = examples.examples(attacks)
    except examples.NoExample as reason:
        return [f"The clusters before and after the lies are not drawn, because {reason}."]
    close: list[Block] = [*people.shares(found, omitted)]
    return close if attacks.aggregate_only else [*close, people.picture(found, omitted)]
