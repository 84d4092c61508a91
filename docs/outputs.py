"""Run the manual's examples, and renew the output that it shows: `python -m docs.outputs [PAGE...]`.

A page is run as a reader would run it: from top to bottom, in a folder with the practice table. A `text` block is what
the block before it prints, where a line of `...` stands for any lines. Every `python` block runs. A `sh` block runs if
its output is shown, or if it leads straight into a `python` block. A `py` or `toml` block whose first line names a file
is saved as that file.
"""

import io
import re
import runpy
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from difflib import SequenceMatcher
from pathlib import Path

from rfc import cli

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
RESEARCH = ROOT / "docs/research.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
DECIMAL = re.compile(r"([-+]?\d+\.\d+)")
GAP = "..."


def commands(code: str) -> list[list[str]]:
    lines = [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]
    return [words for words in lines if words]


def follow(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Run a page's examples in the working folder. It gives each block of shown output, and what was printed for it."""
    exec(FENCE.findall(RESEARCH.read_text(encoding="utf-8"))[0][1], {})
    blocks = list(FENCE.finditer(text))
    names: dict[str, object] = {}
    printed = ""
    for place, block in enumerate(blocks):
        kind, code = block.groups()
        if kind == "text":
            yield block, printed
        file = re.match(r"# (\w+\.\w+)\n", code)
        with redirect_stdout(io.StringIO()) as output:
            if kind == "python":
                exec(code, names)
            elif kind == "sh" and any(_needs(block, following) for following in blocks[place + 1 : place + 2]):
                for words in commands(code):
                    _run(*words)
            elif kind in ("py", "toml") and file:
                Path(file[1]).write_text(code, encoding="utf-8")
        printed = output.getvalue()


def _needs(block: re.Match[str], following: re.Match[str]) -> bool:
    between = block.string[block.end() : following.start()]
    return following[1] == "text" or (following[1] == "python" and not between.strip())


def _run(program: str, *arguments: str) -> None:
    if program == "python":
        runpy.run_path(arguments[0])
        return
    try:
        cli.main(list(arguments))
    except SystemExit as stop:
        if stop.code not in (0, 3):  # an example may show a gate that is not passed
            raise RuntimeError(f"{shlex.join([program, *arguments])} exited with {stop.code}") from None


def shows(shown: str, printed: str) -> bool:
    lines = _filled(printed)
    reached = {0}  # how many of the printed lines can be accounted for so far
    for line in _filled(shown):
        if line.strip() == GAP:
            reached = set(range(min(reached, default=len(lines) + 1), len(lines) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(lines) and _same(line, lines[n])}
    return len(lines) in reached


def _filled(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _same(shown: str, printed: str) -> bool:
    """Spacing aside. A decimal's last digit may be off by one, as it can be between processors."""
    ours, theirs = (DECIMAL.split(" ".join(line.split())) for line in (shown, printed))
    return ours[::2] == theirs[::2] and all(
        abs(float(a) - float(b)) < 1.5 * 0.1 ** len(a.partition(".")[2])
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def renewed(shown: str, printed: str) -> str:
    """All that was printed, or where the page shows only some lines, the printed ones that are most like them."""
    wanted = [line for line in _filled(shown) if line.strip() != GAP]
    if len(wanted) == len(_filled(shown)):
        return printed
    lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
    kept = {max(range(len(lines)), key=lambda place: _likeness(line, lines[place])) for line in wanted}
    result: list[str] = []
    for place, line in enumerate(lines):
        if place in kept or (not line and {place - 1, place + 1} <= kept):
            result.append(line)
        elif result[-1:] != [GAP]:
            result.append(GAP)
    return "\n".join(result) + "\n"


def _likeness(one: str, other: str) -> float:
    """By their words, since the figures are what changes."""
    return SequenceMatcher(None, re.sub(r"\d", "0", one).split(), re.sub(r"\d", "0", other).split()).ratio()


def renew(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sys.path.insert(0, folder)
        sys.modules.pop("mine", None)
        outputs = list(follow(text))
    for block, printed in reversed(outputs):
        if not shows(block[2], printed):
            text = text[: block.start(2)] + renewed(block[2], printed) + text[block.end(2) :]
            print(f"renewed an output in {page.name}: check that the words around it still hold")
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for each in [Path(name) for name in sys.argv[1:]] or [README, *MANUAL]:
        renew(each)
