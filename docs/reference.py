"""Write the manual's reference from the code: `python -m docs.reference`.

Each part goes between two comments in its page, `<!-- NAME -->` and `<!-- end -->`.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import typer
from pydantic.json_schema import models_json_schema

from rfc.cli import app
from rfc.cli.results import result_models
from rfc.clustering import CLUSTERERS, Clusterer
from rfc.results.schemas import ATTACK, LEAKAGE
from rfc.spec import TableSpec
from rfc.spec.base import spec_arguments

FOLDER = Path(__file__).parent
MODULES = (
    "auditing",
    "clustering",
    "datasets",
    "deploy",
    "leaderboard",
    "metrics",
    "reconstruction",
    "report",
    "search",
    "study",
)
OF_EVERY_CLUSTERER = ("n_clusters", "random_state", "n_threads", "labels_", "n_features_in_")


def commands() -> Iterator[str]:
    """An option is described under the first command that has it."""
    reading = {}
    first_seen: dict[str, str] = {}
    for name, command in typer.main.get_command(app).commands.items():  # type: ignore[attr-defined]
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each not in arguments and each.opts != ["--json"]]
        rows = []
        borrowed = defaultdict(list)
        for option in options:
            row = _option_row(option)
            if option.name in TableSpec.options():
                reading[option.name] = row
            elif first_seen.setdefault(row, name) == name:
                rows.append(row)
            else:
                borrowed[first_seen[row]].append(option.opts[0])
        yield f"## rfc {name}"
        required = [f"{each.opts[0]} {each.metavar}" for each in options if each.required]
        usage = " ".join(["rfc", name, *(each.metavar for each in arguments), *required])
        yield f"`{usage}`: {' '.join(command.help.split())}"
        if rows:
            yield _table("| Option | Meaning |", rows)
        also = [f"- As in `rfc {other}`: {_names(flags)}." for other, flags in borrowed.items()]
        if any(option.name in TableSpec.options() for option in options):
            also.append("- As in [Reading a table](#reading-a-table).")
        if also:
            yield "\n".join(also)
    yield "## Reading a table"
    yield _table("| Option | Meaning |", reading.values())


def _option_row(option: Any) -> str:
    spelt = ", ".join(option.opts + option.secondary_opts)
    if option.metavar:
        spelt += f" {option.metavar}"
    meaning = option.help.replace(", ".join(CLUSTERERS), "[the built-in ones](clusterers.md#which-to-use)")
    if option.default is not None and option.default is not False:
        meaning += f" Default: {option.default}."
    return f"| `{spelt}` | {meaning} |"


def python() -> Iterator[str]:
    """Each name is described under the first module that has it."""
    seen: list[object] = []
    for module in map(import_module, ["rfc", *(f"rfc.{name}" for name in MODULES)]):
        entries, others = [], []
        for name in module.__all__:
            value = getattr(module, name)
            if isinstance(value, ModuleType) or any(value is each for each in seen):
                continue
            seen.append(value)
            if callable(value) and _summary(value):
                entries.append(_entry(name, value))
            else:
                others.append(name)
        if others:
            entries.append(f"- Also {_names(others)}.")
        yield f"## {module.__name__}"
        yield "\n".join(entries)


def _entry(name: str, value: Any) -> str:
    if not inspect.isclass(value):
        return f"- `{name}{_signature(value)}`: {_summary(value)}"
    if not issubclass(value, Clusterer) or inspect.isabstract(value):
        return f"- `{name}`: {_summary(value)}"
    entry = f"- `{name}{_signature(value, OF_EVERY_CLUSTERER)}`, or `{value().name}`."
    attributes = (value.__doc__ or "").partition("Attributes")[2]
    fitted = dict.fromkeys(re.findall(r"\b[a-z]\w*_\b", attributes))
    return f"{entry} A fit sets {_names(each for each in fitted if each not in OF_EVERY_CLUSTERER)}."


def _signature(function: Callable[..., object], without: Iterable[str] = ()) -> str:
    """With no types, and with `**options` for those that a command's flags document."""
    plain = inspect.unwrap(function)
    specs = spec_arguments(plain)
    parameters = [
        each.replace(annotation=each.empty)
        for name, each in inspect.signature(plain).parameters.items()
        if name not in specs and name not in without
    ]
    if specs:
        parameters.append(inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD))
    return str(inspect.Signature(parameters))


