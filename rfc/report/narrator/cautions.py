"""What makes a report's figures incomplete or easy to misread."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.setting import CLEARING_SEEDS
from rfc.poisoning.trial import SUPPLIED
from rfc.report import wording
from rfc.report.blocks import Note, Row
from rfc.report.evidence.attacks import SETTING, Attacks
from rfc.report.evidence.trials import Evidence, is_seeking
from rfc.report.privacy import redaction, suppression
from rfc.results.states import TrialStatus
from rfc.spec import AttackSpec

_LONGEST_ERROR = 400
FEW_QUERIES, FEW_SEEDS = "Few queries", "Few seeds"
USUAL_BUDGET, _USUAL_SEEDS = (AttackSpec.options()[name].default for name in ("budget", "seeds"))


def of_trials(evidence: Evidence, keys: list[str], kind: str) -> Iterator[Note]:
    """Trials that are missing, failed or warned. `keys` name a setting, and the third of them its model."""
    trials = evidence.trials
    for name, planned in evidence.planned.groupby("run", sort=False):
        if (ended := int((trials.run == name).sum())) < len(planned):
            yield Note(
                f"Only {ended:,} of the {len(planned):,} {kind} trials in {name} have ended. The figures cover those, "
                "and may change.",
                "Unfinished",
            )
    failed = trials[trials.status == TrialStatus.FAILED]
    errors = (
        (row, redaction.NO_MESSAGE if evidence.aggregate_only else _cut(row["error"]))
        for row in failed[[*keys, "trial", "error"]].to_dict("records")
    )
    for text, where, times in _alike(evidence, keys, errors):
        yield Note(
            wording.sentence(text) if evidence.aggregate_only else text,
            f"{wording.count(times, 'trial')} failed",
            detail=where,
        )
    warned = trials[[*keys, "trial", "warnings"]].explode("warnings").dropna(subset="warnings")
    if evidence.aggregate_only:
        warned = warned.assign(warnings=warned.warnings.map(redaction.warning))
    if evidence.hides_counts:
        warned = warned.assign(warnings=warned.warnings.map(suppression.without_numbers))
    for text, where, times in _alike(evidence, keys, ((row, row["warnings"]) for row in warned.to_dict("records"))):
        yield Note(wording.sentence(text), detail=f"{where} {wording.count(times, 'trial')} in all.")


def of_attacks(attacks: Attacks) -> Iterator[Note]:
    if attacks.hides_counts:
        yield Note(
            f"Some cluster holds under {suppression.LEAST_CELL} people of some group. So that such counts cannot be "
            f"worked out, scores are cut to steps of {suppression.STEP}, and other figures are left out. The verdicts "
            "rest on the exact scores.",
            "Rough figures",
        )
    for name, run in attacks.runs.items():
        if is_seeking(run):
            yield Note(f"The search for the smallest coalition in {name} has not ended.", "Unfinished")
    yield from of_trials(attacks, SETTING, "attack")
    yield from _of_effort(attacks)
    if not len(attacks.drawn):
        return
    columns = [*SETTING, "warnings", "replays", "queries", "refused_queries", "undefined_queries", "change"]
    settings = attacks.summary[[*columns, "value_clean", "value_attacked"]].to_dict("records")
    for text, where, _ in _alike(attacks, SETTING, ((row, text) for row in settings for text in _of_setting(row))):
        yield Note(wording.sentence(text), detail=where)


def searched(trials: pd.DataFrame) -> pd.DataFrame:
    """Those in which a search looks for lies."""
    return trials[(trials.fraction > 0) & (trials.search != SUPPLIED)]


def _of_effort(attacks: Attacks) -> Iterator[Note]:
    lying = attacks.settings[attacks.settings.fraction > 0]
    whose = " among attackers drawn at random" * bool(attacks.coalitions)
    if (budget := searched(lying).budget.min()) < USUAL_BUDGET:
        yield Note(
            f"A search{whose} had as few as {budget:,} {'query' if budget == 1 else 'queries'}, against the usual "
            f"{USUAL_BUDGET}. A longer one may find more harm.",
            FEW_QUERIES,
        )
    if (seeds := lying.groupby(SETTING).seed.nunique().min()) < CLEARING_SEEDS:
        yield Note(
            f"An attack{whose} was repeated on as few as {wording.count(seeds, 'seed')}. That can show a large harm, "
            f"but its size is rough, and ruling out a rare one takes {CLEARING_SEEDS}.",
            FEW_SEEDS,
        )


def of_few_splits(audits: Evidence) -> Iterator[Note]:
    if (seeds := audits.planned.groupby("run").seed.nunique().min()) < _USUAL_SEEDS:
        text = f"A leakage audit had as few as {wording.count(seeds, 'seed')}, against the usual {_USUAL_SEEDS}."
        yield Note(f"{text} A small leak may not show.", FEW_SEEDS)


def _of_setting(row: Row) -> Iterator[str]:
    yield from row["warnings"]
    if lost := row["refused_queries"] + row["undefined_queries"]:
        yield f"the clusterer refused {lost:,} of {row['queries']:,} queries, or they had no score"
    if np.isinf([row["value_clean"], row["value_attacked"]]).any():
        yield "the objective is infinite in some trials, and so is its mean, which the figures cannot draw"
    if row["fraction"] and not row["replays"]:
        yield wording.NOT_FRESH.removesuffix(".")


def _alike(evidence: Evidence, keys: list[str], messages: Iterable[tuple[Row, str]]) -> Iterator[tuple[str, str, int]]:
    """One of the messages that differ only in their numbers, where they arose, and in how many trials."""
    kinds: dict[str, list[tuple[Row, str]]] = defaultdict(list)
    for row, text in messages:
        kinds[re.sub(r"[-+]?\d[\d.,]*", "0", text)].append((row, text))
    for (row, text), *rest in kinds.values():
        first = evidence.label(row, keys, keys[2:3])
        more = {tuple(str(other[key]) for key in keys): other for other, _ in [(row, text), *rest]}
        where = f"Seen for {first}"
        if len(more) > 1:
            models = pd.unique(pd.Series([other[keys[2]] for other in list(more.values())[1:]]))
            where += f", and likewise in {wording.count(len(more) - 1, 'more setting')} of {listing(list(models), 6)}"
        yield text, f"{where}.", len({other.get("trial") for other, _ in [(row, text), *rest]})


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_ERROR else f"{text[:_LONGEST_ERROR]}... (the table of trials has the rest)"
