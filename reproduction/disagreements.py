"""The study's figures that ours do not match. An explanation is given only where the runs bear it out."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import pandas as pd

from reproduction import cells, published
from reproduction.attacks import change
from reproduction.evidence import MAIN, Source, pick

NEAR = 0.05  # the share of our mean within which a figure matches
_COLUMNS = ["dataset", "clusterer", "metric", "condition", "figure", "ours", "least", "most", "inside"]
_COLLAPSED = 1.5  # effective clusters


def compare(pool: Source) -> pd.DataFrame:
    """A row for each trusted figure on a comparable set. `inside` is whether it matches ours."""
    rows = []
    for ((dataset, clusterer), ours), metric, condition in product(
        cells.cases(pool.queried), MAIN, ("clean", "attacked")
    ):
        theirs, seeds = published.study_row(dataset, clusterer, metric), ours[f"{metric}_{condition}"]
        if dataset not in cells.NOT_COMPARABLE and condition not in theirs.distrusted.split():
            found = theirs[condition], seeds.mean(), seeds.min(), seeds.max(), _matches(theirs[condition], seeds)
            rows.append([dataset, clusterer, metric, condition, *found])
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"inside": bool})


def table(found: pd.DataFrame) -> str:
    rows = [
        [
            cells.DATASETS[row.dataset],
            cells.CLUSTERERS[row.clusterer],
            f"{row.condition} `{row.metric}`",
            cells.number(row.figure),
            cells.number(row.ours),
            f"{cells.number(row.least)} to {cells.number(row.most)}",
        ]
        for row in found[~found.inside].itertuples()
    ]
    return cells.table(["Data", "Clusterer", "Figure", "Study", "Ours", "Range of our seeds"], rows)


def explanations(pool: Source, found: pd.DataFrame) -> Iterator[str]:
    left = found[~found.inside]
    collapsed = _collapsed_only_there(pool)
    if collapsed:
        yield _collapse(pool, collapsed, found)
        left = left[~((left.clusterer == "kfc-published") & left.dataset.isin(collapsed))]
    milder = left.loc[[row.Index for row in left.itertuples() if _like_a_fresh_seed(pool, row)]]
    if len(milder):
        yield _milder_attack(pool, milder)
        left = left.drop(milder.index)
    yield from _seed_noise(pool)
    yield from _office_features(pool)
    if len(left):
        named = (f"{_case(row)}, {row.condition} `{row.metric}`" for row in left.itertuples())
        yield f"**No cause was found** for: {'; '.join(named)}."


def no_room_on_office(sources: Sequence[Source]) -> str:
    if any(source.queried.balance_attacked.max() > 0 for source in sources):
        return ""
    clean = pd.concat(source.queried for source in sources).groupby("seed").balance_clean.max()
    return (
        f"With our features, the balance is 0 before anybody lies on {(clean == 0).sum()} of {len(clean)} seeds, and "
        "every search ends at 0. The ratio is then 0 too, so only entropy can fall, whatever the weights. The study "
        "found that attacking the ratio equals attacking balance, and that the combined attack adds little. Our "
        "results agree, but they are a weak test."
    )


def _matches(figure: float, seeds: pd.Series) -> bool:
    return bool(
        seeds.round(3).min() <= figure <= seeds.round(3).max() or abs(figure - seeds.mean()) <= NEAR * seeds.mean()
    )


def _case(row: pd.Series) -> str:
    return f"{cells.CLUSTERERS[row.clusterer]} on {cells.DATASETS[row.dataset]}"


def _effective_clusters(pool: Source) -> dict[str, tuple[float, float]]:
    """KFC's, in the study and here: the exponential of the first group's entropy over the clusters."""
    return {
        dataset: (
            math.exp(published.study_row(dataset, kfc, "group_entropy_a").clean),
            math.exp(ours.group_entropy_a_clean.mean()),
        )
        for (dataset, kfc), ours in cells.cases(pick(pool.queried, clusterer="kfc-published"))
    }


def _collapsed_only_there(pool: Source) -> list[str]:
    return [name for name, (theirs, ours) in _effective_clusters(pool).items() if theirs < _COLLAPSED < ours / 2]


def _collapse(pool: Source, datasets: list[str], found: pd.DataFrame) -> str:
    counts = {
        name: f"On {cells.DATASETS[name]}, the study has {theirs:.1f} and we have {ours:.1f}."
        for name, (theirs, ours) in _effective_clusters(pool).items()
    }
    text = (
        "**The study's KFC collapsed, and ours did not.** The published procedure takes any feasible assignment, so "
        "the result depends on the solver: CPLEX there, HiGHS here. The study notes that nearly all rows fell into one "
        "cluster, which is fair whatever anyone reports. That shows in the effective number of clusters, which is the "
        f"exponential of `group_entropy_a`. {' '.join(counts[name] for name in datasets)}"
    )
    digits = pick(found, dataset="digits", clusterer="kfc-published")
    if "digits" not in datasets and len(digits) and digits.inside.all():
        text += f" {counts['digits']} There, all {len(digits)} of the trusted figures match."
    return text


def _fresh(pool: Source, row: pd.Series) -> pd.Series:
    return pick(pool.fresh, dataset=row.dataset, clusterer=row.clusterer)[f"{row.metric}_attacked"]


def _like_a_fresh_seed(pool: Source, row: pd.Series) -> bool:
    is_milder = row.condition == "attacked" and row.metric in MAIN[:2] and row.figure > row.most
    return is_milder and _matches(row.figure, _fresh(pool, row))


def _milder_attack(pool: Source, milder: pd.DataFrame) -> str:
    ranges = (
        f"- {_case(row)}: the study's `{row.metric}` is {cells.number(row.figure)}, and ours on fresh seeds is "
        f"{cells.number(_fresh(pool, row).min())} to {cells.number(_fresh(pool, row).max())}."
        for row in milder.itertuples()
    )
    return (
        "**Our attack does more harm on the queried seed.** The study's figures below are fairer than any of ours on "
        "the queried seed, but they match ours on fresh seeds. That would happen if the study's last fit used another "
        "seed than its queries did. We cannot confirm that it did.\n\n"
    ) + "\n".join(ranges)


def _seed_noise(pool: Source) -> Iterator[str]:
    drops = []
    for (dataset, clusterer, objective), queried in cells.cases(pick(pool.queried, clusterer="fsc"), "objective"):
        there, fresh = (
            change(queried, objective),
            change(pick(pool.fresh, dataset=dataset, clusterer=clusterer), objective),
        )
        if dataset not in cells.NOT_COMPARABLE and there.high < 0 <= fresh.high and fresh.mean > there.mean / 2:
            drops.append(
                f"- On {cells.DATASETS[dataset]}, {objective} changes by {cells.interval(there)} on the queried seed, "
                f"and by {cells.interval(fresh)} on fresh seeds."
            )
    if drops:
        yield (
            "**The attack on FSC mostly finds bad luck.** FSC ends with k-means, which can settle on several different "
            "answers. Among many queries, one happens to get an unfair answer. The papers score only the queried seed, "
            "so they count that as harm. This is why our figures can match theirs while our verdict differs.\n\n"
        ) + "\n".join(drops)


def _office_features(pool: Source) -> Iterator[str]:
    ours = pick(pool.queried, dataset="office31", clusterer="sfd-published")
    nmi, balance = (published.study_row("office31", "sfd-published", metric).clean for metric in ("nmi", "balance"))
    if len(ours) and ours.nmi_clean.max() < nmi and ours.balance_clean.max() < balance:
        yield (
            "**Office-31 differs before any attack**, because its features differ. With no lies, SFD's NMI is "
            f"{cells.means(ours, 'nmi', ['clean'])} here and {cells.number(nmi)} in the study. Its balance is "
            f"{cells.means(ours, 'balance', ['clean'])} here and {cells.number(balance)} there."
        )
