"""Fills the template, and draws its figures."""

import re
import textwrap
from pathlib import Path

import jinja2
import pandas as pd

from reproduction import attacks, cells, cfc, claims, coverage, disagreements, figures, leakage, published, sweeps
from reproduction.evidence import Evidence

_MODULES = (attacks, cells, cfc, claims, coverage, disagreements, leakage, published, sweeps)


def write_page(evidence: Evidence, folder: Path) -> Path:
    sweep = evidence.get("attack-sweep")
    if sweep:
        if len(sweep.fresh):
            figures.headline(sweep.fresh, folder / "figures/liars.png")
        curves = [source.queried for source in (sweep, evidence.get("cfc-sweep")) if source and not source.cut]
        figures.sweep(pd.concat(curves), folder / "figures/sweep.png")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    modules = {module.__name__.rpartition(".")[2]: module for module in _MODULES}
    text = environment.get_template("template.md").render(evidence=evidence, **modules)
    folder.mkdir(parents=True, exist_ok=True)
    page = folder / "README.md"
    page.write_text("\n\n".join(map(_fill, re.split(r"\n{2,}", text.strip()))) + "\n", encoding="utf-8")
    return page


def _fill(block: str) -> str:
    """Wrap a block of prose, whose lines the figures have made uneven. Tables, lists and the like stay as they are."""
    if block.startswith(("|", "<", "#", "- ", "!", "```")):
        return block
    return textwrap.fill(block, 120, break_long_words=False, break_on_hyphens=False)
