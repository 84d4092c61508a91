"""Numbers keep their digits, in tables of any shape."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rfc
from rfc.datasets import load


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
    path = tmp_path / "a.csv"
    path.write_text("g,v\n" + "a,1\nb,2\n" * 5000 + last)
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


@pytest.mark.slow
def test_the_reader_imports_no_heavy_library_before_it_needs_one():
    script = "import sys, rfc.datasets; print(*{'sklearn', 'PIL', 'pyreadstat', 'chardet', 'rich'} & set(sys.modules))"
    assert not subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout.strip()
