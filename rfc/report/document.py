"""A report: its sections in order, and the files that it can become."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.datasets.table import listing
from rfc.judging.coalition import CoalitionStatus
from rfc.judging.runs import JudgedRun, load_run
from rfc.judging.verdicts import Verdict
from rfc.report import wording
from rfc.report.blocks import Block, Chart, Conclusion, Note, Notes, Section, Table
from rfc.report.evidence import examples
from rfc.report.evidence.attacks import Attacks
from rfc.report.evidence.trials import Evidence, is_quick
from rfc.report.figures import charts, people
from rfc.report.narrator import cautions, exposure, findings, guessing, liars, outcome, provenance, tables
from rfc.report.privacy import redaction
from rfc.report.render import page
from rfc.report.render.formats import files_of
from rfc.spec.names import FORMATS
from rfc.spec.values import Flag, checked, lookup, one_of, some

_URGENCY = ("bad", "open", "calm")
_FILTERS = ("dataset", "clusterer", "objective", "fraction", "budget", "target", "metric", "tolerance", "adversary")


@dataclass(frozen=True, eq=False)
class Report:
    """What `build` returns. Nothing is worked out or drawn before it is asked for."""

    runs: Mapping[str, JudgedRun]
    only: Mapping[str, Sequence[Any]]
    aggregate_only: bool
    show_people: bool = False

    @cached_property
    def _attacks(self) -> Attacks | None:
        return self._evidence(Attacks, {name: run.attacks for name, run in self.runs.items()})

    @cached_property
    def _audits(self) -> Evidence | None:
        return self._evidence(Evidence, {name: run.leakage for name, run in self.runs.items()})

    def _evidence(self, kind: type[Evidence], parts: Mapping[str, JudgedRun | None]) -> Any:
        runs = {name: run for name, run in parts.items() if run is not None and run.metadata["trials"]}
        evidence = kind(runs, self.only, self.aggregate_only, self.show_people)
        return evidence if runs and len(evidence.planned) else None

    def _verdicts(self) -> list[Block]:
        attacks, audits = self._attacks, self._audits
        outcomes = [outcome.of_attacks(attacks)] if attacks else []
        outcomes += [exposure.of_audits(audits)] if audits else []
        if not outcomes:
            step = "Let the run go on. If it has stopped, start it again with the same folder."
            return [
                Conclusion(
                    Verdict.INCONCLUSIVE,
                    "No trial has started, so there is no verdict yet.",
                    "Nothing has been tested.",
                    step,
                )
            ]
        first, *rest = sorted(outcomes, key=lambda each: _URGENCY.index(page.TONES[each.verdict]))
        asides = [f"Also: {each.headline}" for each in rest] + [_caution(first, self._warnings.items)]
        details = [*(findings.details(attacks) if attacks else []), *(guessing.details(audits) if audits else [])]
        return [replace(first, caution=" ".join(asides).strip()), *rest, *details]

    @cached_property
    def _warnings(self) -> Notes:
        notes = [
            Note(f"{name} is the quick form of its job. It checks that the job runs, and its figures mean little.")
            for name, run in self.runs.items()
            if is_quick(run)
        ]
        notes += cautions.of_attacks(self._attacks) if self._attacks else []
        notes += guessing.warnings(self._audits) if self._audits else []
        calm = "Nothing went wrong in this run. That does not show that the model is safe."
        return Notes(notes, caption="" if notes else calm, rest="the run's table of trials")

    @cached_property
    def sections(self) -> list[Section]:
        attacks, audits = self._attacks, self._audits
        threats: list[Block] = [findings.threat_model(attacks)] if attacks else []
        threats += [guessing.threat_model(audits)] if audits else []
        sections = [
            Section("Verdict", self._verdicts()),
            Section("Threat model", threats),
            Section("Warnings", [self._warnings]),
        ]
        if attacks and len(attacks.drawn):
            sections += _attack_sections(attacks)
        if audits and len(audits.trials):
            sections += [
                Section("Leakage", [guessing.gains(audits), *guessing.charts(audits), guessing.guessers(audits)])
            ]
        about: list[Block] = [provenance.about(name, run, self.aggregate_only) for name, run in self.runs.items()]
        about += [
            provenance.parameters(kind, key) for kind, key in [(attacks, "clusterer"), (audits, "target")] if kind
        ]
        again = [
            code
            for name, run in self.runs.items()
            for code in provenance.commands(name if len(self.runs) > 1 else "the run", run, self.aggregate_only)
        ]
        sections += [Section("What was run", about), Section("Reproduce", again)]
        filled = [Section(title, list(filter(_has_content, blocks))) for title, blocks in sections]
        return [section for section in filled if section.blocks]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table's unrounded numbers, by the name of its exported file."""
        return {table.name: table.data for table in self._blocks(Table)}

    @property
    def figure_names(self) -> list[str]:
        return [chart.name for chart in self._blocks(Chart)]

    def figure(self, name: str) -> Any:
        """One of `figure_names` as a matplotlib figure."""
        from rfc.report.figures import drawing

        return drawing.figure(lookup(name, {chart.name: chart for chart in self._blocks(Chart)}, "figure"))

    def _blocks(self, kind: Any) -> list[Any]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, kind)]

    @cached_property
    def html(self) -> str:
        """The whole page."""
        data = dict.fromkeys(each["name"] for run in self.runs.values() for each in run.metadata["datasets"])
        ended = sum(len(evidence.trials) for evidence in (self._attacks, self._audits) if evidence)
        scope = [f"{wording.count(ended, 'trial')} on {listing(list(self.only.get('dataset', data)))}."]
        tidy = redaction.name if self.aggregate_only else str
        scope += [f"Only {key} {listing([tidy(str(each)) for each in chosen])}." for key, chosen in self.only.items()]
        return page.render(
            "page.html",
            title=listing(list(self.runs)),
            scope=" ".join(scope),
            sections=self.sections,
            aggregate_only=self.aggregate_only,
            personal="people" in self.figure_names or "liars" in self.tables,
            names_people="liars" in self.tables,
        )

    def save(self, path: str | PathLike[str] | None = None) -> str:
        """Write the page, and return where. By default that is the first run's folder."""
        if path is None:
            first = next(iter(self.runs.values()))
            if first.path is None:
                raise InputError("the run was not kept in a folder, so say where the report should go")
            return first.save("report.html" if len(self.runs) == 1 else "comparison.html", self._bytes())
        return page.save(path, self._bytes(), private=not self.aggregate_only)

    def _bytes(self) -> bytes:
        return self.html.encode(errors="replace")  # a file's name need not be Unicode

    def export(self, folder: str | PathLike[str], formats: str | Iterable[str] = FORMATS) -> list[Path]:
        """Write each table and figure in those of `formats` that suit it, and return the files."""
        folder = Path(folder).expanduser()
        if self.aggregate_only and folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; an aggregate-only export needs a new folder, so that all is safe")
        files = files_of(self._blocks(Table | Chart), formats)
        return [write_whole(folder / name, content, private=not self.aggregate_only) for name, content in files]

    def _repr_html_(self) -> str:
        frame = 'title="rfc report" sandbox style="width: 100%; height: 80vh; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'


