"""A fixed benchmark for fair clustering methods. benchmarks/leaderboard.md describes it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.auditing.request import choose
from rfc.engine import Stage, check_lasting, folder_names, one_ray, within
from rfc.judging.leaderboard import standings
from rfc.leaderboard.definition import Form
from rfc.leaderboard.measuring import measure
from rfc.report.blocks import Chart, Table
from rfc.report.narrator import leaderboard as display
from rfc.report.render.formats import as_text, files_of
from rfc.results.store import Store
from rfc.spec import RunSpec, with_keywords
from rfc.spec.names import FORMATS
from rfc.spec.values import listed
from rfc.victims.choosing import split_name

__all__ = ["Leaderboard", "run"]


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """Your methods beside the built-in ones.

    Attributes
    ----------
    form : Form
        The full one or the quick one.
    results : DataFrame
        A row for each method, data set and seed.
    entered : tuple of str
        The methods that were run here.
    """

    form: Form
    results: pd.DataFrame
    entered: tuple[str, ...] = ()

    @cached_property
    def standings(self) -> pd.DataFrame:
        """Means over seeds, with 95% intervals, by method and data set. The data set "all" has their means."""
        return standings(self.results, list(self.form.threats), self.form.floor)

    @cached_property
    def blocks(self) -> list[Table | Chart]:
        return display.blocks(self.standings, list(self.form.threats), self.entered)

    @property
    def title(self) -> str:
        return f"Leaderboard, version {self.form.version}, {self.form.name} form"

    def export(self, folder: str | PathLike[str], formats: str | Iterable[str] = FORMATS) -> list[Path]:
        """Write each table and figure in those of `formats` that suit it, and return the files."""
        return [
            write_whole(Path(folder).expanduser() / name, content) for name, content in files_of(self.blocks, formats)
        ]

    def save(self, folder: str | PathLike[str]) -> str:
        """Write the page, the results and every export into a folder or an address, and return where the page is."""
        store, results = Store(folder), self.results.apply(as_text).to_csv(index=False, lineterminator="\r\n")
        store.make("export")
        for name, content in files_of(self.blocks, FORMATS):
            store.write(f"export/{name}", content)
        store.write("leaderboard.csv", results.encode())
        store.write("leaderboard.html", display.page_of(self.title, self.blocks).encode(errors="replace"))
        return store.where("leaderboard.html")


@with_keywords
def run(
    clusterer: object = None, *, param: Any = None, quick: bool = False, where: RunSpec, progress: Stage | None = None
) -> Leaderboard:
    """Measure your methods, and set them beside the stored results of the built-in ones. Those are not run again.

    Parameters
    ----------
    clusterer : clusterer, list or mapping, optional
        As `rfc.audit` takes it, or a list of such, or a mapping from names to them. None runs nothing.
    param : mapping or list of str, optional
        Parameters for a single method, as a mapping or as NAME=VALUE texts.
    quick : bool, default=False
        The small form, on built-in data.
    progress : callable, optional
        Called with a stage's name, its steps that are done, and their total.

    Returns
    -------
    Leaderboard

    Examples
    --------
    >>> run("my_package:cluster", quick=True).standings  # doctest: +SKIP
    """
    form = Form.read(quick)
    stored, methods = form.stored(), _named(clusterer)
    if param and len(methods) != 1:
        raise InputError("parameters are for one method at a time")
    taken = set(stored.method)
    methods = {f"{name} (yours)" if name in taken else name: each for name, each in methods.items()}
    found = list(measure_all(form, methods, param, where, progress))
    return Leaderboard(form, pd.concat([*found, stored], ignore_index=True), tuple(methods))


def _named(given: object) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): each for name, each in given.items()}
    methods = listed(given) if isinstance(given, list | tuple | None) else [given]
    pairs = [
        split_name(each) if isinstance(each, str) else (getattr(each, "name", plugins.name_of(each)), each)
        for each in methods
    ]
    return dict(zip(plugins.numbered(str(name) for name, _ in pairs), (each for _, each in pairs), strict=True))


def measure_all(
    form: Form, methods: Mapping[str, Any], param: Any, where: RunSpec, progress: Stage | None
) -> Iterator[pd.DataFrame]:
    """Everything is checked before the first trial."""
    check_lasting(where.out)
    data = {name: form.load(name) for name in form.data} if methods else {}
    victims = {}
    for name, dataset in data.items():
        form.check(name, dataset)
        for label, method in methods.items():
            victim = choose(dataset, method, form.data[name]["k"], param)
            assert victim
            victim.model.check(dataset.X)
            victims[label, name] = replace(victim, name=label)
    folders = dict(zip(methods, folder_names(methods), strict=True))
    for (label, name), victim in victims.items():
        with one_ray(where, victim):
            yield measure(form, name, data[name], victim, within(where, f"runs/{folders[label]}/{name}"), progress)
