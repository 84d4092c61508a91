"""The pages whose figures the benchmarks write. Each text goes between two comments, the first of which names it."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

import rfc

FOLDER = Path(__file__).parent
SPEEDS, FINDINGS, LEADERBOARD = FOLDER / "README.md", FOLDER / "findings.md", FOLDER / "leaderboard.md"
FRONT = FOLDER.parent / "README.md"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Each row is printed as soon as it is there."""
    lines = [_line(header), _line(["---"] * len(header)), *map(_line, rows)]
    print()
    return "\n".join(lines)


def _line(cells: Sequence[object]) -> str:
    line = f"| {' | '.join(map(str, cells))} |"
    print(line, flush=True)
    return line


def replaced(page: str, name: str, text: str) -> str:
    found = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
    if not found:
        raise ValueError(f"the page has no place called {name}")
    return page[: found.start(1)] + text.strip() + "\n" + page[found.end(1) :]


def put(page: Path, name: str, text: str) -> None:
    page.write_text(replaced(page.read_text(encoding="utf-8"), name, text), encoding="utf-8")


def put_headline(name: str, text: str) -> None:
    """One of the findings that the project's README repeats."""
    put(FRONT, name, textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False))


def put_measured(page: Path, name: str, *texts: str) -> None:
    """With the version that measured it."""
    put(page, name, "\n\n".join([*texts, f"*Measured with {rfc.__version__}.*"]))
