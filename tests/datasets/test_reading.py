"""A table as people really save it gives the same data as a clean one, or a message."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rfc
from rfc.datasets import load
from tests.samples import people

PEOPLE = people()
CSV = PEOPLE.to_csv(index=False)
LINES = CSV.splitlines()
NUMBERS = PEOPLE[["age", "income"]].to_numpy(float)
EXPECTED = np.hstack(
    [(NUMBERS - NUMBERS.mean(axis=0)) / NUMBERS.std(axis=0), pd.get_dummies(PEOPLE.city).to_numpy(float)]
)


def assert_clean(source, group="sex", label="segment", **options):
    data = load(source, group=group, label=label, **options)
    np.testing.assert_allclose(data.X, EXPECTED, atol=1e-12)
    assert data.groups.tolist() == PEOPLE.sex.tolist()
    assert data.labels.tolist() == PEOPLE.segment.tolist()
    assert data.rows.tolist() == list(range(len(PEOPLE)))
    return data


def with_income(form, sep=","):
    return PEOPLE.assign(income=PEOPLE.income.map(form)).to_csv(index=False, sep=sep)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="people.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


FORMS = {
    "clean": CSV,
    "tabs": PEOPLE.to_csv(index=False, sep="\t"),
    "bars": PEOPLE.to_csv(index=False, sep="|"),
    "semicolons and decimal commas": PEOPLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": PEOPLE.to_csv(index=False, decimal=","),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "Windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": PEOPLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "title": "Customers 2024\nExported by,the shop\n\n" + CSV,
    "padded title": "Customers 2024,,,,,,,,\n,,,,,,,,\n" + CSV,
    "sep line": "sep=;\n" + PEOPLE.to_csv(index=False, sep=";"),
    "blank rows": "\n".join([*LINES[:9], "", ",,,,,,,,", "   ", *LINES[9:], "", ""]),
    "repeated header": "\n".join([*LINES[:9], LINES[0], *LINES[9:]]),
    "totals and a note": CSV + "Total,,2900,123456.7,,,,,\nSource: the shop\n",
    "trailing delimiters": CSV.replace("\n", ",\n"),
    "stray spaces": PEOPLE.map(lambda cell: f" {cell}\N{NO-BREAK SPACE}")
    .rename(columns=" {} ".format)
    .to_csv(index=False),
    "shouted header": "\n".join([LINES[0].upper(), *LINES[1:]]),
    "pandas index": PEOPLE.to_csv(),
    "spellings": CSV.replace(",Male,", ",male ,", 4).replace(",Female,", ",FEMALE.,", 2).replace("ö", "o\u0308", 3),
    "NUL padding": CSV.replace("Köln", "Köln\0", 1),
    "thousands": with_income("{:,.2f}".format),
    "German thousands": with_income(lambda v: f"{v:,.2f} €".translate(str.maketrans(",.", ".,")), ";"),
    "accounting": with_income(lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}"),
    "trailing minus": with_income(lambda v: f"{-v}-" if v < 0 else v),
    "typographic minus": with_income(lambda v: str(v).replace("-", "\N{MINUS SIGN}")),
    "other dates": PEOPLE.assign(joined=[f"{day:%d %b %Y}" for day in PEOPLE.joined]).to_csv(index=False),
    "line break in a cell": PEOPLE.assign(remark=PEOPLE.remark.str.replace(" ", "\n")).to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_files(form, saved):
    assert_clean(saved(FORMS[form]))


def test_names_survive_the_encoding(saved):
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert set(load(saved(CSV.encode(encoding)), group="city").groups) == set(PEOPLE.city)
    cyrillic = saved(CSV.replace("Köln", "Омск").replace("ã", "a").encode("cp1251"))
    assert "--encoding" in load(cyrillic, group="city").notice[1]
    assert "Омск" in load(cyrillic, group="city", encoding="cp1251").groups


@pytest.mark.parametrize("title", ["", "|a comment\n"])
def test_without_a_header_columns_are_numbered(saved, title):
    path = saved(title + PEOPLE.to_csv(index=False, header=False), "people.data")
    assert assert_clean(path, group=2, label="9").feature_names[:2] == ("3", "4")
    with pytest.raises(rfc.InputError, match=r"no column 'sex'.*--header"):
        load(path, group="sex")


def test_other_formats_and_objects(saved, tmp_path):
    assert assert_clean(saved(gzip.compress(FORMS["tabs"].encode()), "people.tsv.gz")).name == "people"
    PEOPLE.to_parquet(tmp_path / "p.parquet")
    PEOPLE.to_excel(tmp_path / "p.XLSX", index=False, startrow=3, startcol=1, engine="openpyxl")
    arrow = pa.Table.from_pandas(PEOPLE)
    frames = [PEOPLE, PEOPLE.set_index("sex"), PEOPLE.convert_dtypes(), PEOPLE.astype({"city": "category"})]
    for source in [tmp_path / "p.parquet", tmp_path / "p.XLSX", *frames, arrow, pl.from_arrow(arrow)]:
        assert_clean(source)


def test_the_sheet_is_the_one_with_the_columns(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["our customers"]}).to_excel(book, sheet_name="Notes")
        PEOPLE.to_excel(book, sheet_name="2024", index=False)
    assert_clean(path)
    with pd.ExcelWriter(path, mode="a") as book:
        people(seed=1).to_excel(book, sheet_name="2025", index=False)
    with pytest.raises(rfc.InputError, match="Notes, 2024, 2025; choose one with --sheet"):
        load(path, group="sex")
    assert_clean(path, sheet="2024")


def test_a_sheets_numbers_are_never_in_doubt(tmp_path):
    pd.DataFrame({"g": ["a", "b"], "v": [1.234, 2.345], "typed": ["0,5", "1,5"]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert load(tmp_path / "a.xlsx", group="g", scale="none").X.tolist() == [[1.234, 0.5], [2.345, 1.5]]


def test_repeated_names_are_kept_apart(saved):
    path = saved(CSV.replace("income", "age", 1))
    assert assert_clean(path).feature_names[:2] == ("age#1", "age#2")
    with pytest.raises(rfc.InputError, match="several columns are named 'age'; say which of age#1, age#2"):
        load(path, cut={"age": 25})


def test_an_open_question_names_the_option_that_settles_it(saved):
    path = saved("g;v\na;1.234\nb;2.500\na;7\n")
    with pytest.raises(rfc.InputError, match=r"line 2 of column 'v' holds '1.234'.*--decimal"):
        load(path, group="g")
    assert load(path, group="g", decimal=",", scale="none").X[:, 0].tolist() == [1234, 2500, 7]
    assert load(path, group="g", decimal=".", scale="none").X[:, 0].tolist() == [1.234, 2.5, 7]
    with pytest.raises(rfc.InputError, match="--decimal"):  # another column does not settle it
        load(saved("g;v;w\na;1.234;0,5\nb;2.500;1\n"), group="g")

    path = saved("0,1,2\n5,1,7\n6,0,9\n")
    with pytest.raises(rfc.InputError, match="--header 1 or --header none"):
        load(path, group=2)
    assert [len(load(path, group=2, header=header).X) for header in ("1", "none")] == [2, 3]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        (LINES[0], "a.csv", "header but no rows"),
        (CSV.replace('"York, PA"', "York, PA", 1), "a.csv", r"line \d+ of a has more cells than the header"),
        (CSV.replace("called", '"called', 1).replace('"York, PA"', "York") + '"', "a.csv", "line 2 of a is not closed"),
        (with_income(lambda v: "lots" if v == PEOPLE.income[4] else v), "a.csv", "line 6 of column 'income' .*'lots'"),
        (with_income(lambda v: "inf" if v == PEOPLE.income[4] else v), "a.csv", "line 6 .* is infinite"),
        (bytes(range(256)) * 9, "a.csv", "not text"),
        (CSV, "a.xlsx", "cannot read"),
        (CSV, "a.parquet", "cannot read"),
        (gzip.compress(CSV.encode())[:99], "a.csv.gz", "cannot read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files(saved, content, name, message):
    with pytest.raises(rfc.InputError, match=message):
        load(saved(content, name), group="sex")


def test_what_is_no_table(saved):
    for source in (np.eye(3), PEOPLE.sex, pl.Series([1, 2])):
        with pytest.raises(rfc.InputError, match="cannot read a"):
            load(source, group="sex")
    with pytest.raises(rfc.InputError, match="is infinite or huge"):
        load(PEOPLE.assign(income=PEOPLE.income * 1e200), group="sex")
    with pytest.raises(rfc.InputError, match="--delimiter"):
        load(saved(CSV), group="sex", delimiter="\n")