def build(
    *runs: Any, aggregate_only: bool = False, show_people: bool = False, only: Mapping[str, Any] | None = None
) -> Report:
    """The report of one run, or the comparison of several.

    Args:
        runs: Runs, coalitions or run folders, finished or not.
        aggregate_only: Leave out everything about individuals, and hide small counts.
        show_people: List the liars of a smallest coalition.
        only: The settings to show, such as {"dataset": "digits", "fraction": [0.05, 0.15]}.
    """
    redaction.check_choice(aggregate_only, show_people)
    loaded = [_as_run(each) for each in some([run for each in runs for run in _listed(each)], "run")]
    named = dict(zip(_names(loaded), loaded, strict=True))
    chosen = {key: _matching(loaded, key, wanted) for key, wanted in (only or {}).items()}
    report = Report(
        named, chosen, checked(Flag, aggregate_only, "aggregate_only"), checked(Flag, show_people, "show_people")
    )
    if chosen and not (report._attacks or report._audits):
        raise InputError(f"no trial matches on all of {', '.join(chosen)}")
    return report


def glance(run: JudgedRun) -> str:
    """What a notebook shows of a run: the verdict, the warnings and the chief table, with no figure."""
    report = build(run)
    attacks, audits = report._attacks, report._audits
    blocks = report._verdicts()
    if attacks and len(attacks.drawn):
        blocks += [liars.other_counts(attacks), tables.coalition(attacks)]
        blocks += [table for table in tables.scores(attacks) if not table.folded][:1]
    if audits and len(audits.trials):
        blocks += [guessing.gains(audits)]
    return page.render("glance.html", blocks=list(filter(_has_content, blocks)), warnings=report._warnings)


