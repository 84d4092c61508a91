"""The single refits that a page shows up close, and the cluster and group that are worst off in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from rfc._util.errors import MissingFile
from rfc.clustering.geometry import matched
from rfc.judging.setting import typical_change
from rfc.judging.verdicts import Verdict
from rfc.metrics import counts
from rfc.poisoning.members import members_of
from rfc.poisoning.trial import FEWEST
from rfc.report import wording
from rfc.report.blocks import Row
from rfc.report.evidence.attacks import CASE, SETTING, Attacks, aim
from rfc.report.evidence.naming import NamedAttribute, Naming
from rfc.report.evidence.trials import left_out
from rfc.report.privacy import suppression
from rfc.results.states import CoalitionStatus, Condition, TrialStatus
from rfc.threats.selection import threats_in

_MOST_EXAMPLES, _MOST_TRIED = 3, 12
_STAGES = {"before": Condition.CLEAN, "after": Condition.ATTACKED}
_NOT_KEPT = (
    "this run is from a version that kept the clusters only for the victim seed that the search queried, which need "
    "not show the harm on fresh ones; run it again in a new folder"
)


class NoExample(Exception):
    """Its text says why, as a clause."""


class ShareChange(NamedTuple):
    """One group's share of one cluster. A share is NaN where the cluster is empty."""

    attribute: NamedAttribute
    group: str
    cluster: int
    cluster_size: int
    share: float
    clean_share: float
    overall_share: float


@dataclass(frozen=True, eq=False)
class Example:
    """`rows` has `group`, `reported`, `acts`, `scored`, `x`, `y`, and the clusters `before` and `after`.

    `scores` are this refit's, before and after. It is `fresh` unless the trial had no replay. If the verdict is only
    that the clustering is `unfair` without any liar, every row is scored, as it is for that verdict.
    """

    setting: Row
    title: str
    rows: pd.DataFrame
    naming: Naming
    scores: tuple[float, float]
    fresh: bool
    hides_counts: bool
    unfair: bool
    fakes: int = 0  # rows that were added, which are not among `rows`

    @cached_property
    def harm(self) -> ShareChange | None:
        """What sets the balance that the verdict rests on. Under another objective, what the lies skewed most."""
        if self.unfair:
            return self.flaw
        return self._worst(self.rows[self.rows.scored], "after", self.setting["objective"] != "balance")

    @cached_property
    def flaw(self) -> ShareChange | None:
        """What sets the balance of all rows when nobody lies."""
        return self._worst(self.rows, "before", by_change=False)

    def _worst(self, rows: pd.DataFrame, stage: str, by_change: bool) -> ShareChange | None:
        if self.hides_counts:
            return None
        found = []
        for attribute, groups in zip(self.naming.attributes, self.naming.groups_of(rows.group), strict=True):
            tables = {each: rows.groupby([each, groups]).size().unstack(fill_value=0) for each in _STAGES}
            table = tables[stage]
            if table.shape[1] < 2:
                continue
            overall, sizes = table.sum() / table.to_numpy().sum(), pd.DataFrame(index=table.index)
            sizes = sizes.assign(**{each: tables[each].sum(axis=1) for each in _STAGES})
            clean, shares = (tables[each].reindex(table.index).div(sizes[each], axis=0) for each in _STAGES)
            at, rank = counts.worst_cell(table.to_numpy()), counts.balance(table.to_numpy())
            if by_change:
                skew = ((shares - overall).abs() - (clean - overall).abs().fillna(0)).to_numpy()
                at, rank = divmod(int(skew.argmax()), table.shape[1]), -skew.max()
            cluster, group = int(table.index[at[0]]), table.columns[at[1]]
            size = int(sizes[stage][cluster])
            harm = ShareChange(attribute, group, cluster, size, shares.iat[at], clean.iat[at], overall[group])
            found.append((rank, harm))
        return min(found, key=lambda each: each[0])[1] if found else None


def examples(attacks: Attacks) -> tuple[list[Example], str]:
    """One for each of the most harmed subjects, and a sentence on the rest."""
    found, reasons = list[Example](), list[str]()
    cases = [dict(zip(CASE, case, strict=True)) for case in attacks.by_harm(CASE, _MOST_TRIED, each=1)[0]]
    most = 1 if attacks.hides_counts else _MOST_EXAMPLES  # one table may show what another hides
    for case in cases:
        if len(found) == most:
            break
        try:
            found.append(example_of(attacks, case))
        except NoExample as reason:
            reasons.append(str(reason))
    if reasons and not found:
        raise NoExample(reasons[0])
    order = attacks.in_order(pd.DataFrame([each.setting for each in found], columns=SETTING)).index
    sought = attacks.cases.run.isin(list(attacks.coalitions))
    rest = left_out(len(found), int((~sought).sum()) + attacks.cases.run[sought].nunique())
    return [found[at] for at in order], rest + "".join(f" Some are left out, because {why}." for why in reasons[:1])


