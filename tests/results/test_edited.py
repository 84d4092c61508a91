"""An edited audit.json or run.json gets one message, whatever was done to it."""

import json
import shutil
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

import rfc

STORED = Path(__file__).parents[1] / "stored" / "audit-format-1"
GONE = object()


def edited(whole, place, value):
    whole = deepcopy(whole)
    *path, last = [int(key) if key.isdigit() else key for key in place.split(".")]
    holder = reduce(getitem, path, whole)
    if value is GONE:
        del holder[last]
    else:
        holder[last] = value
    return json.dumps(whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("audit.json", "outcome floor fairness fairness.cells.0.count fairness.worst.share liars.members.0 data.rows"),
        ("coalition/run.json", "trials trials.0.fraction versions datasets.0.shape coalition.check.breaks"),
        ("leakage/run.json", "trials.0.dataset trials.0.params datasets.0.groups usage.0.seconds"),
    ],
)
def test_an_edit_gets_one_message(name, places, tmp_path, run):
    file = shutil.copytree(STORED, tmp_path / "audit") / name
    whole = json.loads(file.read_text())
    texts = [
        "",
        "[]",
        "\0",
        "[" * 100_000,
        edited(whole, "summary", 0).replace('"summary": 0', '"a":' + "[" * 500 + "]" * 500),
    ]
    texts += [edited(whole, place, value) for place in places.split() for value in (None, "text")]
    texts += [edited(whole, place, GONE) for place in places.split() if not place.endswith("0")]
    for text in texts:
        file.write_text(text)
        status, _, err = run("report", file.parent)
        assert (status, err.count("\n"), f"{file.name} is damaged" in err) == (2, 1, True), text[:2000]


def test_the_message_names_the_key(tmp_path):
    whole = json.loads((STORED / "coalition" / "run.json").read_text())
    (tmp_path / "run.json").write_text(edited(whole, "trials.1.budget", "many"))
    with pytest.raises(rfc.InputError, match=r"trials\.1\.budget: Input should be a valid integer"):
        rfc.load_run(tmp_path)
