"""A report: the runs that it is about, and the files that it can become."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.datasets.table import listing
from rfc.judging.runs import JudgedRun, load_run
from rfc.report import wording
from rfc.report.blocks import Block, Chart, Notes, Section, Table
from rfc.report.evidence.attacks import Attacks
from rfc.report.evidence.leaks import Leaks
from rfc.report.evidence.trials import Evidence, is_quick
from rfc.report.narrator import provenance
from rfc.report.narrator.outline import Outline, section
from rfc.report.privacy import redaction
from rfc.report.render import page
from rfc.report.render.formats import files_of
from rfc.spec.names import FORMATS
from rfc.spec.values import Flag, checked, lookup, one_of, some

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kind = TypeVar("Kind", bound=Evidence)
_FILTERS = ("dataset", "clusterer", "objective", "fraction", "budget", "target", "metric", "tolerance", "adversary")


@dataclass(frozen=True, eq=False)
class Report:
    """The page, tables and figures of some runs. `build` makes one. Nothing is worked out before it is asked for.

    Attributes
    ----------
    tables : dict of DataFrame
        Every table's unrounded numbers, by the name of its exported file.
    figure_names : list of str
        The names that `figure` takes.
    html : str
        The whole page.
    """

    runs: Mapping[str, JudgedRun]
    only: Mapping[str, Sequence[Any]]
    aggregate_only: bool
    show_people: bool = False

    @cached_property
    def outline(self) -> Outline:
        attacks = self._evidence(Attacks, {name: run.attacks for name, run in self.runs.items()})
        leaks = self._evidence(Leaks, {name: run.leakage for name, run in self.runs.items()})
        return Outline(attacks, leaks, [name for name, run in self.runs.items() if is_quick(run)])

    def _evidence(self, kind: type[Kind], parts: Mapping[str, JudgedRun | None]) -> Kind | None:
        runs = {name: run for name, run in parts.items() if run is not None and run.about.trials}
        evidence = kind(runs, self.only, self.aggregate_only, self.show_people)
        return evidence if runs and len(evidence.planned) else None

    @cached_property
    def sections(self) -> list[Section]:
        about: list[Block] = [provenance.about(name, run, self.aggregate_only) for name, run in self.runs.items()]
        for evidence, model in [(self.outline.attacks, "clusterer"), (self.outline.leaks, "target")]:
            if evidence:
                about.append(provenance.parameters(evidence, model))
        again: list[Block] = []
        for name, run in self.runs.items():
            again += provenance.repeat(name if len(self.runs) > 1 else "the run", run, self.aggregate_only)
        if not self.aggregate_only:
            again.append(provenance.share(list(self.runs.values()), self.only))
        sections = [*self.outline.sections(), section("What was run", about), section("Reproduce", again)]
        return [each for each in sections if each.blocks]

    @property
    def _blocks(self) -> list[Block]:
        return [block for each in self.sections for block in each.blocks]

    @property
    def _charts(self) -> dict[str, Chart]:
        return {block.name: block for block in self._blocks if isinstance(block, Chart)}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table's unrounded numbers, by the name of its exported file."""
        return {block.name: block.data for block in self._blocks if isinstance(block, Table)}

    @property
    def figure_names(self) -> list[str]:
        """The names that `figure` takes."""
        return list(self._charts)

    def figure(self, name: str) -> "Figure":
        """Draw one of the figures.

        Parameters
        ----------
        name : str
            One of `figure_names`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from rfc.report.figures import drawing

        return drawing.figure(lookup(name, self._charts, "figure"))

    @cached_property
    def html(self) -> str:
        """The whole page."""
        data = dict.fromkeys(each.name for run in self.runs.values() for each in run.about.datasets)
        ended = sum(len(evidence.trials) for evidence in (self.outline.attacks, self.outline.leaks) if evidence)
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
        """Write the page.

        Parameters
        ----------
        path : path, optional
            An .html file. By default the page goes into the first run's folder.

        Returns
        -------
        str
            Where it is.
        """
        if path is None:
            first = next(iter(self.runs.values()))
            if first.path is None:
                raise InputError("the run was not kept in a folder, so say where the report should go")
            return first.save("report.html" if len(self.runs) == 1 else "comparison.html", self._bytes())
        return page.save(path, self._bytes(), private=not self.aggregate_only)

    def _bytes(self) -> bytes:
        return self.html.encode(errors="replace")  # a file's name need not be Unicode

    def export(self, folder: str | PathLike[str], formats: str | Iterable[str] = FORMATS) -> list[Path]:
        """Write each table and figure as a file.

        Parameters
        ----------
        folder : path
            For an aggregate-only report, it must be new or empty.
        formats : str or list of str, default all
            Any of csv, md and tex for tables, and of png and pdf for figures.

        Returns
        -------
        list of Path
        """
        folder = Path(folder).expanduser()
        if self.aggregate_only and folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; an aggregate-only export needs a new folder, so that all is safe")
        files = files_of(self._blocks, formats)
        return [write_whole(folder / name, content, private=not self.aggregate_only) for name, content in files]

    def _repr_html_(self) -> str:
        frame = 'title="rfc report" sandbox style="width: 100%; height: 80vh; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'


def build(
    *runs: Any, aggregate_only: bool = False, show_people: bool = False, only: Mapping[str, Any] | None = None
) -> Report:
    """The report of one run, or the comparison of several.

    Parameters
    ----------
    *runs : Run, Coalition or path
        Finished or not.
    aggregate_only : bool, default False
        Leave out everything about individuals, and hide small counts.
    show_people : bool, default False
        List the liars of a smallest coalition.
    only : dict, optional
        The settings to show, such as {"dataset": "digits", "fraction": [0.05, 0.15]}.

    Returns
    -------
    Report

    Examples
    --------
    >>> build("runs/attack", aggregate_only=True).save("shared.html")  # doctest: +SKIP
    """
    redaction.check_choice(aggregate_only, show_people)
    loaded = [_as_run(each) for each in some([run for each in runs for run in _listed(each)], "run")]
    named = dict(zip(_names(loaded), loaded, strict=True))
    chosen = {key: _matching(loaded, key, wanted) for key, wanted in (only or {}).items()}
    report = Report(
        named, chosen, checked(Flag, aggregate_only, "aggregate_only"), checked(Flag, show_people, "show_people")
    )
    if chosen and not (report.outline.attacks or report.outline.leaks):
        raise InputError(f"no trial matches on all of {', '.join(chosen)}")
    return report


def glance(run: JudgedRun) -> str:
    """What a notebook shows of a run: the verdict, the warnings and the chief table, with no figure."""
    outline = build(run).outline
    return page.render("glance.html", blocks=[*outline.conclusions, *outline.brief()], warnings=Notes(outline.warnings))


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _as_run(given: Any) -> JudgedRun:
    if isinstance(given, str | PathLike):
        return load_run(given)
    run = getattr(given, "run", given)
    if not isinstance(run, JudgedRun):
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
    present = dict.fromkeys(getattr(trial, key, None) for run in runs for trial in run.about.trials)
    known = {_spelling(value): value for value in present if value is not None}
    missing = [each for each in some(wanted, key) if _spelling(each) not in known]
    if missing:
        raise InputError(f"no trial has the {key} {missing[0]!r}; they have {listing(list(known.values())) or 'none'}")
    return [known[_spelling(each)] for each in some(wanted, key)]


def _spelling(value: Any) -> Any:
    try:
        return round(float(value), 9)
    except (TypeError, ValueError):
        return str(value)
