"""The kinds of value that options and parameters take. pydantic checks them, and each refusal is one sentence."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError, WrapValidator
from pydantic_core.core_schema import ValidationInfo, ValidatorFunctionWrapHandler

from rfc._util.errors import InputError

T = TypeVar("T")
MAX_SEED = 2**32 - 1


def listed(value: object) -> list[Any]:
    """One value or several, as a list. None is no value."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def some(value: object, what: str) -> list[Any]:
    """`listed`, where none is too few."""
    values = listed(value)
    if not values:
        raise InputError(f"give at least one {what}")
    return values


def one_of(name: object, known: Collection[str], what: str) -> str:
    if not isinstance(name, str) or name not in known:
        raise InputError(f"unknown {what} {name!r}; the known ones are {', '.join(known)}")
    return name


def lookup(name: object, registry: Mapping[str, T], what: str) -> T:
    return registry[one_of(name, registry, what)]


def _name(info: ValidationInfo) -> str:
    return info.field_name or str(info.context)


def must(be: str, what: str = "") -> WrapValidator:
    """Words the refusal of the constraints before it. NumPy's scalars count as Python's."""

    def check(value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        scalar = type(value).__module__ == "numpy" and not isinstance(value, Iterable)
        try:
            return validate(value.item() if scalar else value)
        except ValidationError:
            raise InputError(f"{what or _name(info)} must be {be}, not {value!r}") from None

    return WrapValidator(check)


def among(known: Collection[str], what: str = "") -> BeforeValidator:
    return BeforeValidator(lambda name, info: one_of(name, known, what or _name(info)))


def _count_or_share(value: float) -> float:
    if value >= 1 and value % 1:
        raise ValueError(value)
    return value


Number = Annotated[float, Field(allow_inf_nan=False), must("a number")]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), must("a number above 0")]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), must("a number of at least 0")]
Share = Annotated[float, Field(ge=0, lt=1), must("at least 0 and below 1 (0.15 means 15%)")]
BalanceFloor = Annotated[float, Field(gt=0, le=1), must("above 0 and at most 1", "a floor on balance")]
Count = Annotated[int, Field(ge=1), must("a whole number of at least 1")]
Natural = Annotated[int, Field(ge=0), must("a whole number of at least 0")]
Liars = Annotated[
    float,
    Field(ge=0, allow_inf_nan=False),
    AfterValidator(_count_or_share),
    must("a whole number, or a share below 1 (0.005 means 0.5%)"),
]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED), must(f"a whole number from 0 to {MAX_SEED}")]
Flag = Annotated[bool, must("true or false")]
Several = Annotated[list[T], BeforeValidator(lambda value, info: some(value, _name(info)))]


def count_of(liars: float, n_rows: int) -> int:
    """From a count, or from a share of the rows, which is rounded down, but never to nobody."""
    return max(int(liars * n_rows + 1e-9), 1) if 0 < liars < 1 else int(liars)


def first_refusal(error: ValidationError) -> InputError:
    found = error.errors()[0]
    return found.get("ctx", {}).get("error") or InputError(f"{found['loc'][0]} is {found['input']!r}: {found['msg']}")


_adapter = cache(TypeAdapter)


def checked(kind: Any, value: object, what: str = "") -> Any:
    """The value as a plain one of that kind, or an `InputError` that calls it `what`."""
    try:
        return _adapter(kind).validate_python(value, strict=True, context=what)
    except ValidationError as error:
        raise first_refusal(error) from None
