"""What a column is read as: the right numbers, the same codes, or a message with advice that works."""

import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rfc
from rfc.datasets import load
from rfc.datasets.loading import by_saved_schema
from rfc.datasets.reading import read_frame
from rfc.spec import DataSpec

N, RNG = 200, np.random.default_rng(0)
BASE = pd.DataFrame({"sex": ["F", "M"] * (N // 2), "age": RNG.integers(18, 80, N)})
AMOUNTS = (RNG.random(N) * 90_000).round(2)
WHOLE = RNG.choice(np.arange(900, 90_000), N, replace=False)


@pytest.fixture
def saved(tmp_path):
    def save(table, more="", **options):
        (tmp_path / "t.csv").write_text(table.to_csv(index=False, **options) + more, encoding="utf-8")
        return tmp_path / "t.csv"

    return save


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    ("form", "values"),
    [
        (lambda v: f"CHF {v:,.2f}".replace(",", "'"), AMOUNTS),
        (lambda v: f"R$ {german(v)}", AMOUNTS),
        (lambda v: f"{german(v)} zł", AMOUNTS),
        (lambda v: f"-US${-v:,.2f}", -AMOUNTS),
        (lambda v: f"$ ({-v:,.2f})", -AMOUNTS),
        (lambda v: f"Rs.{v}", WHOLE),
        (lambda v: f"{v} kr", WHOLE),
        (lambda v: f"USD{v}", WHOLE),
        (lambda v: f"₩{v:,}", WHOLE),
        (lambda v: f"{v}円", WHOLE),
        (lambda v: f"{v} kg", AMOUNTS),
        (lambda v: f"{v}%", AMOUNTS),
        (lambda v: f"{v} kr", WHOLE % 4 * 500 + 100),
        (lambda v: f"R{v:,.2f}", AMOUNTS),
        (lambda v: f"S/ {v:,.2f}", AMOUNTS),
        (lambda v: f"${v}/yr", WHOLE),
        (lambda v: f"{v} m²", WHOLE),
        (lambda v: f"{v:03}", np.r_[7, WHOLE[1:]]),
        (lambda v: f" {v:,.2f} " if v else " -   ", np.where(AMOUNTS > 3e4, AMOUNTS, 0)),
        (lambda v: f" $ {v:,.2f} " if v else " $ -   ", np.where(AMOUNTS > 6e4, AMOUNTS, 0)),
        (lambda v: f" {v:,} " if v else " - ", np.where(WHOLE > 3e4, WHOLE, 0)),
        (lambda v: f"{german(v)} €" if v else "- €", np.where(AMOUNTS > 3e4, AMOUNTS, 0)),
    ],
)
def test_amounts_are_numbers(form, values, saved):
    table = BASE.assign(spend=[form(value) for value in values])
    for source in (table, saved(table)):
        assert load(source, group="sex", scale="none").X[:, 1].tolist() == values.tolist()


def test_a_bare_dash_is_still_a_gap():
    table = BASE.assign(spend=["-", *map(str, AMOUNTS[1:])])
    assert load(table, group="sex", scale="none").X[0, 1] == np.median(AMOUNTS[1:])


@pytest.mark.parametrize(
    "cells",
    [
        np.where(BASE.age < 65, BASE.age.astype(str), "65+"),
        np.where(np.arange(N) % 7, AMOUNTS.astype(str), "unknown"),
        np.where(np.arange(N) % 3, "not given", AMOUNTS.astype(str)),
        np.resize(["0", "1", "2", "3+"], N),
        [f"{v} {'USD' if v % 3 else 'EUR'}" for v in WHOLE],
        [f"{v / 1000}k" if v > 3e4 else v for v in WHOLE],
    ],
)
@pytest.mark.parametrize("options", [{}, {"features": "it"}])
def test_a_column_of_mostly_numbers_becomes_nothing_else_unasked(cells, options):
    with pytest.raises(rfc.InputError, match=r"row \d+ of column 'it' holds .* among numbers.*--categorical it"):
        load(BASE.assign(it=cells), group="sex", **options)


def test_all_such_columns_are_named_at_once_and_the_advice_works(saved, run):
    codes = {f"diag {n}": [f"V{at}" if at % 9 == 0 else f"{250 + at % 150}.{n}" for at in range(N)] for n in (1, 2)}
    gaps = {
        name: np.resize([word, "NA", *map(str, AMOUNTS[:30])], N) for name, word in [("a", "n.k."), ("b", "none yet")]
    }
    for columns, flag in [(codes, "--categorical"), (gaps, "--missing")]:
        command = [
            "score",
            saved(BASE.assign(segment=BASE.age > 40, **columns)),
            "--group",
            "sex",
            "--clusters",
            "segment",
        ]
        status, _, err = run(*command)
        assert (status, err.count("\n"), all(repr(name) in err for name in columns)) == (2, 1, True)
        status, _, err = run(*command, *shlex.split(re.search(f"with ({flag} .*?), or", err)[1]))
        assert (status, "left out" in err) == (0, False)


@pytest.mark.parametrize(
    "codes",
    [
        ["1.1", "1.10", "1.2"],
        ["1.10", "1.20", "2.30"],
        ["1e3", "1000", "2"],
        ["250", "250.0", "250.01"],
        ["+1", "1", "$1"],
    ],
)
def test_codes_keep_their_spelling_in_every_role(codes, saved):
    cells = np.resize(codes, N)
    path = saved(BASE.assign(a=cells, b=cells, c=cells, d=cells))
    data = load(path, group="a", label="b", clusters="c", features="d", categorical="d")
    assert data.groups.tolist() == data.labels.tolist() == data.clusters.tolist() == cells.tolist()
    assert set(data.feature_names) == {f"d={code}" for code in codes}


def test_scores_are_numbers_however_they_are_written(saved):
    scores = RNG.random(N).round(2)
    path = saved(BASE.assign(score=[f"{each:.2f}".replace(".", ",") for each in scores]), sep=";")
    assert load(path, group="sex", predictions="score").predictions.tolist() == scores.tolist()


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("income", np.sort(WHOLE), "numbers"),
        ("spend_to_date", WHOLE + 10_000, "numbers"),
        ("balance at due date", AMOUNTS + 10_000, "numbers"),
        ("AMOUNTPAID", WHOLE, "numbers"),
        ("index", AMOUNTS, "numbers"),
        ("total_number", WHOLE, "numbers"),
        ("education-num", WHOLE % 16, "numbers"),
        ("loan", WHOLE * 100_000, "numbers"),
        ("CUSTOMERID", WHOLE, "left out as identifiers"),
        ("Employee Number", WHOLE, "left out as identifiers"),
        ("ACCOUNTNO", WHOLE, "left out as identifiers"),
        ("lot", [f"{each}A" for each in WHOLE], "left out as identifiers or free text"),
        ("Account #", WHOLE, "left out as identifiers"),
        ("patient_nbr", RNG.choice(WHOLE[:80] * 999, N), "left out as identifiers"),
        ("household_id", np.arange(N) // 3, "left out as identifiers"),
        ("", np.sort(WHOLE), "left out as identifiers"),
        ("admission_type_id", WHOLE % 8, "categories"),
        ("RegionCode", WHOLE % 8, "categories"),
        ("shop", [f"Store {each % 15}" for each in WHOLE], "categories"),
        ("plan", [f"Decile {each % 10 + 10}" for each in WHOLE], "categories"),
        ("due date", 45_000 + WHOLE % 300, "left out as dates"),
        *(
            ("when", pd.date_range("2019", periods=40, freq="MS").strftime(form)[WHOLE % 40], "left out as dates")
            for form in ["%b-%y", "%m/%Y", "%B %Y", "%Y/%m", "%y-%b", "%m.%Y", "%Y-Q1", "%d%b%Y"]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else str(np.asarray(value)[0]),
)
def test_the_kind_of_a_column_whatever_the_order_of_the_rows(name, cells, kind, saved):
    table = pd.concat([pd.DataFrame({name: np.asarray(cells)}), BASE], axis=1)
    for rows in (table, table.sample(frac=1, random_state=0)):
        lines = [line.partition(": ") for line in load(saved(rows), group="sex").notice[2:]]
        assert [start.split(",")[0] for start, _, names in lines if (name or "1") in names.split(", ")] == [kind]


@pytest.mark.parametrize("sep", ["\t", "|", ";"])
def test_only_commas_settle_a_thousands_point(sep, saved):
    table = BASE.assign(income=["55.484", "950"] * (N // 2))
    with pytest.raises(rfc.InputError, match="--decimal"):
        load(saved(table, sep=sep), group="sex")
    assert load(saved(table, sep=sep), group="sex", decimal=",", scale="none").X[0, 1] == 55_484


TABLE = BASE.assign(name=[f"p{row}" for row in range(N)], income=WHOLE, segment=["a", "a", "b", "b"] * (N // 4))
TABLE = TABLE[["name", "sex", "age", "income", "segment"]]


@pytest.mark.parametrize(
    "more",
    [
        "Total,All,5000,5400000,All\n",
        "Grand Total:,,,1,\nAverage,All,48.2,44000,All\n\nSource: the shop\n",
        "Total F,F,1,2,All\nTotal M,M,3,4,All\n",
        ",TOTAL,5000,5400000,x\n",
    ],
)
def test_totals_below_the_table_are_skipped(more, saved):
    assert load(saved(TABLE, more), group="sex", clusters="segment").clusters.tolist() == TABLE.segment.tolist()


def test_totals_elsewhere_are_refused(saved):
    total = pd.DataFrame([["Summe", "Alle", 48, WHOLE.sum(), "Alle"]], columns=TABLE.columns)
    subtotal = total.assign(sex="F Total", income=WHOLE[:99].sum())
    for parts in [(TABLE, total), (TABLE, total.assign(income=9)), (total, TABLE), (TABLE[:99], subtotal, TABLE[99:])]:
        for source in (pd.concat(parts), saved(pd.concat(parts))):
            with pytest.raises(rfc.InputError, match="of totals"):
                load(source, group="sex", clusters="segment")


def test_a_last_row_that_only_looks_like_a_summary_is_kept(saved):
    table = BASE.assign(rating=["good", "average"] * (N // 2))[["rating", "sex", "age"]]
    assert len(load(saved(table), group="sex").X) == N
    assert len(load(saved(TABLE, "Total Eclipse,F,40,5000,a\n"), group="sex").X) == N + 1
    table = TABLE.assign(disability=np.resize(["None", "Partial", "Total", "Total blindness"], N))
    assert len(set(load(saved(table), group="disability").groups)) == 4


def test_columns_that_spaces_separate(tmp_path):
    path = tmp_path / "german.data"
    for text in (TABLE.to_csv(sep=" ", index=False, header=False), TABLE.to_string(index=False, header=False)):
        path.write_text(text)
        assert load(path, group=2, label=5, scale="none").X.tolist() == TABLE[["age", "income"]].to_numpy().tolist()
    path.write_text(text.replace(str(WHOLE[7]), ""))
    with pytest.raises(rfc.InputError, match="line 8 of german has too few cells"):
        load(path, group=2)


def test_a_workbook_with_merged_groups_and_a_pivot_sheet(tmp_path):
    table, path = TABLE.sort_values("sex", kind="stable"), tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        TABLE.pivot_table("income", ["sex", "segment"]).to_excel(book, sheet_name="Pivot")
        table.set_index(["sex", "name"]).to_excel(book, sheet_name="People", startrow=2, startcol=1)
    assert len(openpyxl.load_workbook(path)["People"].merged_cells.ranges) == 2
    assert load(path, group="sex", clusters="segment").groups.tolist() == table.sex.tolist()
    with pd.ExcelWriter(path, mode="a") as book:
        TABLE[:9].to_excel(book, sheet_name="January", index=False)
    with pytest.raises(rfc.InputError, match="--sheet"):
        load(path, group="sex")


DAYS = 44_000 + WHOLE % 900


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        *(("x", [f"{start}{each}" for each in WHOLE], "left out") for start in ["PT", "SR", "RM", "R", "KM", "SR "]),
        ("x", [f"CAD{1000 + at}" for at in range(N)], "left out"),
        *((name, [f"SR{10_000 + each}" for each in WHOLE], "left out") for name in ["sales_rep", "Cost centre"]),
        ("loan_ref", [f"LN{each}" for each in WHOLE], "left out"),
        ("patient", [f"KR{each}" for each in WHOLE], "left out"),
        ("x", [f"{10_000 + each}PT" for each in WHOLE], "left out"),
        ("price", [f"RM{each}" for each in WHOLE], "numbers"),
        ("x", [f"RM{each:,.2f}" for each in AMOUNTS], "numbers"),
        *(
            (name, 10_000 + WHOLE, "left out")
            for name in ["Zip", "PLZ", "home_postcode", "Postal Code", "CAP", "phone", "plz5", "HOMEZIP"]
        ),
        ("Zip", np.resize([10115, 80331, 1067], N), "categories"),
        ("zip_income", 10_000 + WHOLE, "numbers"),
        ("market cap", np.geomspace(10, 1e7, N).round(), "numbers"),
        *(("x", [form.format(each % 56) for each in WHOLE], "numbers") for form in ["{} h", "{}h", "{} m", "{} km/h"]),
        *(("x", [f"{each % 56} {unit}" for each in WHOLE], "numbers") for unit in ["sq ft", "hours per week"]),
        ("x", [f"{each % 8} h" for each in WHOLE], "numbers"),
        ("x", ["1 day", *(f"{2 + each % 56} days" for each in WHOLE[1:])], "numbers"),
        ("x", np.resize(["< 1 year", "2 years", "3 years", "4 years", "10+ years"], N), "categories"),
        ("x", [f"{each} High Street" for each in WHOLE], "left out"),
        ("x", 1 + RNG.normal(size=N) * 1e-13, "left out as constant"),
        ("x", AMOUNTS / 7 * 7 / AMOUNTS, "left out as constant"),
        ("x", AMOUNTS / 7 * 7 - AMOUNTS, "left out as constant"),
        ("x", np.resize(np.float32([1, 0.99999994, 1.0000001]), N), "left out as constant"),
        ("x", AMOUNTS * 1e-20, "numbers"),
        ("x", 1e9 + AMOUNTS / 1e4, "numbers"),
        *((name, DAYS, "left out as dates") for name in ["x", "joined", "SignupDate", "Geburtsdatum", "paid_on"]),
        *((name, DAYS + AMOUNTS % 1, "left out as dates") for name in ["created", "last_login", "purchased_at"]),
        ("order_date", np.r_[0, DAYS[1:]], "left out as dates"),
        ("salary", DAYS, "numbers"),
        ("x", np.resize(["1", "2", "1,3", "3", "2,4"], N), "categories"),
        ("x", np.resize(["1", "1,5", "2", "2,5"], N), "numbers"),
        ("x", pd.to_timedelta(WHOLE * 9, "s"), "left out as dates"),
    ],
    ids=lambda value: value if isinstance(value, str) else str(np.asarray(value)[0]),
)
def test_what_only_looks_like_a_quantity_and_what_is_one(name, cells, kind, saved):
    table = BASE.assign(**{name: cells})
    for source in (table, saved(table)):
        lines = [line.partition(": ") for line in load(source, group="sex").notice[2:]]
        (found,) = [start for start, _, names in lines if name in names.split(", ")]
        assert found.startswith(kind)


def test_no_column_decides_how_another_is_read(saved):
    rent = 1000 + WHOLE % 900
    table = BASE.assign(rent=[f"{each:,}" for each in rent], extras=np.resize(["1", "1,3", "2,4"], N))
    assert load(saved(table), group="sex", scale="none").X[:, 1].tolist() == rent.tolist()
    for sep, extras in [("\t", table.extras), (",", np.resize(["3,1", "0,5"], N))]:
        with pytest.raises(rfc.InputError, match=r"column 'rent'.*--decimal"):
            load(saved(table.assign(extras=extras), sep=sep), group="sex")


@pytest.mark.parametrize(
    "forms",
    [
        ("{}%", "0.{}"),
        ("{} kg", "{} g"),
        ("{} kg", "{}"),
        ("${}k", "${}"),
        ("${}k", "{}"),
        ("{}.5", "{},5"),
        ("1.2{}", "9{}"),
    ],
)
def test_cells_on_different_scales_are_refused(forms, saved):
    cells = [forms[at % 3 == 0].format(10 + at % 89) for at in range(N)]
    with pytest.raises(rfc.InputError, match="of column 'x' holds"):
        load(saved(BASE.assign(x=cells)), group="sex")


def test_durations_and_dates_are_features_in_days_in_any_notation(saved, tmp_path):
    lengths, days = pd.to_timedelta(WHOLE * 9, "s"), pd.Timestamp("1899-12-30") + pd.to_timedelta(DAYS, "D")
    table = BASE.assign(length=lengths, day=days)
    clocks = [f"{each // 3600}:{each // 60 % 60:02}:{each % 60:02}" for each in WHOLE * 9]
    table.to_excel(tmp_path / "t.xlsx", index=False)
    for source in (table, tmp_path / "t.xlsx", saved(table), table.assign(length=clocks)):
        found = load(source, group="sex", features="length,day", scale="none").X
        np.testing.assert_allclose(found, np.c_[WHOLE * 9 / 86_400, DAYS - DAYS.min()])


def by_the_schema_of(fitted, table):
    schema = load(fitted, group="sex", scale="none").schema
    return by_saved_schema(read_frame(table), DataSpec(group="sex"), schema, lambda groups: groups, accept_drift=False)


def test_a_saved_schema_blames_the_one_odd_cell():
    table = BASE.assign(spend=AMOUNTS.astype(str))
    with pytest.raises(rfc.InputError, match="row 7 of column 'spend' holds 'about 12'"):
        by_the_schema_of(table, table.assign(spend=table.spend.mask(table.index == 7, "about 12")))


def test_truth_values_are_the_ones_and_zeros_of_a_fit():
    old = BASE.age > 50
    assert by_the_schema_of(BASE.assign(old=old.astype(int)), BASE.assign(old=old)).X[:, 1].tolist() == old.tolist()


def test_a_code_for_gaps_that_the_fit_never_had_is_refused():
    coded = np.where(np.arange(N) % 8, AMOUNTS, -999)
    with pytest.raises(rfc.InputError, match="'spend', 12% of its values are negative"):
        by_the_schema_of(BASE.assign(spend=AMOUNTS), BASE.assign(spend=coded))
