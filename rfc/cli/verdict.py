"""How a run's scores and verdicts are printed."""

import json
import math
import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from rfc.cli.display import print_table, show_tally
from rfc.judging.attacks import CASE, CAVEAT, QUALITIES
from rfc.judging.runs import JudgedRun, Run
from rfc.judging.summary import SETTING, STAGES
from rfc.metrics import METRICS
from rfc.metrics.objective import Objective
from rfc.report import wording
from rfc.report.wording import interval, number
from rfc.results.states import TrialStatus

_MOST_LINES = 60
_ALWAYS_SHOWN = ("balance", "entropy", "nmi", "acc", "occupied_clusters")
_NOTES = {"overruled": "Self-reported groups that it overruled", "retries": "Retries"}


def show_run(run: Run) -> None:
    results = dict(list(run.results.groupby(SETTING, sort=False)))
    for setting in run.summary.to_dict("records"):
        _show_setting(setting, results.get(tuple(setting[key] for key in SETTING), run.results[:0]))
    print(f"Mean +/- standard deviation over seeds, {wording.scored_on(run.trials)}.")
    print(wording.FRESH if run.trials.replays.max() else wording.NOT_FRESH)
    cases = dict(list(run.summary.groupby(CASE, sort=False)))
    for worst in run.verdicts.sort_values("unfair", ascending=False, kind="stable").to_dict("records"):
        _show_verdict(worst, cases[tuple(worst[key] for key in CASE)].to_dict("records"))
    _show_comparisons(run)
    print(f"\n{wording.BRACKETS}")
    show_tally(run.summary)
    print(CAVEAT)
    show_troubles(run)


def show_troubles(run: Run) -> None:
    sys.stdout.flush()
    trials = run.trials
    per_clusterer = Counter(trials.clusterer)
    warned = Counter((trial.clusterer, message) for trial in trials.itertuples() for message in trial.warnings)
    for (clusterer, message), count in warned.items():
        print(f"warning: {clusterer}, {count} of {per_clusterer[clusterer]} trials: {message}", file=sys.stderr)
    for trial in trials[trials.status == TrialStatus.FAILED].itertuples():
        print(f"failed: {trial.clusterer}, {trial.search}, seed {trial.seed}: {trial.error}", file=sys.stderr)


def _show_setting(setting: Mapping[str, Any], results: pd.DataFrame) -> None:
    print(
        "{clusterer} on {dataset}: {search} against {objective}, {attackers:,} attackers (fraction {fraction:g}), "
        "{budget} queries, {seeds} seed(s)".format_map(setting)
    )
    if setting["refused_queries"] or setting["failed_trials"]:
        print("{refused_queries} queries refused, {failed_trials} trial(s) failed".format_map(setting))
    stages = STAGES if setting["replays"] else STAGES[:-1]
    aims = [name if name in METRICS else "value" for name in Objective.parse(setting["objective"]).metrics]
    rows = [
        [metric, *(_spread(setting[f"{metric}_{stage}"], setting[f"{metric}_{stage}_sd"]) for stage in stages)]
        for metric in dict.fromkeys([*aims, *_ALWAYS_SHOWN])
        if not math.isnan(setting[f"{metric}_clean"])
    ]
    if rows:
        print_table([["", *stages], *rows])
    noted = results[results.notes.notna()] if "notes" in results else results[:0].assign(notes=None)
    notes = pd.DataFrame([json.loads(text) for text in noted.notes], noted.condition)
    for note, meaning in _NOTES.items():
        if note in notes and notes[note].any():
            means = notes[note].groupby(level=0, sort=False).mean()
            print(f"  {meaning}, on average: {', '.join(f'{mean:.1f} {stage}' for stage, mean in means.items())}")
    print()


