"""A spec states each option once: its default, what it must be, its help, and how a flag or a job file writes it."""

import textwrap
from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import wraps
from inspect import Parameter, Signature, getdoc, signature
from itertools import starmap
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from rfc.spec.values import first_refusal, listed

T = TypeVar("T")
OneOrMore = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), Field(min_length=1)]


class Many(Enum):
    """How a flag takes several values. A job file takes a list."""

    COMMAS = auto()
    REPEATS = auto()


class Option(NamedTuple):
    default: Any
    metavar: str | None  # None if it has no flag
    kind: Any  # the type that a job file gives; a flag takes the first of a union
    help: str
    many: Many | None = None
    zero_is_none: bool = False  # in a flag or a job file, which cannot say None


def option(*fields: Any, **named: Any) -> Any:
    """A field of a spec, from the fields of an `Option`."""
    stated = Option(*fields, **named)
    field = Field(stated.default, description=stated.help)
    field.metadata.append(stated)
    return field


class Spec(BaseModel):
    """It cannot change, and making one with a bad value raises `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, validate_default=True, defer_build=True)

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise first_refusal(error) from None

    @classmethod
    def options(cls) -> dict[str, Option]:
        fields = cls.model_fields.items()
        return {name: each for name, field in fields for each in field.metadata if isinstance(each, Option)}

    def stated(self) -> dict[str, Any]:
        """The options that were given. One that was given at its default value is among them."""
        return {name: value for name, value in self if name in self.model_fields_set}

    @classmethod
    def from_written(cls, given: Mapping[str, Any]) -> Self:
        """From flags or from a job file's table. What belongs to other specs is passed over."""
        own = {name: each.zero_is_none for name, each in cls.options().items() if name in given}
        return cls(**{name: (given[name] or None) if zero else given[name] for name, zero in own.items()})


def spelling(name: str) -> str:
    return f"--{name.replace('_', '-')}" if name[1:] else f"-{name}"


def as_flags(spec: Spec) -> list[str]:
    """The arguments of a command that give this spec."""
    flags: list[str] = []
    usual = type(spec)()
    for name, value in spec:
        if value == getattr(usual, name):
            continue
        if isinstance(value, Mapping):
            value = [
                f"{key}={each if isinstance(each, str) else ','.join(map(str, listed(each)))}"
                for key, each in value.items()
            ]
        for each in value if isinstance(value, list) else [value]:
            flags += _as_arguments(spelling(name), each)
    return flags


def _as_arguments(flag: str, value: object) -> list[str]:
    if value is True:
        return [flag]
    if value is None:
        return [flag, "0"]
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def spec_arguments(function: Callable[..., object]) -> dict[str, type[Spec]]:
    hints = function.__annotations__.items()
    return {name: hint for name, hint in hints if isinstance(hint, type) and issubclass(hint, Spec)}


def spread(function: Callable[..., object], parameter: Callable[[str, Option], Parameter | None]) -> Signature:
    """The function's signature, with a parameter for each option in place of each spec."""
    whole, specs, parameters = signature(function), spec_arguments(function), list[Parameter | None]()
    for name, own in whole.parameters.items():
        parameters += starmap(parameter, specs[name].options().items()) if name in specs else [own]
    return whole.replace(parameters=list(filter(None, parameters)))


def with_keywords(function: Callable[..., T]) -> Callable[..., T]:
    """Let callers give each option of the function's specs as a keyword, which its docstring then lists."""
    specs = spec_arguments(function)

    @wraps(function)
    def call(*arguments: Any, **given: Any) -> T:
        for name, kind in specs.items():
            if name not in given:  # the command line has made it already
                given[name] = kind(**{key: given.pop(key) for key in kind.model_fields if key in given})
        return function(*arguments, **given)

    lines = [getdoc(function) or "", "", "Other Parameters", "----------------"]
    for kind in specs.values():
        for name, each in kind.options().items():
            lines += [f"{name} : default={each.default!r}", textwrap.indent(textwrap.fill(each.help, 112), "    ")]
    call.__doc__ = "\n".join(lines)
    call.__signature__ = spread(function, _keyword)  # type: ignore[attr-defined]
    return call


def _keyword(name: str, stated: Option) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=stated.default)
