"""What is to be audited, checked before any work starts."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd

from rfc import checks, datasets
from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.fingerprint import fingerprint
from rfc.checks import Categories, MatrixLike
from rfc.clustering import Clusterer
from rfc.datasets import Dataset
from rfc.datasets.population import Population
from rfc.datasets.survey import Survey
from rfc.judging.audit_answer import DATA, GroupUse, Member
from rfc.metrics.probable import Probable
from rfc.poisoning.data import AttackData
from rfc.spec import AttackSpec, DataSpec
from rfc.spec.audit import DEFAULT_CLUSTERER, AuditSpec, parse_param
from rfc.spec.base import as_flags
from rfc.spec.data import SurveySpec
from rfc.spec.values import count_of, listed
from rfc.threats.selection import group_codes
from rfc.victims import Victim, as_victim, own
from rfc.victims.choosing import assign, build, settings_for


def choose(
    data: Dataset, clusterer: Any, k: int | None, param: Mapping[str, Any] | Sequence[str] | None
) -> Victim | None:
    """None for clusters that exist already."""
    if data.clusters is not None:
        if clusterer is not None or param:
            raise InputError("an audit takes a clusterer or a column of clusters, not both")
        found = len(checks.categories(data.clusters, "clusters").names)
        if k not in (None, found):
            raise InputError(f"the column holds {found:,} clusters, so k cannot be {k}")
        return None
    if isinstance(param, Mapping):
        settings = [("", name, value) for name, value in param.items()]
    else:
        settings = list(map(parse_param, listed(param)))
    if clusterer is None or isinstance(clusterer, str):
        name = clusterer or DEFAULT_CLUSTERER
        return as_victim(build(name, data, k, assign([name], settings_for([name], settings))[name], "-k"))
    if isinstance(clusterer, list | tuple):
        raise InputError("an audit takes one clusterer at a time")
    chosen = {name: value for _, name, value in settings}
    count = own.count_parameter(clusterer)
    if k is not None and count:
        chosen[count] = k
    return as_victim(own.configure(clusterer, chosen) if chosen else clusterer)


@dataclass(frozen=True, eq=False)
class AuditRequest:
    """The data was read from `source` as `reading` says. `called` is the name that the clusterer was given by.

    `table` is what the clusterer gets in place of the encoded features.
    """

    survey: Survey
    victim: Victim | None
    spec: AuditSpec
    source: object  # a file, a named data set or a table. None or a Dataset if it cannot be read again
    reading: DataSpec
    called: str | None = None
    table: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        checks.groups(self.data.sensitive_features)
        if (self.wanted or 0) >= self.n_rows:
            raise InputError(f"it cannot survive {self.wanted:,} liars, because there are only {self.n_rows:,} rows")
        if self.victim and self.victim.model.n_clusters == 1 and not self.victim.takes_any_features:
            raise InputError("one cluster is always fair, so an audit needs a k of at least 2")
        if not self.victim and not 1 < len(self.existing.names) <= self.n_rows // 2:
            raise InputError(f"the clusters have {len(self.existing.names):,} different value(s), so they are none")
        if self.victim and self.spec.group_blind:
            raise InputError("--group-blind is for --clusters; the audit sees for itself what a clusterer is given")
        if self.victim and self.victim.sees_groups and not self.counts_people:
            raise InputError(
                f"{self.victim.name} is given the groups, and attacks on it can honour neither weights nor probable "
                "groups; audit its clusters with --clusters, or leave those options out"
            )

    @classmethod
    def of(
        cls,
        source: object,
        reading: DataSpec,
        asked: SurveySpec,
        spec: AuditSpec,
        clusterer: object = None,
        k: int | None = None,
        param: Mapping[str, Any] | Sequence[str] | None = None,
    ) -> Self:
        """From the arguments of `rfc.audit`."""
        survey = datasets.load_survey(source, reading, asked)
        if survey.reading and survey.reading.keep_missing:
            reading = reading.model_copy(update={"keep_missing": True})
        called = clusterer if isinstance(clusterer, str) else None
        return cls(survey, choose(survey.data, clusterer, k, param), spec, source, reading, called)

    @property
    def data(self) -> Dataset:
        return self.survey.data

    @property
    def features(self) -> MatrixLike:
        """What the clusterer gets."""
        return self.data.X if self.table is None else self.table

    @cached_property
    def probable(self) -> Probable | None:
        """If there are these, `groups` only hold a place."""
        given = self.survey.probabilities
        return None if given is None else Probable(given.to_numpy(), given.columns.to_numpy(str))

    @property
    def counts_people(self) -> bool:
        """Whether each row is one person in one group, as attacks, leakage and remedies need."""
        return self.survey.weights is None and self.survey.probabilities is None

    @property
    def reads_group_columns(self) -> bool:
        columns = self.victim.model.group_columns if isinstance(self.victim, own.OwnVictim) else None
        return columns is not None and not columns.blank

    @property
    def group_use(self) -> GroupUse:
        if self.victim is None:
            return GroupUse.DECLARED_BLIND if self.spec.group_blind else GroupUse.UNKNOWN
        if self.reads_group_columns:
            return GroupUse.FEATURE
        return GroupUse.GIVEN if self.victim.sees_groups else GroupUse.BLIND

    @property
    def is_blind(self) -> bool:
        return self.group_use.is_blind

    @property
    def n_rows(self) -> int:
        return len(self.data.groups)

    @cached_property
    def groups(self) -> Categories:
        return checks.groups(self.data.sensitive_features).storable()

    @cached_property
    def existing(self) -> Categories:
        assert self.data.clusters is not None
        return checks.categories(self.data.clusters, "clusters")

    @property
    def drops_missing_groups(self) -> bool:
        """Whether someone who gave no group would get no cluster."""
        kept = self.groups.has_gaps or self.reading.keep_missing
        return (self.reading.drop_missing or self.groups.dropped > 0) and not kept

    def clustered(self, now: Categories) -> tuple[np.ndarray, Categories]:
        """The labels and the groups of everyone who is in one of these clusters, even if their row was dropped."""
        return (now.codes, self.groups) if self.data.clusters is None else self.data.with_dropped(self.data.clusters)

    @cached_property
    def as_repaired(self) -> Dataset | None:
        """The data as `rfc repair` reads it, which drops nobody who has a segment. None if that cannot be had."""
        if self.victim or len(self.clustered(self.existing)[0]) == self.n_rows:
            return self.data
        if self.source is None or isinstance(self.source, Dataset):
            return None
        return datasets.load(self.source, spec=self.reading.model_copy(update={"keep_missing": True}))

    def reports(self, liars: Sequence[Member]) -> Categories:
        """Everybody's reported group, if these people lie."""
        groups = self.people.groups
        codes = groups.codes.copy()
        codes[self.places(liars)] = group_codes([each.reported_group for each in liars], groups)
        return replace(groups, codes=codes)

    def places(self, people: Sequence[Member]) -> np.ndarray:
        """Where they are among the audited rows."""
        return np.searchsorted(self.people.rows, [each.row for each in people])

    @property
    def wanted(self) -> int | None:
        """The liars that it must survive."""
        return None if self.spec.must_survive is None else count_of(self.spec.must_survive, self.groups.table_rows)

    @cached_property
    def people(self) -> Population:
        """As the clusterer's attackers meet them."""
        assert self.victim
        return AttackData.of([self.victim], self.features, self.groups, None, self.data, AttackSpec()).people

    @cached_property
    def target(self) -> Victim:
        """The clusterer as they meet it."""
        assert self.victim
        return self.victim.for_attack(self.people, self.spec.time_limit)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What two audits must share to share a folder. They may ask to survive different numbers."""
        data, victim = self.data, self.victim
        columns = [
            self.groups.values.tolist(),
            *(None if each is None else each.tolist() for each in (data.clusters, data.ids)),
        ]
        columns += self.groups.derivation
        survey = [np.asarray(each) for each in (self.survey.weights, self.survey.probabilities) if each is not None]
        return {
            "data": joblib.hash([data.X, data.rows, repr(columns), self.groups.plain, *survey]),
            "clusterer": victim.name if victim else None,
            "parameters": plugins.as_json(victim.model.recorded_params()) if victim else None,
            "code": fingerprint(victim.source) if victim else None,
            "floor": self.spec.floor,
        }

    def command(self, name: str, *more: object, **reading: Any) -> str:
        """On the same data, with these changes to how it is read."""
        source = str(self.source) if isinstance(self.source, str | PathLike) else DATA
        flags = as_flags(self.reading.model_copy(update=reading))
        if source.startswith("-"):
            source = f"./{source}"
        return shlex.join(["rfc", name, source, *flags, *map(str, more)])

    @cached_property
    def model_flags(self) -> list[str]:
        """The fewest flags that choose this very clusterer. Empty if none do, as for a function made in Python."""
        if not self.victim:
            return []
        model, name = self.victim.model, self.called or self.victim.name
        params = model.recorded_params()
        k = params.pop(own.count_parameter(self.victim.source) or "", None)
        plain = {key: value for key, value in params.items() if isinstance(value, int | float | str)}
        try:
            usual = self._built(name, k, [])
            texts = [f"{key}={value}" for key, value in plain.items() if value != usual.recorded_params().get(key)]
        except InputError:  # it has a parameter that must be given
            texts = [f"{key}={value}" for key, value in plain.items()]
        try:
            again = self._built(name, k, texts)
        except InputError:
            return []
        if type(again) is not type(model) or plugins.as_json(again.recorded_params()) != self.identity["parameters"]:
            return []
        flags = ["--clusterer", name] if k is None else ["--clusterer", name, "-k", str(k)]
        return flags + [word for text in texts for word in ("--param", text)]

    def _built(self, name: str, k: int | None, params: list[str]) -> Clusterer:
        victim = choose(self.data, name, k, params)
        assert victim
        return victim.model