def _show_verdict(worst: Mapping[str, Any], settings: list[dict[str, Any]]) -> None:
    print("\nVerdict on {clusterer}, {objective}, fraction {fraction:g}:".format_map(worst), wording.verdict(worst))
    print(f"  {wording.DECIDED.format_map(worst)}")
    against_random = len(settings) > 1 and any(each["search"] == "random" for each in settings)
    header = [
        "",
        "clean",
        "attacked",
        "change",
        *["beyond random search"] * against_random,
        "margin",
        "the lies' effect",
    ]
    rows = [
        [
            each["search"],
            number(each["value_clean"]),
            number(each["value_attacked"]),
            interval(each, "change"),
            *["" if each["search"] == "random" else interval(each, "over_random_search")] * against_random,
            number(each["margin"]),
            each["effect"],
        ]
        for each in settings
    ]
    print_table([header, *rows])
    costs = [f"{name} {interval(worst, f'{name}_change')}" for name in QUALITIES]
    if costs := [cost for cost in costs if not cost.endswith("-")]:
        print(f"  Change in quality: {', '.join(costs)}")
    messages = dict.fromkeys(worst["warnings"], "")
    for each in settings:
        messages |= {text: f"{each['search']}: " for text in each["warnings"] if text not in messages}
    for text, search in messages.items():
        print(f"  Warning: {search}{text}.")


def _show_comparisons(run: Run) -> None:
    for (objective, fraction), pairs in run.comparisons.groupby(["objective", "fraction"], sort=False):
        print(f"\nDifferences in {objective} at fraction {fraction:g}, under the worst search (first minus second)")
        distinct: dict[frozenset[str], Mapping[str, Any]] = {}
        for pair in pairs.to_dict("records"):
            distinct.setdefault(frozenset([pair["clusterer"], pair["other"]]), pair)
        print_table([[_pair(pair), interval(pair, "difference")] for pair in distinct.values()])


def _pair(pair: Mapping[str, Any]) -> str:
    first, other = (
        wording.compared(pair["clusterer"], pair["unfair"]),
        wording.compared(pair["other"], pair["other_unfair"]),
    )
    return f"{first} minus {other}"


def show_job(run: JudgedRun) -> None:
    """A line for each verdict. The report has the rest."""
    tables = []
    if attacks := run.attacks:
        keys = ["dataset", "clusterer", "objective", "fraction", "budget", "search"]
        lines = [
            [
                *(str(row[key]) for key in keys),
                number(row["value_clean"]),
                interval(row, "change"),
                wording.verdict(row),
            ]
            for row in attacks.verdicts.sort_values("unfair", ascending=False, kind="stable").to_dict("records")
        ]
        tables.append(([*keys[:-1], "worst search", "clean", "change [95%]", "verdict"], lines))
    if audits := run.leakage:
        keys = ["dataset", "target", "metric", "tolerance", "adversary"]
        lines = [
            [*(str(row[key]) for key in keys), interval(row, "gain"), interval(row, "balanced_gain"), row["verdict"]]
            for row in audits.summary.astype(object).fillna(dict.fromkeys(keys, "-")).to_dict("records")
        ]
        tables.append(([*keys, "gain [95%]", "balanced gain", "verdict"], lines))
    for header, lines in tables:
        print_table([header, *lines[:_MOST_LINES]])
        print(f"  and {len(lines) - _MOST_LINES:,} more\n" if lines[_MOST_LINES:] else "")
    if audits:
        from rfc.cli.leakage import show_favourable  # which imports the classifiers

        show_favourable(run)
    for kind in filter(None, [attacks, audits]):
        show_tally(kind.summary)
    print(CAVEAT, flush=True)
    for part, victim in [(attacks, "clusterer"), (audits, "target")]:
        failed = part.trials[part.trials.status == TrialStatus.FAILED] if part else None
        for (dataset, name, error), trials in [] if failed is None else failed.groupby(["dataset", victim, "error"]):
            print(f"failed: {name} on {dataset}, {len(trials)} trial(s): {error}", file=sys.stderr)


def _spread(mean: float, deviation: float) -> str:
    return number(mean) + ("" if math.isnan(deviation) else f" +/- {deviation:.3f}")
