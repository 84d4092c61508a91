"""What makes a report's figures incomplete or easy to misread."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.setting import CLEARING_SEEDS, CROWDED_SHARE
from rfc.report import wording
from rfc.report.blocks import Note, Row
from rfc.report.evidence.attacks import SETTING, Attacks, searched
from rfc.report.evidence.leaks import SETTING as LEAK_SETTING
from rfc.report.evidence.leaks import Leaks
from rfc.report.evidence.trials import Evidence
from rfc.report.narrator import sentences
from rfc.report.privacy import redaction, suppression
from rfc.results.states import CorrectionStatus, TrialStatus
from rfc.spec import AttackSpec

_LONGEST_ERROR = 400
_USUAL_BUDGET, _USUAL_SEEDS = (AttackSpec.options()[name].default for name in ("budget", "seeds"))
_STAND_IN = "some feature may stand in for the groups or for the model's output, so that the gain is understated"


def of_attacks(attacks: Attacks) -> Iterator[Note]:
    if attacks.hides_counts:
        yield Note(
            f"Some cluster holds under {suppression.LEAST_CELL} people of some group. So that such counts cannot be "
            f"worked out, scores are cut to steps of {suppression.STEP}, and other figures are left out. The verdicts "
            "rest on the exact scores.",
            "Rough figures",
        )
    for name, run in attacks.runs.items():
        if run.about.is_seeking:
            yield Note(f"The search for the smallest coalition in {name} has not ended.", "Unfinished")
    yield from _of_trials(attacks, attacks.trials, SETTING, "attack")
    if not len(attacks.drawn):
        return
    columns = [*SETTING, "warnings", "replays", "queries", "refused_queries", "undefined_queries"]
    settings = attacks.summary[[*columns, "value_clean", "value_attacked"]].to_dict("records")
    for text, where, _ in _alike(attacks, SETTING, ((row, text) for row in settings for text in _of_setting(row))):
        yield Note(wording.sentence(text), detail=where)


def of_leaks(leaks: Leaks) -> Iterator[Note]:
    trials = leaks.trials
    if leaks.aggregate_only:  # a one-hot feature is named after a cell's value, which may be someone's name
        clear = trials.stand_in.eq(False).fillna(False)
        kept = [own if safe or not len(own) else [_STAND_IN] for own, safe in zip(trials.warnings, clear, strict=True)]
        trials = trials.assign(warnings=pd.Series(kept, trials.index, object))
    yield from _of_trials(leaks, trials, LEAK_SETTING, "leakage")
    uncorrected = trials.correction_status.isin([CorrectionStatus.INFEASIBLE, CorrectionStatus.UNKNOWN]).sum()
    if uncorrected:
        yield Note(f"{wording.count(uncorrected, 'trial')} found no correction, and kept the guess.")


def of_effort(attacks: Attacks | None, leaks: Leaks | None) -> Iterator[Note]:
    """How the test was shorter than usual."""
    if attacks and all(found.curve for found in attacks.coalitions.values()):  # a list has its own fresh seeds
        lying = attacks.settings[attacks.settings.fraction > 0]
        budget, seeds = searched(lying).budget.min(), lying.groupby(SETTING).seed.nunique().min()
        whose = " among attackers drawn at random" if attacks.coalitions else ""
        if budget < _USUAL_BUDGET:
            text = f"A search{whose} had as few as {budget:,} {'query' if budget == 1 else 'queries'}"
            yield Note(f"{text}, against the usual {_USUAL_BUDGET}. A longer one may find more harm.", "Few queries")
        if seeds < CLEARING_SEEDS:
            text = f"An attack{whose} was repeated on as few as {wording.count(seeds, 'seed')}. That can show a large"
            yield Note(f"{text} harm, but ruling out a rare one takes {CLEARING_SEEDS}.", "Few seeds")
    if leaks:
        seeds = leaks.planned.groupby("run").seed.nunique().min()
        if seeds < _USUAL_SEEDS:
            text = f"A leakage test had as few as {wording.count(seeds, 'seed')}, against the usual {_USUAL_SEEDS}."
            yield Note(f"{text} A small leak may not show.", "Few seeds")


def of_crowding(attacks: Attacks) -> str:
    """For the first screen, if a cluster holds nearly everybody without any lie."""
    if not len(attacks.drawn):
        return ""
    settings = attacks.exact
    crowded = settings[settings.largest_cluster_share_clean > CROWDED_SHARE]
    if crowded.empty:
        return ""
    row = crowded.loc[crowded.largest_cluster_share_clean.idxmax()]
    text = sentences.crowded(None if attacks.hides_counts else row.largest_cluster_share_clean)
    return wording.joined(attacks.label(row, SETTING[:3]), text, by=": ")


def _of_trials(evidence: Evidence, trials: pd.DataFrame, keys: list[str], kind: str) -> Iterator[Note]:
    """Trials that are missing, failed or warned. `keys` name a setting, and the third of them its model."""
    for name, planned in evidence.planned.groupby("run", sort=False):
        ended = int((trials.run == name).sum())
        if ended < len(planned):
            text = f"Only {ended:,} of the {len(planned):,} {kind} trials in {name} have ended."
            yield Note(f"{text} The figures cover those, and may change.", "Unfinished")
    failed = trials[trials.status == TrialStatus.FAILED][[*keys, "trial", "error"]].to_dict("records")
    withheld = wording.sentence(redaction.NO_MESSAGE)
    errors = ((row, withheld if evidence.aggregate_only else _cut(row["error"])) for row in failed)
    for text, where, times in _alike(evidence, keys, errors):
        yield Note(text, f"{wording.count(times, 'trial')} failed", detail=where)
    warned = trials[[*keys, "trial", "warnings"]].explode("warnings").dropna(subset="warnings")
    if evidence.hides_counts:
        warned = warned.assign(warnings=warned.warnings.map(suppression.without_numbers))
    for text, where, times in _alike(evidence, keys, ((row, row["warnings"]) for row in warned.to_dict("records"))):
        yield Note(wording.sentence(text), detail=f"{where} {wording.count(times, 'trial')} in all.")


def _of_setting(row: Row) -> Iterator[str]:
    yield from row["warnings"]
    lost = row["refused_queries"] + row["undefined_queries"]
    if lost:
        yield f"the clusterer refused {lost:,} of {row['queries']:,} queries, or they had no score"
    if np.isinf([row["value_clean"], row["value_attacked"]]).any():
        yield "the objective is infinite in some trials, and so is its mean, which the figures cannot draw"
    if row["fraction"] and not row["replays"]:
        yield "with no replays, the attacked score includes the luck of the one victim seed that the search saw"


def _alike(evidence: Evidence, keys: list[str], messages: Iterable[tuple[Row, str]]) -> Iterator[tuple[str, str, int]]:
    """One of the messages that differ only in their numbers, where they arose, and in how many trials."""
    kinds: dict[str, list[tuple[Row, str]]] = defaultdict(list)
    for row, text in messages:
        kinds[re.sub(r"[-+]?\d[\d.,]*", "0", text)].append((row, text))
    for alike in kinds.values():
        first, *others = {tuple(str(row[key]) for key in keys): row for row, _ in alike}.values()
        where = f"Seen for {evidence.label(first, keys, keys[2:3])}"
        if others:
            models = list(dict.fromkeys(row[keys[2]] for row in others))
            where += f", and likewise in {wording.count(len(others), 'more setting')} of {listing(models, 6)}"
        yield alike[0][1], f"{where}.", len({row.get("trial") for row, _ in alike})


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_ERROR else f"{text[:_LONGEST_ERROR]}... (the table of trials has the rest)"
