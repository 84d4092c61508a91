"""An epoch of CFC on DIGITS beside the literal form, and a whole fit of 100,000 rows. Exits 1 if a target is missed."""

import argparse
import sys
import warnings
from statistics import median

import numpy as np
import torch
from sklearn.datasets import make_blobs

import rfc
from benchmarks import literal_cfc as literal
from benchmarks.timing import peak_gb, seconds
from rfc.clustering import ConsensusFairClustering, make
from rfc.clustering.cfc.consensus import Consensus, basic_partitions
from rfc.clustering.cfc.training import Trainer


def epoch_times() -> tuple[float, float]:
    """Seconds for an epoch on the CPU: ours, and the literal form's."""
    data, model = rfc.datasets.load("digits"), ConsensusFairClustering.for_dataset("digits")
    partitions = basic_partitions(data.X, 10, model.n_partitions, np.random.default_rng(0))
    J = make("sfd", n_clusters=10, random_state=0).fit_predict(data.X, sensitive_features=data.groups)
    X = torch.tensor(data.X, dtype=torch.float32)
    ours = Trainer(X, Consensus.of(partitions, 10, model.order), data.groups, J, model, 0)

    width, groups = model.width, torch.tensor(data.groups)
    nn = torch.nn
    encoder = nn.Sequential(
        nn.Linear(64, width), nn.GELU(), nn.LayerNorm(width), nn.Dropout(0.6), nn.Linear(width, width)
    )
    centres = torch.randn(10, width, requires_grad=True)
    optimiser = torch.optim.Adam([*encoder.parameters(), centres], 0.01, weight_decay=0.005)
    weights = torch.tensor(literal.neighbour_weights(partitions, model.order), dtype=torch.float32)

    def literal_epoch() -> None:
        optimiser.zero_grad()
        z = encoder(X)
        P = literal.soft_assignments(z, centres)
        loss = literal.contrastive(z, weights, model.tau) + model.alpha * literal.fair(P, groups)
        (loss + model.beta * literal.structure(P, torch.tensor(J), groups)).backward()
        optimiser.step()

    def epochs() -> None:
        for _ in range(50):
            ours.step()
            ours.draw()

    rounds = [(seconds(epochs) / 50, seconds(literal_epoch)) for _ in range(7)]
    return median(each[0] for each in rounds), median(each[1] for each in rounds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    torch.set_num_threads(1)

    X, classes = make_blobs(args.rows, 10, centers=10, random_state=0)
    groups = np.random.default_rng(0).random(args.rows) < np.linspace(0.35, 0.65, 10)[classes]
    model = make("cfc", n_clusters=10, device="cpu", random_state=0)
    took, peak = seconds(model.fit, X, sensitive_features=groups), peak_gb()
    print(
        f"{args.rows:,} rows: {took:.0f} s for {vars(model)['n_epochs_']} epochs, {peak:.2f} GB (4), "
        f"NMI {rfc.metrics.nmi(classes, model.labels_):.3f}"
    )
    ours, theirs = epoch_times()
    print(f"an epoch on DIGITS: {1000 * ours:.1f} ms, literal {1000 * theirs:.0f} ms, ratio {theirs / ours:.0f} (50)")
    return int(peak >= 4 or theirs / ours < 50)


if __name__ == "__main__":
    sys.exit(main())
