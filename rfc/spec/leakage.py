"""The options of a leakage audit."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from rfc.spec.base import Many, OneOrMore, option
from rfc.spec.names import ADVERSARIES, CONSTRAINTS
from rfc.spec.run import TIME_LIMIT, TrialSpec
from rfc.spec.values import NotNegative, Number, Positive, Several, among, checked, must


def _unrounded(tolerance: object) -> object:
    """A third stays a third."""
    checked(NotNegative, tolerance, "tolerance")
    return tolerance


class LeakageSpec(TrialSpec):
    threshold: Number | None = option(
        None, "T", float, "Your model gives scores, positive from here up. Scores and decisions are both tested."
    )
    positive: Any = option(
        None, "VALUE", str | int, "The favourable label. Needed where it matters, unless the labels say yes and no."
    )
    known: Annotated[float, Field(gt=0, lt=1), must("above 0 and below 1 (0.15 means 15%)")] = option(
        0.15, "F", float, "Share of the groups that a clustering's adversary knows."
    )
    metric: Several[Annotated[str, among(CONSTRAINTS)]] = option(
        "statistical-parity", "A,B", str, f"A classifier's constraint: any of {', '.join(CONSTRAINTS)}.", Many.COMMAS
    )
    tolerance: Several[Annotated[Any, AfterValidator(_unrounded)]] = option(
        0,
        "EPS,...",
        float,
        "How far a group's rate may be from the overall rate. It is raised until it covers the "
        "model's real unfairness.",
        Many.COMMAS,
    )
    adversary: Several[Annotated[str, among(ADVERSARIES)]] = option(
        "a-prime", "A,B", str, f"Any of {', '.join(ADVERSARIES)}. Only the first sees the predictions.", Many.COMMAS
    )
    classifier: Any = option(None, "MODULE:NAME", str, "The adversary's scikit-learn classifier.")
    grid: Any = option(None, None, dict[str, OneOrMore[Any]], "Its parameters to try on validation data.")
    time_limit: Positive | None = option(*TIME_LIMIT)

    @model_validator(mode="before")
    @classmethod
    def _none_is_unstated(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Callers pass None for the options of the other kind of model."""
        return {name: value for name, value in given.items() if value is not None or name == "time_limit"}
