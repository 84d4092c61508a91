"""From a request to checked trials. Every bad input is found here, before any work starts."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
from scipy import sparse

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.fingerprint import fingerprint
from rfc.poisoning.data import AttackData
from rfc.poisoning.objective import needs_features, read_objectives
from rfc.poisoning.trial import NO_SEARCH, SUPPLIED, AttackTrial
from rfc.poisoning.work import AttackWork
from rfc.search import SEARCHES, Problem
from rfc.search.own import Strategy, strategy_of
from rfc.spec import AttackSpec
from rfc.spec.attack import AIMED, DEFAULT_THREAT
from rfc.spec.values import lookup
from rfc.threats import Candidate
from rfc.threats.attackers import no_attacker
from rfc.victims import Victim


def plan_attacks(
    victims: Mapping[str, Victim], data: AttackData, spec: AttackSpec, allow_zero: bool = False
) -> AttackWork:
    """With `allow_zero`, a fraction of 0 is a trial without a search."""
    people, who = data.people, data.selection
    aimed = spec.choose_attackers and who.pool is None and spec.threat == DEFAULT_THREAT
    searches, budget = _searches(spec.search or [AIMED if aimed else who.threat.default_search]), spec.budget
    if who.supplied is not None:
        searches, budget = {SUPPLIED: strategy_of(partial(_supplied, who.supplied))}, 1
    unfit = [name for name, each in searches.items() if getattr(each.source, "only_groups", False)]
    if unfit and who.threat.changes_features:
        raise InputError(f"{unfit[0]} seeks only false groups; for {spec.threat}, use crowding or random")
    if spec.choose_attackers and not any(each.chooses_liars for each in searches.values()):
        raise InputError(f"{', '.join(searches)} cannot choose who lies; aimed and regions can")
    objectives, functions = read_objectives(spec.objective)
    for metric in (metric for each in objectives for metric in each.metrics):
        if sparse.issparse(people.X) and needs_features(metric, functions):
            raise InputError(f"{metric} needs features, so it cannot be the objective on a precomputed graph")
    if 0 in who.fractions and not allow_zero:
        raise no_attacker(0.0, people.n_rows)
    for share, seed in product(who.fractions, spec.seeds):
        if np.count_nonzero(np.bincount(people.groups.codes[who.draw(people, share, seed).attackers.scored])) < 2:
            raise InputError(f"with fraction {share} and seed {seed}, fewer than two groups are left to score")

    victims = {name: victim.for_attack(people, spec.time_limit) for name, victim in victims.items()}
    trials = []
    for name, victim in victims.items():
        params, settings = plugins.as_json(victim.model.recorded_params()), []
        for (search, strategy), goal, share in product(searches.items(), objectives, who.fractions):
            scores = [functions[metric].content for metric in goal.metrics if metric in functions]
            settings.append(partial(
                AttackTrial, dataset=people.name, clusterer=name, objective=goal, fraction=share, pool=who.pool,
                search=search if share else NO_SEARCH, budget=budget if share else 0, replays=spec.replays,
                batch_size=(spec.batch_size or strategy.batch_size) if share else 1, params=params,
                chooses=bool(share and spec.choose_attackers and strategy.chooses_liars), selection=who.recorded,
                data_hash=data.digest, code=fingerprint(victim.source, strategy.source if share else None, scores),
            ))  # fmt: skip
        trials += [setting(seed=seed) for seed in spec.seeds for setting in settings]
    return AttackWork(data, victims, list(dict.fromkeys(trials)), searches, functions, spec.time_limit)


def _supplied(entries: Candidate, problem: Problem) -> Iterator[Candidate]:
    yield entries[problem.attackers]


def _searches(requested: Sequence[object]) -> dict[str, Strategy]:
    names, strategies = [], []
    for each in {each if isinstance(each, str) else id(each): each for each in requested}.values():
        names.append(each if isinstance(each, str) else plugins.name_of(each))
        if isinstance(each, str):
            each = plugins.resolve(each) if plugins.is_reference(each) else lookup(each, SEARCHES, "search")
        strategies.append(strategy_of(each))
    return dict(zip(plugins.numbered(names), strategies, strict=True))
