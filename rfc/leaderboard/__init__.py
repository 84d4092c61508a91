"""A fixed benchmark for fair clustering methods. benchmarks/leaderboard.md describes it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from rfc import checks, datasets
from rfc._util.errors import InputError
from rfc._util.files import write_whole
from rfc.datasets import Dataset
from rfc.engine import Stage, check_lasting, folder_names, one_ray, within
from rfc.judging.leaderboard import OVERALL, curves, standings
from rfc.leaderboard.definition import Form
from rfc.leaderboard.entries import Method, entered
from rfc.leaderboard.ground import Ground
from rfc.leaderboard.measuring import Contest
from rfc.report.blocks import Block
from rfc.report.narrator.leaderboard import Telling
from rfc.report.render import page
from rfc.report.render.formats import as_text, files_of
from rfc.results.store import Store
from rfc.spec import DataSpec, RunSpec, TableSpec, with_keywords
from rfc.spec.audit import DEFAULT_CLUSTERER
from rfc.spec.names import FORMATS
from rfc.study.data import sample

__all__ = ["Leaderboard", "run"]

_LEAST_ROWS = 100


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """Your methods beside the built-in ones.

    Attributes
    ----------
    form : Form
        The full one or the quick one.
    results : DataFrame
        A row for each method, setting, data set and seed.
    entered : tuple of str
        Your methods.
    """

    form: Form
    results: pd.DataFrame
    entered: tuple[str, ...] = ()

    @cached_property
    def standings(self) -> pd.DataFrame:
        """Each method's score and best setting on each data set. The data set "all" sums up the fixed ones."""
        return standings(self.results, list(self.form.clusters), self.form.ranks)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each setting's figures on each data set: those of the middle seed, and of the lowest and the highest."""
        return curves(self.results)

    @cached_property
    def telling(self) -> Telling:
        form = self.form
        title = f"Leaderboard, version {form.version}, {form.name} form"
        return Telling(title, self.standings, self.curves, list(form.clusters), self.entered, form.references)

    @cached_property
    def blocks(self) -> list[Block]:
        return self.telling.blocks()

    def page(self) -> str:
        return page.render("leaderboard.html", title=self.telling.title, blocks=self.blocks)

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
        store.write("leaderboard.html", self.page().encode(errors="replace"))
        return store.where("leaderboard.html")


@with_keywords
def run(
    clusterer: object = None,
    *,
    param: Mapping[str, object] | Sequence[str] | None = None,
    settings: Sequence[Mapping[str, object] | str] | None = None,
    quick: bool = False,
    data: object = None,
    k: int | None = None,
    table: TableSpec,
    where: RunSpec,
    progress: Stage | None = None,
) -> Leaderboard:
    """Measure your methods, and set them beside the stored results of the built-in ones.

    Parameters
    ----------
    clusterer : clusterer, list or mapping, optional
        As `rfc.audit` takes it, or a list of such, or a mapping from names to them.
    param : mapping or list of str, optional
        Parameters for a single method, as a mapping or as NAME=VALUE texts.
    settings : list of mapping, optional
        Up to three sets of further parameters for it. Each gives a point of its curve.
    quick : bool, default=False
        Only check that your methods run, on small built-in data. Without any, it runs `fair-kmeans`.
    data : str, path or table, optional
        A data set of your own, on which the built-in methods are measured too. It takes no part in the ranks.
    k : int, optional
        The number of clusters in it.
    progress : callable, optional
        Called with a stage's name, its steps that are done, and their total.

    Returns
    -------
    Leaderboard

    Examples
    --------
    >>> run("my_package:cluster", settings=[{"slack": 0.1}, {"slack": 0.02}]).standings  # doctest: +SKIP
    """
    form = Form.read(quick)
    stored = form.stored()
    if quick and clusterer is None:
        clusterer = DEFAULT_CLUSTERER
    methods = entered(clusterer, param, settings, taken={*stored.method, *(form.settings if form.ranks else ())})
    check_lasting(where.out)
    plans = [_Plan(name, form.load(name), count, methods) for name, count in form.clusters.items() if methods]
    for plan in plans:
        form.check(plan.name, plan.data)
    if data is not None:
        plans.append(_own_plan(form, data, k, table, methods))
    elif k is not None or table.stated():
        raise InputError("-k and the options for reading a table are for a data set of your own; give it with --data")
    found = _measured(form, plans, where, progress)
    results = pd.concat([each for each in (*found, stored) if len(each)], ignore_index=True)
    return Leaderboard(form, results, tuple(each.name for each in methods))


class _Plan:
    """A data set and its entries. Everything is checked before the first trial."""

    def __init__(self, name: str, data: Dataset, k: int, methods: Sequence[Method]) -> None:
        self.name, self.data, self.k = name, data, k
        self.entries = [entry for method in methods for entry in method.entries(data, k)]


def _own_plan(form: Form, source: object, k: int | None, table: TableSpec, methods: list[Method]) -> _Plan:
    data = datasets.load(source, spec=DataSpec(**dict(table)))
    if k is None or k < 2:
        raise InputError("give the number of clusters for your data set with -k, which must be at least 2")
    if not checks.sensitive(data.sensitive_features).plain:
        raise InputError("the leaderboard takes neither separate attributes nor missing groups")
    if len(data.X) < _LEAST_ROWS or not data.X.var(axis=0).any():
        raise InputError(f"a data set for the leaderboard needs at least {_LEAST_ROWS} rows, and features that vary")
    name = f"{data.name} (yours)" if data.name in (OVERALL, *form.clusters) else data.name
    rivals = built_in(form) if form.ranks else []
    return _Plan(name, sample(data, form.rows) if len(data.X) > form.rows else data, k, [*methods, *rivals])


def built_in(form: Form) -> list[Method]:
    return [Method(name, name, settings, {}) for name, settings in form.settings.items()]


def _measured(form: Form, plans: Sequence[_Plan], where: RunSpec, progress: Stage | None) -> list[pd.DataFrame]:
    found = []
    with ExitStack() as stack:
        if plans:
            victims = [each.victim for each in plans[-1].entries]
            stack.enter_context(one_ray(where, max(victims, key=lambda each: (each.is_users, each.model.n_threads))))
        for plan, folder in zip(plans, folder_names(each.name for each in plans), strict=True):
            ground = Ground.of(form, plan.name, plan.data, plan.k, where)
            contest = Contest(ground, within(where, f"runs/{folder}"), progress)
            found.append(contest.measure(plan.entries, form.stored_lists(plan.name))[0])
    return found
