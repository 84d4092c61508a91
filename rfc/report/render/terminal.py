"""Blocks as plain text. Figures and folded blocks are left to the page."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from rfc.report.blocks import Block, Code, Conclusion, Facts, Note, Notes, Section, Table

_WIDEST = 100
_INDENT = "  "


def show(*blocks: Block | Section) -> None:
    """Print on standard output. Sentences are wrapped only for a terminal, so that a log keeps each on one line."""
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else None
    print(text(blocks, width), flush=True)


def warn(messages: Iterable[str], label: str = "warning") -> None:
    """Print each distinct message on standard error."""
    sys.stdout.flush()
    for message in dict.fromkeys(messages):
        print(_harmless(f"{label}: {message}"), file=sys.stderr)


def text(blocks: Iterable[Block | Section], width: int | None = None) -> str:
    """The blocks, with an empty line between them. Tables and commands are never wrapped or cut."""
    parts = ["\n".join(_lines(block, width)) for block in blocks]
    return _harmless("\n\n".join(part for part in parts if part))


def _harmless(content: str) -> str:
    """A name from the user's table must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in content)


def _lines(block: Block | Section, width: int | None) -> list[str]:
    match block:
        case str():
            return _wrapped([block], width)
        case Section():
            content = text(block.blocks, width)
            return [block.title, textwrap.indent(content, _INDENT)] if content else []
        case Conclusion():
            lines = _wrapped([block.headline, f"Why: {block.reason}", f"Next step: {block.step}"], width)
            if block.command:
                lines.append(_INDENT + block.command)
            return lines + _wrapped([block.caution], width)
        case Notes():
            notes = [line for note in block.items for line in _note(note, width)]
            return [*_wrapped([block.title], width), *notes, *_wrapped([block.caption], width)]
        case Facts():
            facts = [f"{term}: {meaning}" for term, meaning in block.items.items()]
            return _wrapped([block.title], width) + _wrapped(facts, width, _INDENT, hanging=_INDENT)
        case Code(folded=False):
            return [*_wrapped([block.caption], width), _INDENT + block.text]
        case Table(folded=False) if len(block.data):
            return [*_wrapped([block.title], width), *_grid(block), *_wrapped([block.caption], width)]
    return []


def _note(note: Note, width: int | None) -> list[str]:
    heading = ": ".join(part for part in (note.title, note.verdict) if part)
    return _wrapped([heading], width) + _wrapped([note.text, note.detail], width, _INDENT)


def _wrapped(paragraphs: Sequence[str], width: int | None, indent: str = "", hanging: str = "") -> list[str]:
    """Empty ones are passed over. Names and options are never split."""
    lines = [line for paragraph in paragraphs for line in paragraph.splitlines()]
    if width is None:
        return [indent + line for line in lines]
    wrapper = textwrap.TextWrapper(width, indent, indent + hanging, break_long_words=False, break_on_hyphens=False)
    return [wrapper.fill(line) for line in lines]


def _grid(table: Table) -> list[str]:
    rows = [[column.header for column in table.columns], *table.cells()]
    rows = [[_harmless(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            cell.rjust(width) if column.numeric else cell.ljust(width)
            for cell, width, column in zip(row, widths, table.columns, strict=True)
        ]
        lines.append((_INDENT + "   ".join(cells)).rstrip())
    return lines
