"""The options that every kind of run has: its seeds, its workers and its folder."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from rfc._util.errors import InputError
from rfc.spec.base import Option, Spec, option
from rfc.spec.values import Count, Flag, Natural, Seed, checked, some

TIME_LIMIT = Option(
    600.0, "SECONDS", float, "For one fit or query of your own code. No limit: 0, in Python None.", zero_is_none=True
)


def _seeds(value: object) -> list[int]:
    if not isinstance(value, Iterable) or isinstance(value, str):
        value = range(checked(Count, value, "seeds"))
    return list(dict.fromkeys(checked(Seed, seed, "a seed") for seed in some(value, "seed")))


class TrialSpec(Spec):
    seeds: Annotated[list[int], BeforeValidator(_seeds)] = option(
        5, "N", int | list[int], "Trials per setting, with seeds from 0. Python and job files also take a list."
    )


class RunSpec(Spec):
    """Where trials run and are kept. None of it changes their results."""

    workers: Natural | None = option(
        None,
        "N",
        int,
        "Ray actors; 0 runs everything in this process, your own code too. Default: one per CPU, at once for your own "
        "code, and otherwise once that will pay.",
    )
    address: str | None = option(None, "ADDR", str, "A Ray cluster to join. Default: a private local one.")
    autoscale: Flag = option(False, "", bool, "Ask the cluster's autoscaler for workers, up to --workers.")
    out: Any = option(
        None, "DIR", str, "A folder, or an address such as s3://bucket/run, to keep the run in. Repeating resumes it."
    )

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.workers == 0 and self.address is not None:
            raise InputError("0 workers run without Ray, so they cannot join an address")
        if self.workers == 0 and self.autoscale:
            raise InputError("0 workers run without Ray, so there is no autoscaler to ask")
        return self
