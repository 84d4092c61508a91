"""The quick ways to split a text and read its numbers agree with the plain ones."""

import csv
import io
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rfc
from rfc.datasets import load
from rfc.datasets.reading import cells
from rfc.datasets.shapes import shapes_of, with_digits

PIECES = {
    "a": 5,
    "-": 2,
    "é": 1,
    " ": 3,
    ",": 9,
    '"': 0.3,
    '"a,""b"': 1,
    '"a\r\nb"': 1,
    '" -"': 0.2,
    "\n": 3,
    "\r\n": 2,
}


def by_pandas(text, delimiter, width):
    options = {"index_col": False, "dtype": "str", "na_filter": False, "skip_blank_lines": False}
    try:
        grid = pd.read_csv(io.StringIO(text), sep=delimiter, names=range(width + 1), skipinitialspace=True, **options)
    except pd.errors.ParserError:
        return None
    return grid.fillna("").T.to_numpy().tolist()


def by_us(text, delimiter, width):
    try:
        return [column.to_pylist() for column in cells.split_cells(text.encode(), delimiter, width)]
    except csv.Error:
        return None


@pytest.mark.parametrize("delimiter", ", ")
def test_any_text_is_split_as_pandas_splits_it(delimiter, monkeypatch):
    rng = random.Random(0)
    monkeypatch.setattr(cells, "_BLOCK_PER_COLUMN", 0)
    for _ in range(200):
        monkeypatch.setattr(cells, "_LEAST_BLOCK", rng.choice([64, 71, 1000]))
        text = "a,b\n" + "".join(rng.choices(list(PIECES), list(PIECES.values()), k=40)) + "z"
        lines = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        width = max(map(len, list(lines)[:3]))
        assert by_us(text, delimiter, width) == by_pandas(text, delimiter, width), repr(text)


def test_a_shape_hides_all_digits_of_a_figure_but_the_first():
    text = pa.array(["", "$8,250.75", "9", "7 m2", "0 047", "3.", "5"], pa.large_string())[1:]
    assert shapes_of(text).to_pylist() == ["$8,111.11", "9", "7 m2", "0 111", "3.", "5"]
    assert with_digits(shapes_of(text), text).equals(text)


@pytest.mark.parametrize("form", ["{} €", "CHF {}", "{} m2", "{} zł", "{}"])
@pytest.mark.parametrize("marks", [",.", ".,", "'.", " ,", "\N{RIGHT SINGLE QUOTATION MARK}.", "\N{NO-BREAK SPACE},"])
def test_amounts_keep_their_digits(form, marks):
    rng = np.random.default_rng(0)
    numbers = [float(f"{each:.2f}") for each in rng.normal(size=200) * 10.0 ** rng.integers(8, size=200)]
    written = [form.format(f"{each:,.2f}".translate(str.maketrans(",.", marks))) for each in numbers]
    assert (
        load(pd.DataFrame({"g": ["a", "b"] * 100, "v": written}), group="g", scale="none").X[:, 0].tolist() == numbers
    )


def test_digits_and_spaces_may_be_of_any_script():
    table = pd.DataFrame({"g": ["a\N{NO-BREAK SPACE}b", "c", "c"], "v": ["\N{ARABIC-INDIC DIGIT THREE}2", "10", "7"]})
    data = load(table, group="g", scale="none")
    assert (data.groups.tolist(), data.X[:, 0].tolist()) == (["a b", "c", "c"], [32, 10, 7])


@pytest.mark.parametrize(("last", "message"), [("b,lots", "holds 'lots'"), ("b,1,2", "more cells"), ('b,"1', "quotes")])
def test_the_last_of_many_rows_is_checked(tmp_path, last, message):
    (path := tmp_path / "a.csv").write_text("g,v\n" + "a,1\nb,2\n" * 5000 + last)
    with pytest.raises(rfc.InputError, match=message):
        load(path, group="g")


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"decimal": ","}])
def test_a_wide_table(tmp_path, options):
    numbers = np.random.default_rng(0).normal(size=(6, 120)).round(2)
    pd.DataFrame(numbers).add_prefix("x").assign(g=["a", "b"] * 3).to_csv(tmp_path / "a.csv", index=False, **options)
    assert load(tmp_path / "a.csv", group="g", scale="none").X.tolist() == numbers.tolist()


def test_a_matrix_of_several_blocks():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"kind": rng.choice(["x", "y", None], 9000), "v": rng.random(9000), "g": ["a", "b"] * 4500})
    expected = np.c_[pd.get_dummies(table.kind, dummy_na=True), table.v]
    np.testing.assert_array_equal(load(table, group="g", scale="none").X, expected)


def test_the_reader_imports_no_heavy_library_before_it_needs_one():
    script = "import sys, rfc.datasets; print(*{'sklearn', 'PIL', 'clevercsv', 'chardet', 'rich'} & set(sys.modules))"
    assert not subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout.strip()
