"""Input past a limit is refused, and sparse input is read, under a cap on memory and CPU time."""

import gzip
import json
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rfc._util.limits import LimitError, load_json, load_toml

# The cap is on top of what the imports take. The limit on bytes is lowered, since making such files takes long.
CAPPED = """
import json, pathlib, resource, sys
import chardet, psutil, pyarrow
from rfc import InputError
from rfc._util import limits
from rfc.datasets import load
object.__setattr__(limits.BYTES, "most", 50_000_000)
pyarrow.set_cpu_count(1)
most = psutil.Process().memory_info().data + 600_000_000
resource.setrlimit(resource.RLIMIT_DATA, (most, most))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
found = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        found[path.name] = load(path, group="sex", scale="none").X.tolist()
    except InputError as error:
        found[path.name] = str(error)
print(json.dumps(found))
"""
TABLE = [["sex", "age"], ["F", 30], ["M", 41], ["F", 25], ["M", 63]]
AGES = [[30], [41], [25], [63]]
EXPECTED = {
    "corner.xlsx": AGES,
    "down.xlsx": AGES,
    "merged.xlsx": AGES,
    "corner.ods": AGES,
    "merged.ods": [*AGES, [7], [8]],
    "right.xlsx": "line 3 of right has more cells than the header",
    "diagonal.xlsx": "10,000,000 empty cells",
    "ragged.csv": "10,000,000 empty cells",
    "repeated.ods": "250,000,000 cells",
    "nulls.parquet": "250,000,000 cells",
    "widths.csv": AGES * 400,
    "name.csv": "over 1,000 bytes and so no group",
    "wide.csv": "100,000 columns",
    "line.csv.gz": "10,000,000 bytes in a line",
    **dict.fromkeys(["large.csv.gz", "large.xlsx", "large.npz", "large.parquet"], "bytes after decompression"),
}


def write_xlsx(path, strays=(), merged=None):
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    for row, column in strays:
        book.active.cell(row, column, "x")
    if merged:
        book.active.merged_cells.add(merged)
    book.save(path)


def write_ods(path, more):
    kinds = {str: 'office:value-type="string" office:string-value', int: 'office:value-type="float" office:value'}
    rows = ["".join(f'<table:table-cell {kinds[type(cell)]}="{cell}"/>' for cell in row) for row in TABLE]
    rows = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}{more}</table:table>')


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_xlsx(folder / "corner.xlsx", [(2**20, 2**14)])
    write_xlsx(folder / "down.xlsx", [(2**20, 2), (90_000, 700)])
    write_xlsx(folder / "merged.xlsx", [(9, 1)], "A9:XFD1048576")
    write_xlsx(folder / "right.xlsx", [(3, 2**14)])
    write_xlsx(folder / "diagonal.xlsx", [(90 * at, 4 * at) for at in range(1, 2000)])
    down, across = 'table:number-rows-repeated="1000000"', 'table:number-columns-repeated="16000"'
    filled = 'office:value-type="string" office:string-value="x"'
    gap = f"<table:table-row {down}><table:table-cell {across}/></table:table-row>"
    stray = f"<table:table-row><table:table-cell {across}/><table:table-cell {filled}/></table:table-row>"
    merged = '<table:table-cell table:number-rows-spanned="999999" office:value-type="string" office:string-value="F"/>'
    row = '<table:table-row>{}<table:table-cell office:value-type="float" office:value="{}"/></table:table-row>'
    write_ods(folder / "merged.ods", gap + row.format(merged, 7) + row.format("<table:covered-table-cell/>", 8))
    write_ods(folder / "corner.ods", gap + stray)
    write_ods(
        folder / "repeated.ods", f"<table:table-row {down}><table:table-cell {across} {filled}/></table:table-row>"
    )
    (folder / "ragged.csv").write_text("sex" + ",x" * 5000 + "\n" + "F,1\nM,2\n" * 20_000)
    padded = [f"{sex},{age}{',' * n}\n" for n, (sex, age) in enumerate(TABLE[1:] * 400)]
    (folder / "widths.csv").write_text("sex,age\n" + "".join(padded))
    (folder / "name.csv").write_text("sex,age\n" + "F" * 131_000 + ",3\n" + "F,1\nM,2\n" * 20_000)
    (folder / "wide.csv").write_text("sex" + ",x" * 100_000 + "\nF" + ",1" * 100_000)
    (folder / "line.csv.gz").write_bytes(gzip.compress(b"sex,age\nF," + b"1" * 10_000_000, 1))
    (folder / "large.csv.gz").write_bytes(gzip.compress(b"F,1\n" * 250_000) * 2000)
    with ZipFile(folder / "large.xlsx", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(51_000_000))
    np.savez_compressed(folder / "large.npz", X=np.zeros((6_400_000, 1)), sex=[0])
    repeated = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["F" * 500_000])
    pq.write_table(pa.table({"sex": repeated}), folder / "large.parquet", store_schema=False)
    pq.write_table(pa.table({"sex": pa.nulls(251_000_000)}), folder / "nulls.parquet")
    return json.loads(subprocess.run([sys.executable, "-c", CAPPED, folder], stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(("name", "expected"), EXPECTED.items(), ids=list(EXPECTED))
def test_under_a_cap(outcomes, name, expected):
    if isinstance(expected, str):
        assert expected in outcomes[name]
    else:
        assert outcomes[name] == expected


@pytest.mark.parametrize(
    ("load", "nested"),
    [
        (load_json, lambda depth: "[" * depth + "]" * depth),
        (load_json, lambda depth: '{"a":' * depth + "1" + "}" * depth),
        (load_toml, lambda depth: "a=" + "[" * (depth - 1) + "]" * (depth - 1)),
        (load_toml, lambda depth: "a" + ".a" * (depth - 1) + "=1"),
        (load_toml, lambda depth: "[a" + ' . "a"' * (depth - 2) + "]"),
    ],
)
def test_nesting(load, nested):
    assert load(nested(64), "it")
    for depth in (65, 100_000):
        with pytest.raises(LimitError, match="it is past the limit of 64 levels of nesting"):
            load(nested(depth), "it")


def test_a_deep_job_file_gets_a_message(run, tmp_path):
    (tmp_path / "job.toml").write_text("a=" + "[" * 5000)
    status, _, err = run("run", tmp_path / "job.toml")
    assert (status, "levels of nesting" in err) == (2, True)