def _caution(found: Conclusion, warnings: Sequence[Note]) -> str:
    if not warnings:
        return ""
    short = any(note.title in (cautions.FEW_QUERIES, cautions.FEW_SEEDS) for note in warnings)
    short = short and found.verdict != CoalitionStatus.BROKEN  # its list was checked on many seeds of its own
    which = "the warning" if len(warnings) == 1 else f"the {len(warnings):,} warnings"
    risk = "so its figures are rough" if page.TONES[found.verdict] == "bad" else "which can miss harm"
    return f"This was a short test, {risk}. " * short + f"Read {which} below."


def _attack_sections(attacks: Attacks) -> Iterator[Section]:
    """A coalition's own list and picture come before the figures on attackers who were drawn at random."""
    attacked, sought = bool(len(attacks.cases)), bool(attacks.coalitions)
    inside = Section("Inside the clusters", _inside(attacks) if attacked and len(attacks.seeds) else [])
    if sought:
        yield Section("The liars", [*liars.members(attacks), liars.other_counts(attacks)])
        yield inside
    aside = Notes([], caption="These scores and figures are for attackers drawn at random, not for one list of liars.")
    yield Section("Scores", [*[aside] * sought, tables.coalition(attacks), *tables.scores(attacks)])
    if attacked:
        compared = [tables.verdicts, tables.comparisons, *[tables.run_differences] * (len(attacks.started) > 1)]
        yield Section("Comparisons", [table(attacks) for table in compared])
    if len(attacks.seeds):
        drawn = [charts.fairness, charts.ratio] if attacked else []
        if attacked and not attacks.hides_counts:  # it draws single clusterings' exact scores
            drawn.append(charts.queries)
        yield Section("Figures", [chart(attacks) for chart in (*drawn, charts.tradeoff)])
    if not sought:
        yield inside


def _inside(attacks: Attacks) -> list[Block]:
    try:
        found, omitted = examples.examples(attacks)
    except examples.NoExample as reason:
        return [Notes([], caption=f"The clusters before and after the lies are not drawn, because {reason}.")]
    close: list[Block] = [*people.shares(found, omitted)]
    return close if attacks.aggregate_only else [*close, people.picture(found, omitted)]


def _has_content(block: Block) -> bool:
    return bool(len(block.data) if isinstance(block, Table) else block.panels if isinstance(block, Chart) else True)


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _as_run(given: Any) -> JudgedRun:
    if isinstance(given, str | PathLike):
        return load_run(given)
    if not isinstance(run := getattr(given, "run", given), JudgedRun):
        raise InputError(f"a report needs runs or their folders, not {type(given).__name__}")
    return run


def _names(runs: Sequence[JudgedRun]) -> list[str]:
    """The folders' names, with as many of their parents as it takes to tell them apart."""
    paths = [str(run.path or "unsaved").partition("?")[0] for run in runs]
    for depth in range(1, max(len(Path(path).parts) for path in paths) + 1):
        names = ["/".join(Path(path).parts[-depth:]) for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    return plugins.numbered(names)


def _matching(runs: Sequence[JudgedRun], key: str, wanted: Any) -> list[Any]:
    """The trials' own values, which may be given as text."""
    one_of(key, _FILTERS, "setting")
    present = dict.fromkeys(trial.get(key) for run in runs for trial in run.metadata["trials"])
    known = {_spelling(value): value for value in present if value is not None}
    if missing := [each for each in some(wanted, key) if _spelling(each) not in known]:
        raise InputError(f"no trial has the {key} {missing[0]!r}; they have {listing(list(known.values())) or 'none'}")
    return [known[_spelling(each)] for each in some(wanted, key)]


def _spelling(value: Any) -> Any:
    try:
        return round(float(value), 9)
    except (TypeError, ValueError):
        return str(value)
