"""`clean`: cfc-published beside the study's figures. `poison`: CFC against regions when the lies reach J.

Each takes about half a CPU hour. Runs are kept under --out, and resume.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import rfc
from benchmarks.runs import kept_run, with_interval
from rfc.clustering import make
from rfc.judging.intervals import estimate

SCORES = ["balance", "entropy", "nmi", "acc"]
# Before the attack, in Table 3 of the study and its appendix F.
STUDY = {"digits": (0.139, 1.978, 0.226, 0.283), "mnist-usps": (0.470, 2.622, 0.243, 0.358)}


def clean(name: str, seeds: int, retries: int | None) -> None:
    data = rfc.datasets.load(name)
    model = make("cfc-published", **data.settings("cfc-published"), max_retries=retries).for_attack(data.X, data.groups)
    print(f"{name}, the study: {dict(zip(SCORES, STUDY[name], strict=True))}", flush=True)
    for seed in range(seeds):
        labels = model.set_params(random_state=seed).fit_predict(data.X, sensitive_features=data.groups)
        scores = rfc.metrics.score(labels, sensitive_features=data.groups, y=data.labels)
        shown = {score: round(scores[score], 3) for score in [*SCORES, "occupied_clusters"]}
        print(f"{name}, seed {seed}: {shown}, {model.n_retries_} retries, {model.n_epochs_} epochs", flush=True)


def poison(reference: str, seeds: int, budget: int, workers: int | None, out: Path) -> None:
    """The attack, and then the same lies against a J that was stored before them."""
    data = rfc.datasets.load("digits")
    model = make("cfc", **data.settings("cfc"), reference=reference, reference_params=data.params.get(reference))
    options = {"objective": "entropy", "seeds": seeds, "budget": budget, "replays": 1, "workers": workers}
    run = kept_run(out / f"{reference}-{budget}-{seeds}", data, model, **options)
    row = run.summary.iloc[0]
    print(f"J from {reference}: {row.verdict}, {with_interval(row.change, row.change_low, row.change_high)}")
    print(
        pd.DataFrame(
            {stage: [row[f"{s}_{stage}"] for s in SCORES] for stage in ("clean", "random", "attacked")}, SCORES
        )
    )
    stored = []
    for result in run.results.query("condition == 'clean' and replay == 1").itertuples():
        lies = run.perturbations.query("condition == 'attacked' and trial == @result.trial")
        reported, scored = data.groups.copy(), np.setdiff1d(data.rows, lies.row)
        reported[lies.row] = lies.reported_group
        source = make(reference, **data.settings(reference), random_state=result.victim_seed)
        J = source.fit_predict(data.X, sensitive_features=data.groups)
        victim = clone(model).set_params(reference_labels=J, random_state=result.victim_seed)
        labels = victim.fit_predict(data.X, sensitive_features=reported)
        stored.append(rfc.metrics.entropy(labels[scored], sensitive_features=data.groups[scored]) - result.entropy)
    print(f"The same lies with J stored change entropy by {with_interval(*estimate(stored))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["clean", "poison"])
    parser.add_argument("--data", nargs="+", choices=STUDY, default=list(STUDY))
    parser.add_argument("--reference", nargs="+", default=["sfd", "sfd-published"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--retries", type=int)
    parser.add_argument("--budget", type=int, default=5)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/cfc"))
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    if args.part == "clean":
        for name in args.data:
            clean(name, args.seeds, args.retries)
    else:
        for reference in args.reference:
            poison(reference, args.seeds, args.budget, args.workers, args.out)


if __name__ == "__main__":
    main()
