"""A format's own types are kept, and the lines around a table are told from its people."""

import csv
import io
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from openpyxl.worksheet.cell_range import CellRange

import rfc
from rfc.datasets import load
from rfc.datasets.reading import read_file, read_frame
from rfc.spec import DataSpec
from tests.samples import people

PEOPLE = people()[["sex", "age", "income", "city"]].replace("York, PA", "York")
CSV = PEOPLE.to_csv(index=False)
HEADER, *ROWS = CSV.splitlines(keepends=True)
BODY = "".join(ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(tmp_path / name, DataSpec(**{"group": "sex"} | options))

    return read


def cells(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_numpy().tolist()


CLEAN = [row.strip().split(",") for row in ROWS]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_cells_come_back_as_they_were_written(read, delimiter):
    rng = random.Random(0)
    for _ in range(5):
        notes = ["x" + "".join(rng.choices([*'aé1 ,;|\t"\n', "\r\n"], k=rng.randrange(12))) + "x" for _ in ROWS]
        at = rng.randrange(5)
        rows = [[*row[:at], note, *row[at:]] for row, note in zip(CLEAN, notes, strict=True)]
        names = [*PEOPLE.columns[:at], "note", *PEOPLE.columns[at:]]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([names, *rows])
        table = read(text.getvalue())
        assert (cells(table), table.notice) == (rows, [])
        assert np.diff(table.frame.index).tolist() == [1 + note.count("\n") for note in notes[:-1]]


def test_rows_may_stop_after_their_last_filled_cell(read):
    rng = random.Random(0)
    rows = [[*row, *rng.choices(["a", "b,c", "d\ne"], k=rng.randrange(8))] for row in CLEAN]
    text = io.StringIO()
    csv.writer(text).writerows([[*PEOPLE.columns, *"tuvwxyz"], *rows])
    assert cells(read(text.getvalue())) == [row + [""] * (11 - len(row)) for row in rows]


AROUND = {
    "Qualtrics": HEADER
    + 'What is your sex?,How old are you?,"Income, in euros",Where do you live?\n'
    + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(4))
    + "\n"
    + BODY,
    "SurveyMonkey": HEADER + "Response,Open-Ended Response,Open-Ended Response,Response\n" + BODY,
    "one question": HEADER + "Response,,,\n" + BODY,
    "units": HEADER + ",years,EUR,\n" + BODY,
    "two exports": (HEADER + "Your sex,Your age,Your income,Your city\n").join(
        ["", "".join(ROWS[:40]), "".join(ROWS[40:])]
    ),
    "notes": CSV + "Source: the shop, 2024\nAges, incomes, cities\nend\n",
    "notes apart": CSV + "\nConfidential\nDo not copy, print, or share, please\n",
    "a quoted note": CSV
    + '"Note: ages, incomes, cities, and so on\nare as given, not checked, by us, at all\nthanks",,,\n',
    "a rule": HEADER + "---,---,------,----\n" + BODY,
    "short notes": CSV + "Made by us\nContact: the shop\n",
    "short padded notes": CSV + "Made by us,,,\nAges are rounded,,,\n",
    "a sentence": CSV + "All figures, unless stated, are rounded, see, appendix\n",
    "footnotes": CSV + "1) rounded\n2) gross, in euros\n",
    "a stray number": CSV + "\n,5,,\n",
    "an end mark": CSV + "\x1a",
    "a long title": "Our customers, by age, sex and city\n" * 70 + CSV,
    "a quoted title": '"Customers\nof the shop; all of them\n2024"\n' + CSV,
    "NULs at the end": CSV.encode() + bytes(4096),
    "NULs after Windows-1252": CSV.encode("cp1252") + bytes(4097),
    "numbered columns": HEADER + "1,2,3,4\n" + BODY,
    "short names": HEADER + "Geschlecht,Alter,Einkommen,Stadt\n" + BODY,
    "UTF-16 without a mark": CSV.encode("utf-16-le"),
    "joined with their marks": "\ufeff" + HEADER + "".join(ROWS[:9]) + "\ufeff" + HEADER + "".join(ROWS[9:]),
}


@pytest.mark.parametrize("form", AROUND)
def test_only_people_are_rows(read, form):
    assert cells(read(AROUND[form])) == CLEAN


def test_boxes_to_tick_are_named_by_the_line_of_questions(read):
    tea, milk = ["", "Tea"], ["", "Milk", "Milk"]
    rows = [f"{sex},{age},{tea[age % 2]},{milk[age % 3]}\n" for sex, age in PEOPLE.to_numpy()[:, :2]]
    table = read("sex,age,Drinks,\nResponse,Open-Ended Response,Tea,Milk\n" + "".join(rows))
    assert (list(table.frame), len(table.frame)) == (["sex", "age", "Drinks", "Milk"], len(rows))


def test_a_few_people_who_are_alike_only_among_themselves_are_people(read):
    few, many = "F,gold\n" * 2, "M,basic\n" * 9
    for rows in (few + many, many + few):
        assert len(read("sex,segment\n" + rows).frame) == 11


@pytest.mark.parametrize("row", ["Other,refused,,\n", "Other,-,-,-\n", "Other,,,\n" * 2])
def test_an_unusual_person_at_either_end_is_kept(read, row):
    assert cells(read(HEADER + row + BODY + row)) == [line.split(",") for line in (row + BODY + row).splitlines()]


def test_a_lone_group_starts_a_table_without_a_header(read):
    assert len(read("Male,,,\n" + BODY, group=1).frame) == len(ROWS) + 1


@pytest.mark.parametrize("second", [["Gender", "Trust", "Owner", "Region"], ["Gender", "Trust", "Yes", "Region"]])
def test_a_second_header_over_words_is_refused(second):
    answers = [["F", "M"], ["Agree", "Disagree", "Neutral"], ["Yes", "No"], ["North", "South"]]
    rows = np.transpose([np.resize(each, 60) for each in answers]).tolist()
    with pytest.raises(rfc.InputError, match=r"row 0 of column 'sex' holds 'Gender'.*second header"):
        load(pd.DataFrame([second, *rows], columns=["sex", "a", "b", "c"]), group="sex")
    assert len(load(pd.DataFrame([["X", *rows[0][1:]], *rows], columns=["sex", "a", "b", "c"]), group="sex").X) == 61


def test_questions_in_a_frame_are_refused():
    with pytest.raises(rfc.InputError, match="row 0 of data holds questions"):
        load(pd.read_csv(io.StringIO(AROUND["Qualtrics"])), group="sex")


@pytest.mark.parametrize("group", ["Male", "Nonbinary", "Prefer not to say"])
@pytest.mark.parametrize("columns", [["sex", "age", "city"], ["age", "city", "sex"], ["sex", "age"]])
def test_a_row_with_only_its_group_is_a_person(read, group, columns):
    lone = pd.DataFrame({"sex": [group]})
    table = pd.concat([lone, PEOPLE, lone])[columns]
    assert read(table.to_csv(index=False) + "Source: the shop\n").frame.sex.tolist() == table.sex.tolist()


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode() + BODY.encode("cp1252"),
        CSV.encode("cp1252") + "Male,30,1,Köln\n".encode(),
        CSV.encode("utf-8-sig") + BODY.encode("cp1252"),
        CSV.encode("utf-16") + BODY.encode(),
        CSV.encode("ascii", "ignore") + BODY.encode("utf-16"),
        (CSV + BODY.encode().decode("cp1252")).encode(),
    ],
    ids=range(6),
)
def test_two_encodings_are_refused(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(rfc.InputError, match="mixes two"):
        load(tmp_path / "a.csv", group="sex")


@pytest.mark.parametrize(
    ("groups", "first", "second", "said"),
    [
        (["Männlich", "Weiblich"], "utf-8", "mac_roman", None),
        (["Männlich", "Weiblich"], "cp1252", "cp850", None),
        (["Männlich", "Weiblich"], "utf-8", "ascii", None),
        (["Café", "Bar"], "utf-8", "cp1252", "latin-1"),
        (["женский", "мужской"], "utf-8", "cp1251", None),
        (["женский", "мужской"], "utf-8", "cp1251", "cp1251"),
    ],
)
def test_no_group_is_split_by_its_encoding(tmp_path, groups, first, second, said):
    rows = "".join(f"{groups[age % 2]},{age}\n" for age in range(20, 60))
    (tmp_path / "a.csv").write_bytes(f"sex,age\n{rows}".encode(first) + rows.encode(second, "replace"))
    with pytest.raises(rfc.InputError, match="mixes two"):
        load(tmp_path / "a.csv", group="sex", encoding=said)


@pytest.mark.parametrize(
    "groups",
    [["Bär", "Bör"], ["Так", "Ні"], ["男", "女"], ["age≤30", "age≥30"], ["under £10k", "under €10k"]],  # noqa: RUF001
)
def test_groups_may_differ_only_in_their_accents(groups):
    assert set(load(PEOPLE.assign(sex=np.resize(groups, len(PEOPLE))), group="sex").groups) == set(groups)


@pytest.mark.parametrize(("word", "encoding"), [("Москва", "cp1251"), ("Αθήνα", "cp1253"), ("北京市", "gbk")])
def test_another_script_needs_its_encoding(read, word, encoding):
    content = CSV.replace("Köln", word).replace("ã", "a").encode(encoding)
    assert "--encoding" in read(content).notice[0]
    assert word in read(content, encoding=encoding).frame.city.tolist()


def test_nuls_that_hide_the_encoding_are_named(read):
    padded = HEADER + BODY.replace(",", "\0\0\0,")
    with pytest.raises(rfc.InputError, match="NUL"):
        read(padded.encode("cp1252"))
    assert cells(read(padded.encode("cp1252"), encoding="cp1252")) == CLEAN


def test_a_long_cell(read):
    long = "word, " * 50_000 + "end"
    assert read(CSV.replace(CLEAN[0][3], f'"{long}"', 1)).frame.city.iloc[0] == long


def test_a_sheet_keeps_its_types(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["sex", "share", "id", "member", "day", "wait", "at", "mixed"])
    book.active.append(["F", 0.12, 7, True, 45_000, timedelta(hours=30), time(8, 30), 1.234])
    book.active.append(["M", 1, None, False, datetime(2020, 1, 2, 3), timedelta(hours=-1), 1.5, "n/a"])
    for cell, form in {"B2": "0%", "E2": "mmm-yy", "G3": "h:mm"}.items():
        book.active[cell].number_format = form
    book.save(tmp_path / "a.xlsx")
    table = read(None, "a.xlsx")
    assert "".join(kind.kind for kind in table.frame.dtypes) == "OfibMmmO"
    assert cells(table) == [
        ["F", 0.12, 7, True, datetime(2023, 3, 15), timedelta(hours=30), timedelta(hours=8.5), 1.234],
        ["M", 1, None, False, datetime(2020, 1, 2, 3), timedelta(hours=-1), timedelta(hours=36), "n/a"],
    ]
    book.active["F2"] = 1e12
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(rfc.InputError, match="formatted as a duration"):
        read(None, "a.xlsx")


def test_a_sheets_lines_and_merges_are_kept_across_a_gap(read, tmp_path):
    table = PEOPLE.sort_values("sex").set_index(["sex", "age"])
    table.to_excel(tmp_path / "a.xlsx", startrow=5000, startcol=700)
    found = read(None, "a.xlsx")
    assert (cells(found), found.frame.index[0]) == (table.reset_index().to_numpy().tolist(), 5002)


def test_a_merge_never_hides_a_value(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [["sex", "age"], ["F", 1], [None, 2], ["M", 3], [None, 4]]:
        book.active.append(row)
    book.active.merged_cells.ranges = {CellRange("A2:A5"), CellRange("A4:A5")}
    book.save(tmp_path / "a.xlsx")
    assert read(None, "a.xlsx").frame.sex.tolist() == ["F", "F", "M", "M"]


def test_frames_and_parquet_keep_their_types(read, tmp_path):
    frame = pd.DataFrame({"a": [Decimal("1.5"), None], "b": [date(1, 1, 2), None], "c": [time(1), None]})
    frame.to_parquet(tmp_path / "a.parquet")
    for table in (read_frame(frame), read(None, "a.parquet")):
        assert "".join(kind.kind for kind in table.frame.dtypes) == "fMm"
        assert cells(table) == [[1.5, datetime(1, 1, 2), timedelta(hours=1)], [None] * 3]


CODED = pd.DataFrame({"sex": [1.0, 2, 1, 9], "age": [30.0, 41, 99, 25], "trust": [1.0, 2, 5, 4]})
LABELS = {
    "sex": {1: "Männlich", 2: "Weiblich", 9: "No answer"},
    "age": {99: "Refused"},
    "trust": {1: "None", 5: "Full"},
}


@pytest.mark.parametrize("name", ["a.sav", "a.zsav"])
def test_spss(read, tmp_path, name):
    frame = CODED.assign(day=date(2020, 5, 17), at=time(8, 30))
    gaps = {"sex": [9], "age": [{"lo": 97, "hi": 99}]}
    pyreadstat.write_sav(
        frame, tmp_path / name, variable_value_labels=LABELS, missing_ranges=gaps, compress=name == "a.zsav"
    )
    found = read(None, name).frame
    assert found.sex.fillna("").tolist() == ["Männlich", "Weiblich", "Männlich", ""]
    assert (found.age.fillna(0).tolist(), found.trust.tolist()) == ([30, 41, 0, 25], [1, 2, 5, 4])
    assert (found.day[0], found["at"][0]) == (datetime(2020, 5, 17), timedelta(hours=8.5))


def test_stata(read, tmp_path):
    days = {form: pd.Series([datetime(2020, 7, 1)] * 3 + [None]) for form in ("tc", "td", "tm", "tq", "th")}
    frame = CODED.assign(**days)
    frame.to_stata(
        tmp_path / "a.dta",
        write_index=False,
        value_labels=LABELS,
        convert_dates={form: form for form in days},
        version=118,
    )
    found = read(None, "a.dta").frame
    assert found.sex.tolist() == ["Männlich", "Weiblich", "Männlich", "No answer"]
    assert found.age.tolist() == [30, 41, "Refused", 25]
    pd.testing.assert_frame_equal(found[list(days)], frame[list(days)], check_dtype=False)
    for mark in ("refused", 99):
        assert read(None, "a.dta", missing=[mark]).frame.age.fillna(0).tolist() == [30, 41, 0, 25]


@pytest.mark.parametrize("name", ["a.dta", "a.sav", "a.ods", "a.xls"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(rfc.InputError, match="cannot read"):
        read(CSV, name)
