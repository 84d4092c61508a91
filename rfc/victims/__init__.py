"""One protocol for rfc's clusterers and users' own. Nothing outside this package tells them apart."""

from collections.abc import Mapping
from dataclasses import replace

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rfc._util import plugins
from rfc.spec.values import some
from rfc.victims.base import Victim
from rfc.victims.own import OwnClusterer, OwnVictim, adopt

__all__ = ["Victim", "as_victim", "as_victims"]


def as_victim(given: object, name: str = "") -> Victim:
    """One of rfc's clusterers, or a user's estimator, class or function, or `module:name` of one."""
    if isinstance(given, Victim):
        return given
    model = clone(adopt(given)).set_params(random_state=0)  # the trials' seeds override it
    return (OwnVictim if isinstance(model, OwnClusterer) else Victim)(name or model.name, model)


def as_victims(given: object) -> dict[str, Victim]:
    """One, several, or a mapping from names to them. They come by their names in the results, which are distinct."""
    if isinstance(given, Mapping):
        given = [replace(as_victim(model), name=str(name)) for name, model in given.items()]
    victims = list(map(as_victim, [given] if isinstance(given, Pipeline) else some(given, "clusterer")))
    names = plugins.numbered(victim.name for victim in victims)
    return {name: replace(victim, name=name) for name, victim in zip(names, victims, strict=True)}
