"""The programs in examples/ run, and print what they set out to show."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.slow


@pytest.fixture
def output_of(folder, capsys):
    def run(name):
        runpy.run_path(EXAMPLES / name, run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_audit_finds_liars_and_shares_a_page_that_names_nobody(output_of):
    printed = output_of("audit.py")
    assert "Outcome: broken" in printed
    assert 1 <= int(re.search(r"Liars needed: (\d+)", printed)[1]) <= 15
    assert not re.search(r"\bC\d{3}\b", printed + Path("runs/example-audit.html").read_text(encoding="utf-8"))


def test_the_deployment_is_fair_today_and_for_newcomers(output_of):
    today, newcomers = re.findall(r"^Balance .*: ([\d.]+)$", output_of("deployment.py"), re.MULTILINE)
    assert float(today) >= 0.8
    assert float(newcomers) >= 0.8


def test_a_method_of_ones_own_is_judged_beside_ours(output_of):
    printed = output_of("own_method.py")
    assert re.search(r"centred .* vulnerable", printed)
    assert re.search(r"fair-kmeans .* vulnerable", printed)
