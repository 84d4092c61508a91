"""The interface of whichever rfc is imported, as plain data."""

import importlib
import inspect

import typer

PACKAGES = ["clustering", "datasets", "metrics", "poisoning", "reconstruction", "report", "results", "search", "study"]


def _default(value):
    plain = isinstance(value, str | int | float | tuple | None) and not _is_ours(value)
    return "" if value is inspect.Parameter.empty else f"={value!r}" if plain else "=..."


def arguments(target):
    """Each one as text: `name`, `name=default`, or with a star before it if it can only be given by name."""
    return [
        "*" * (each.kind == each.KEYWORD_ONLY) + each.name + _default(each.default)
        for each in inspect.signature(target).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _is_ours(target):
    return getattr(target, "__module__", "").partition(".")[0] == "rfc"


def _described(name, target):
    yield name, arguments(target) if _is_ours(target) and callable(target) and not _is_error(target) else None
    for owner in filter(_is_ours, target.__mro__ if inspect.isclass(target) else ()):
        for member in vars(owner):
            if not member.startswith(("_", "model_", "set_fit")):
                found = getattr(target, member, None)
                yield f"{name}.{member}", arguments(found) if inspect.isroutine(found) and callable(found) else None


def _is_error(target):
    return inspect.isclass(target) and issubclass(target, Exception)


def names():
    """What the packages export, and the members of their classes: `module:name`, and its arguments if it has any."""
    modules = map(importlib.import_module, ["rfc", *(f"rfc.{name}" for name in PACKAGES)])
    return dict(
        entry
        for module in modules
        for name in module.__all__
        for entry in _described(f"{module.__name__}:{name}", getattr(module, name))
    )


def flags():
    """For each command and flag: whether it is needed, whether it repeats, and its default."""
    from rfc.cli import app

    return {
        f"{name} {spelling}": [each.required, each.multiple, str(each.default).removesuffix(".0")]
        for name, command in typer.main.get_command(app).commands.items()
        for each in command.params
        for spelling in each.opts
    }
