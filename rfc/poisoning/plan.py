"""From a request to checked trials. Every bad input is found here, before any work starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import sparse

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.fingerprint import fingerprint
from rfc._util.plugins import LazyPickle
from rfc.metrics.objective import Objective
from rfc.poisoning.data import AttackData
from rfc.poisoning.objective import needs_features, read_objectives
from rfc.poisoning.trial import NO_SEARCH, SUPPLIED, AttackTrial
from rfc.poisoning.work import AttackWork
from rfc.search import SEARCHES
from rfc.search.own import Strategy, strategy_of
from rfc.spec import AttackSpec
from rfc.spec.attack import AIMED, DEFAULT_THREAT
from rfc.spec.values import lookup
from rfc.threats.attackers import no_attacker
from rfc.victims import Victim


def plan_attacks(
    victims: Mapping[str, Victim], data: AttackData, spec: AttackSpec, allow_zero: bool = False
) -> AttackWork:
    """With `allow_zero`, a fraction of 0 is a trial without a search."""
    who = data.selection
    aimed = spec.choose_attackers and who.pool is None and spec.threat == DEFAULT_THREAT
    default = AIMED if aimed else who.threat.default_search
    searches = {} if who.supplied is not None else _searches(spec.search or [default])
    _check_searches(searches, data, spec)
    objectives, functions = read_objectives(spec.objective)
    for metric in (metric for each in objectives for metric in each.metrics):
        if sparse.issparse(data.people.X) and needs_features(metric, functions):
            raise InputError(f"{metric} needs features, so it cannot be the objective on a precomputed graph")
    _check_fractions(data, spec, allow_zero)
    victims = {name: victim.for_attack(data.people, spec.time_limit) for name, victim in victims.items()}
    trials = []
    for name, victim in victims.items():
        settings = _settings(name, victim, data, spec, searches, objectives, functions)
        trials += [replace(setting, seed=seed) for seed in spec.seeds for setting in settings]
    return AttackWork(data, victims, list(dict.fromkeys(trials)), searches, functions, spec.time_limit)


def plan_further(work: AttackWork, spec: AttackSpec) -> list[AttackTrial]:
    """Trials with other attackers, for the same work to run. They may use only its searches and objectives."""
    data = work.data.under(spec)
    further = plan_attacks(work.victims, data, spec.model_copy(update={"time_limit": work.time_limit}))
    return [replace(trial, own_selection=data.selection) for trial in further.trials]


def _settings(
    name: str,
    victim: Victim,
    data: AttackData,
    spec: AttackSpec,
    searches: Mapping[str, Strategy],
    objectives: Sequence[Objective],
    functions: Mapping[str, LazyPickle],
) -> list[AttackTrial]:
    """One victim's trials for one seed. There are no `searches` if the perturbation is supplied."""
    who, params, found = data.selection, plugins.as_json(victim.model.recorded_params()), []
    for search, objective, share in product(searches or [SUPPLIED], objectives, who.fractions):
        scores = [functions[metric].content for metric in objective.metrics if metric in functions]
        strategy = searches.get(search) if share else None
        trial = AttackTrial(
            dataset=data.people.name,
            clusterer=name,
            search=search if share else NO_SEARCH,
            objective=objective,
            fraction=share,
            budget=1 if share else 0,
            seed=0,
            pool=who.pool,
            replays=spec.replays,
            batch_size=1,
            only_objective=spec.only_objective,
            params=params,
            data_hash=data.digest,
            selection=who.recorded,
            chooses=False,
            code=fingerprint(victim.source, strategy.source if strategy else None, scores),
        )
        if strategy:
            batch_size = spec.batch_size or strategy.batch_size
            chooses = spec.choose_attackers and strategy.chooses_liars
            trial = replace(trial, budget=spec.budget, batch_size=batch_size, chooses=chooses)
        found.append(trial)
    return found


def _check_searches(searches: Mapping[str, Strategy], data: AttackData, spec: AttackSpec) -> None:
    unfit = [name for name, each in searches.items() if getattr(each.source, "only_groups", False)]
    if unfit and data.selection.threat.changes_features:
        raise InputError(f"{unfit[0]} seeks only false groups; for {spec.threat}, use crowding or random")
    if spec.choose_attackers and not any(each.chooses_liars for each in searches.values()):
        raise InputError(f"{', '.join(searches)} cannot choose who lies; aimed and regions can")


def _check_fractions(data: AttackData, spec: AttackSpec, allow_zero: bool) -> None:
    people, who = data.people, data.selection
    if 0 in who.fractions and not allow_zero:
        raise no_attacker(0.0, people.n_rows)
    for share, seed in product(who.fractions, spec.seeds):
        scored = who.draw(people, share, seed).attackers.scored
        if np.count_nonzero(np.bincount(people.groups.codes[scored])) < 2:
            raise InputError(f"with fraction {share} and seed {seed}, fewer than two groups are left to score")


def _searches(requested: Sequence[object]) -> dict[str, Strategy]:
    names, strategies = [], []
    distinct = {each if isinstance(each, str) else id(each): each for each in requested}
    for each in distinct.values():
        search = each
        if isinstance(each, str):
            search = plugins.resolve(each) if plugins.is_reference(each) else lookup(each, SEARCHES, "search")
        names.append(each if isinstance(each, str) else plugins.name_of(each))
        strategies.append(strategy_of(search))
    return dict(zip(plugins.numbered(names), strategies, strict=True))
