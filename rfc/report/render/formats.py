"""Tables as CSV, Markdown and LaTeX. Whatever a user named stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from rfc.report.blocks import Block, Bold, Chart, Table
from rfc.spec.names import FORMATS, TABLE_FORMATS
from rfc.spec.values import one_of, some

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # which the \\ of the row before would take for its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
}
_LONG_TABLE = 40  # rows that fit a page


def as_text(column: pd.Series) -> pd.Series:
    """A spreadsheet would run a cell that starts with =, +, - or @. A leading apostrophe keeps it text."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("str")
    return text.mask(text.str.match(r"\s*[=+\-@]") & ~text.str.fullmatch(r"-[\d.]+"), "'" + text)


def csv(table: Table) -> str:
    return table.data.infer_objects().apply(as_text).to_csv(index=False, lineterminator="\r\n")


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _markdown(text: str) -> str:
    """The last two alternatives stop an address from becoming a link."""
    return re.sub(r"[\\`*_\[\]<>|&~$#!@{}]|:(?=\S)|(?<=www)\.", r"\\\g<0>", _one_line(text), flags=re.IGNORECASE)


def _marked(cell: str, text: str, bold: str) -> str:
    return bold.format(text) if isinstance(cell, Bold) else text


def markdown(table: Table) -> str:
    rows = [
        [_markdown(column.header) for column in table.columns],
        ["---:" if column.numeric else "---" for column in table.columns],
        *(
            [
                _marked(cell, cell if column.numeric else _markdown(cell), "**{}**")
                for column, cell in zip(table.columns, row, strict=True)
            ]
            for row in table.cells()
        ),
    ]
    body = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"**{_markdown(table.title)}**\n\n{body}\n{_markdown(table.caption)}\n"


def _latex(text: str) -> str:
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(_LATEX.get(char, char) for char in _one_line(text)))


def _latex_number(text: str) -> str:
    text = text.replace(" \N{DAGGER}", r"\textsuperscript{\dag}")
    return re.sub(r"\binf\b", r"\\ensuremath{\\infty}", text).replace("%", r"\%").replace("-", r"\ensuremath{-}")


def latex(table: Table) -> str:
    """It needs the package booktabs, and longtable if it passes a page."""
    header = " & ".join(_latex(column.header) for column in table.columns)
    rows = [
        " & ".join(
            _marked(cell, (_latex_number if column.numeric else _latex)(cell), r"\textbf{{{}}}")
            for column, cell in zip(table.columns, row, strict=True)
        )
        for row in table.cells()
    ]
    kind, packages, rule = "tabular", "booktabs", r"\midrule"
    if len(rows) > _LONG_TABLE:
        kind, packages, rule = "longtable", "booktabs,longtable", r"\midrule\endhead"
    lines = [
        f"% {_one_line(table.title)}. {_one_line(table.caption)}",
        f"% Needs \\usepackage{{{packages}}}",
        f"\\begin{{{kind}}}{{{''.join('r' if column.numeric else 'l' for column in table.columns)}}}",
        r"\toprule",
        rf"{header} \\",
        rule,
        *(rf"{row} \\" for row in rows),
        r"\bottomrule",
        f"\\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def files_of(blocks: Sequence[Block], formats: str | Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each table and figure, in those of `formats` that suit it."""
    for kind in [one_of(kind, FORMATS, "format") for kind in some(formats, "format")]:
        for block in blocks:
            if isinstance(block, Table) and kind in TABLE_FORMATS:
                yield f"{block.name}.{kind}", TABLE_FORMATS[kind](block).encode(errors="replace")
            elif isinstance(block, Chart) and kind not in TABLE_FORMATS:
                from rfc.report.figures import drawing

                yield f"{block.name}.{kind}", drawing.image(block, kind)
