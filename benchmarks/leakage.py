"""What a fair classifier and five clusterers reveal of people's sex on Adult. Runs are kept under --out, and resume."""

import argparse
import warnings
from pathlib import Path

import pandas as pd

import rfc
from benchmarks import pages
from rfc.clustering import make
from rfc.judging.intervals import estimate

_CLUSTERERS = ["fair-kmeans", "sfd", "kfc", "robust-kmeans", "kmeans"]
_SEEDS = 10
_GUESSES = {  # each with its accuracy in the worked example of Ferry et al., if that has one
    "majority": ("the majority", ""),
    "baseline": ("`a-prime`", "0.765"),
    "corrected": ("corrected", "0.830"),
    "estimated": ("corrected with an estimated constraint", ""),
    "unseen_corrected": ("corrected, on rows that the model never trained on", ""),
    "no_model": ("the best adversary that never sees the model", ""),
    "strong": ("a strong adversary that does", ""),
    "no_model_weighted": ("counting every group alike, without the model", ""),
    "best_weighted": ("the same with it", ""),
}


def _interval(values: pd.Series, times: float = 1, digits: int = 3) -> str:
    if values.count() < 2:
        return ""
    mean, low, high = (f"{times * each:z.{digits}f}" for each in estimate(values))
    return f"{mean} [{low}, {high}]"


def classifier(data: rfc.datasets.Dataset, out: Path) -> None:
    options = {"target": "exponentiated-gradient", "metric": "statistical-parity", "tolerance": 0, "seeds": _SEEDS}
    people = {"X": data.X, "sensitive_features": data.groups, "y": data.labels, "dataset": data}
    trials = rfc.reconstruct(**people, **options, positive=">50K", workers=0, out=out).trials
    rows = [
        [text, _interval(trials[f"{name}_accuracy"]), f"{trials[f'{name}_balanced_accuracy'].mean():.3f}", theirs]
        for name, (text, theirs) in _GUESSES.items()
    ]
    gains = (
        f"The gain over the best adversary without the model is {_interval(trials.gain)}. In balanced accuracy it is "
        f"{_interval(trials.balanced_gain)}."
    )
    table = pages.table(["Guess of sex", "Accuracy", "Balanced accuracy", "Ferry et al.'s example"], rows)
    pages.put_measured(pages.FINDINGS, "classifier", table, gains)


def clusterers(data: rfc.datasets.Dataset, out: Path) -> None:
    models = [make(name, n_clusters=5) for name in _CLUSTERERS]
    people = {"X": data.X, "sensitive_features": data.groups, "dataset": data}
    run = rfc.reconstruct(clusterer=models, **people, seeds=_SEEDS, workers=0, out=out)
    verdicts, trials, rows = run.summary.set_index("target").verdict, run.trials.groupby("target"), []
    for name in _CLUSTERERS:
        own = trials.get_group(name)
        gains = [_interval(own[each], 100, 1) for each in ("gain", "balanced_gain", "moved_gain")]
        moved = [f"{own[f'moved_{each}_accuracy'].mean():.3f}".replace("nan", "") for each in ("no_model", "best")]
        rows.append([f"`{name}`", *gains[:2], f"{own.moved_share.mean():.1%}", *moved, gains[2], verdicts[name]])
    header = ["Clusterer", "Gain in accuracy", "In balanced accuracy", "People moved"]
    header += ["Accuracy on those: without the clusters", "with them", "Gain on those", "Verdict"]
    pages.put_measured(pages.FINDINGS, "clusterers", pages.table(header, rows))
    fair = trials.get_group("fair-kmeans")
    pages.put_headline(
        "leakage",
        "Being fair can give groups away. On the Adult census, an outsider who knows some people's sex guesses that of "
        f"[{fair.moved_best_accuracy.mean():.1%} of the people whom fair k-means moves]"
        "(benchmarks/findings.md#a-fair-clustering-exposes-the-people-whom-it-moves), "
        f"against {fair.moved_no_model_accuracy.mean():.1%} without the clusters.",
    )


def main() -> None:
    parts = {part.__name__: part for part in (clusterers, classifier)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--out", type=Path, default=Path("runs/leakage"))
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    for part in args.parts:
        parts[part](rfc.datasets.load("adult"), args.out / part)


if __name__ == "__main__":
    main()
