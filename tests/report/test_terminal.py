"""Results as JSON, and blocks as text."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd

from rfc._util.result import Name, Result, Rows, Score
from rfc.report.blocks import Code, Section, Table
from rfc.report.render import terminal


class Sample(Result):
    group: Name
    """Whose it is."""
    scores: list[Score]
    rows: Rows
    file: str


def test_a_result_is_strict_json_and_reads_back():
    rows = pd.DataFrame({"a": [1, 2], "b": [0.5, math.nan]})
    found = Sample(group=np.int64(3), scores=np.array([1, math.nan, -math.inf]), rows=rows, file=Path("a"))
    text = json.dumps(found.to_dict(), allow_nan=False)
    assert text == (
        '{"group": 3, "scores": [1.0, null, "-Infinity"], '
        '"rows": [{"a": 1, "b": 0.5}, {"a": 2, "b": null}], "file": "a"}'
    )
    assert Sample(**json.loads(text)).to_dict() == found.to_dict()
    assert Sample.model_json_schema()["properties"]["group"]["description"] == "Whose it is."


def test_only_sentences_are_wrapped_and_no_name_steers_the_terminal():
    table = Table.of_text(["group", "people"], [["F\x1b[2J", "7"], ["two\nlines", "1,200"]])
    blocks = ["One two three four", Section("Part", [Code("Run:", "rfc a --long-option value")]), table]
    assert terminal.text(blocks, width=10).splitlines() == [
        "One two",
        "three four",
        "",
        "Part",
        "  Run:",
        "    rfc a --long-option value",
        "",
        "  group        people",
        "  F\\x1b[2J          7",
        "  two\\nlines    1,200",
    ]