def _summary(value: object) -> str:
    """The first sentence of its own docstring, if it has one."""
    paragraph = inspect.cleandoc(value.__doc__ or "").partition("\n\n")[0]
    sentence = re.match(r".*?\.(?= |$)", " ".join(paragraph.split()))
    if sentence is None or paragraph.startswith("Attributes"):
        return ""
    return sentence[0]


def json() -> Iterator[str]:
    """What each command prints, and then each kind of object. A key is described under the first that has it."""
    printed = result_models()
    references, schema = models_json_schema([(each, "serialization") for kinds in printed.values() for each in kinds])
    definitions = schema["$defs"]
    rows, objects = [], []
    for command, kinds in printed.items():
        names = [name for each in kinds for name in _mentioned(references[each, "serialization"])]
        rows.append(f"| `rfc {command}` | {' or '.join(map(_link, names))} |")
        objects += [name for name in dict.fromkeys(names) if name not in objects]
    yield _table("| Command | Prints |", rows)
    first_seen: dict[str, str] = {}
    for name in objects:  # it grows by the objects that these hold
        lines, bare = [], []
        borrowed = defaultdict(list)
        for key, field in definitions[name]["properties"].items():
            objects += [each for each in _inner(field, definitions) if each not in objects]
            meaning = _meaning(field, definitions)
            line = f"- `{key}`: {meaning}"
            if not meaning:
                bare.append(key)
            elif first_seen.setdefault(line, name) == name:
                lines.append(line)
            else:
                borrowed[first_seen[line]].append(key)
        if bare:
            lines.insert(0, f"- {_names(bare)}")
        lines += [f"- As in {_link(other)}: {_names(keys)}." for other, keys in borrowed.items()]
        yield f"### {name}"
        yield "\n".join(lines)


def _inner(field: object, definitions: dict[str, Any]) -> list[str]:
    return [each for each in _mentioned(field) if "properties" in definitions[each]]


def _meaning(field: dict[str, Any], definitions: dict[str, Any]) -> str:
    """Its description, the objects that it holds, and its values unless the description names some."""
    description = " ".join(field.get("description", "").split())
    words = [description, *(f"{_link(each)}." for each in _inner(field, definitions))]
    kinds = [field, *field.get("anyOf", ()), *(definitions[each] for each in _mentioned(field))]
    values = [value for kind in kinds for value in kind.get("enum", ()) if "Infinity" not in value]
    if values and not any(f"`{value}`" in description for value in values):
        words.append(f"One of {_names(values)}.")
    return " ".join(words).strip()


def _mentioned(schema: object) -> list[str]:
    """The definitions that a part of a JSON schema refers to."""
    return list(dict.fromkeys(re.findall(r"#/\$defs/([\w-]+)", str(schema))))


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def columns(layout: Any) -> Iterator[str]:
    yield f"Each of these tables starts with {_names(layout.keys)}."
    rows = [f"| `{name}.parquet` | {_names(own)} |" for name, own in layout.tables.items()]
    yield _table("| File | Further columns |", rows)


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(header: str, rows: Iterable[str]) -> str:
    return "\n".join([header, "|---|---|", *rows])


def pages() -> dict[Path, str]:
    """The text that each page with generated parts should have."""
    parts = {
        "cli.md": {"commands": commands()},
        "python.md": {"python": python()},
        "results.md": {"json": json(), "attack": columns(ATTACK), "leakage": columns(LEAKAGE)},
    }
    found = {}
    for file, own in parts.items():
        text = (FOLDER / file).read_text(encoding="utf-8")
        for name, blocks in own.items():
            start = f"<!-- {name} -->"
            before, rest = text.split(start)
            text = "\n\n".join([before + start, *blocks, rest[rest.index("<!-- end -->") :]])
        found[FOLDER / file] = text
    return found


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8")