def example_or_none(attacks: Attacks, case: Row) -> Example | None:
    try:
        return example_of(attacks, case)
    except NoExample:
        return None


def example_of(attacks: Attacks, case: Row) -> Example:
    """A refit that shows what the case's verdict rests on. For a coalition search, that is the list that it found."""
    found = attacks.coalitions.get(case["run"])
    try:
        if not found or found.status == CoalitionStatus.ALREADY_BROKEN:
            return _typical(attacks, case, already_broken=bool(found))
        if found.status != CoalitionStatus.BROKEN:
            raise NoExample("no coalition was found that breaks the floor")
        if not found.check:
            raise NoExample("this run is from a version that kept no list of liars; run it again in a new folder")
        trials = attacks.trials[(attacks.trials.run == case["run"]) & (attacks.trials.trial == found.check.trial)]
        if trials.empty:
            raise NoExample("the coalition's own trial is not among those chosen")
        title = f"{attacks.label(case, SETTING[:4], ['clusterer'])}, the {wording.count(found.check.liars, 'liar')}"
        return _example(attacks, _with_replays(attacks, trials).iloc[0], title)
    except MissingFile as error:  # such files hold personal data, so they may well have been deleted
        raise NoExample(f"{error.name} is missing") from None


def _typical(attacks: Attacks, case: Row, already_broken: bool) -> Example:
    """Of the worst search's trials, the one whose kept replay is nearest the mean change."""
    (worst,) = attacks.cases[(attacks.cases[CASE] == [case[key] for key in CASE]).all(axis=1)].to_dict("records")
    drawn = attacks.drawn
    trials = drawn[(drawn[SETTING] == [worst[key] for key in SETTING]).all(axis=1) & (drawn.status == TrialStatus.DONE)]
    if pd.isna(worst["value_clean"]) or pd.isna(worst["value_attacked"]):
        raise NoExample("no trial has clusters both before and after the attack")
    trials = _with_replays(attacks, trials)
    trial = trials.iloc[typical_change(trials.value_before, trials.value_after, worst["change"]) or 0]
    unfair = already_broken or worst["verdict"] == Verdict.UNFAIR
    return _example(attacks, trial, attacks.label(trial, SETTING, ["clusterer"]), unfair)


def _with_replays(attacks: Attacks, trials: pd.DataFrame) -> pd.DataFrame:
    """Those trials of one setting that kept a fitting replay, with its number, its labels and its scores."""
    first = trials.iloc[0]
    run, names = attacks.runs[first.run], trials.trial.tolist()
    labels = run.read("labels", names)
    if first.replays and first.search != FEWEST:
        kept = labels.assign(replay=labels.fresh_replay, labels=labels.fresh_labels)
    else:
        kept = labels.assign(replay=0)
    kept = kept[["trial", "condition", "replay", "labels"]].dropna().astype({"replay": int})
    kept = kept.merge(run.results[run.results.trial.isin(names)], on=["trial", "condition", "replay"])
    kept = kept.assign(score=kept[aim(first.objective)[0]])
    for stage, condition in _STAGES.items():
        own = kept[kept.condition == condition].set_index(["trial", "replay"])[["labels", "value", "score"]]
        own = own.add_suffix(f"_{stage}").reset_index()
        trials = trials.merge(own, on=["trial", "replay"] if "replay" in trials else "trial")
    if trials.empty:
        raise NoExample(_NOT_KEPT if first.replays else "the clusterer refused the refit")
    return trials


def _example(attacks: Attacks, trial: pd.Series, title: str, unfair: bool = False) -> Example:
    run = attacks.runs[trial.run]
    if run.rows.empty:
        raise MissingFile("rows.parquet is missing", "rows.parquet")
    lies = run.read("perturbations", [trial.trial])
    lies = lies[lies.condition == Condition.ATTACKED]
    acting = members_of(lies) if threats_in([trial.get("selection")])[0].changes_features else None
    lies = lies.set_index("row").reported_group
    rows = run.rows[run.rows.dataset == trial.dataset]
    before, after = matched(trial.labels_before, trial.labels_after)
    group = rows.group.astype(str)
    reported = rows.row.map(lies.astype(str)).astype(object).fillna(group)
    rows = rows[["x", "y"]].assign(
        group=group,
        reported=reported,
        acts=reported != group if acting is None else rows.row.isin(acting.row),
        scored=(unfair or trial.scored_rows == len(rows)) | ~rows.row.isin(lies.index),
        before=before,
        after=after,
    )
    setting, scores = dict(trial[[*SETTING, "seed", "trial", "replay"]]), (trial.score_before, trial.score_after)
    if attacks.hides_counts:
        scores = tuple(suppression.rough(scores).tolist())
    naming, fakes = Naming.of(attacks.data(trial)), int((lies.index < 0).sum())
    return Example(setting, title, rows, naming, scores, bool(trial.replays), attacks.hides_counts, unfair, fakes)
