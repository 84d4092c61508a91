"""What a log gets, where no bar can be drawn."""

from types import SimpleNamespace

import pytest

from rfc.cli import progress


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_each_stage_gets_one_line_however_its_total_grows(clock, capsys):
    with progress.of_stages("the notice") as report:
        for stage, totals in {"seeking": [40, 90, 100], "guessing": [4]}.items():
            for total in totals:
                for done in range(total + 1):
                    report(stage, done, total)
                clock.now += 5
    assert capsys.readouterr().err.splitlines() == [
        "the notice",
        "seeking 100/100 after 15 s",
        "guessing 4/4 after 20 s",
    ]


def test_a_stage_of_hours_says_every_ten_minutes_how_long_is_left(clock, capsys):
    with progress.of_run("the notice") as report:
        for minute in range(26):
            clock.now = 60 * minute
            report(minute, 25)
    assert capsys.readouterr().err.splitlines()[1:] == [
        "queries 10/25 after 600 s, about 15 min left",
        "queries 20/25 after 1200 s, about 5 min left",
        "queries 25/25 after 1500 s",
    ]
