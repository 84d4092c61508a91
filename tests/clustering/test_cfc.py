import json
import subprocess
import sys

import numpy as np
import pytest

import rfc
from rfc.clustering import ConsensusFairClustering, make
from rfc.clustering.base import cluster_together
from rfc.clustering.cfc.consensus import Consensus
from tests.samples import blobs

torch = pytest.importorskip("torch", reason="needs the cfc extra")

from benchmarks import literal_cfc as literal  # noqa: E402
from rfc.clustering.cfc import devices, training  # noqa: E402

X, GROUPS, Y = blobs(n=120)
CPU = torch.device("cpu")
PARTITIONS = np.random.default_rng(0).integers(3, size=(120, 5))
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def arguments(groups, reference, seed=0, device="cpu", **params):
    settings = make("cfc", n_clusters=3, **params)
    return torch.tensor(X, device=device), Consensus.of(PARTITIONS, 3, 2), groups, reference, settings, seed


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("dense_rows", [0, 5000])
def test_the_weights_are_the_power_of_the_co_association(order, dense_rows, monkeypatch):
    monkeypatch.setattr(training, "_DENSE_ROWS", dense_rows)
    rows = np.array([5, 119, 0, 33])
    ours = training.Neighbours(Consensus.of(PARTITIONS, 3, order), CPU)(torch.tensor(rows))
    expected = literal.neighbour_weights(PARTITIONS, order)[np.ix_(rows, rows)]
    assert ours.numpy() * 120 ** (order - 1) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("alpha", "beta"), [(0, 0), (7, 0), (0, 0.01), (10, 50)])
@pytest.mark.parametrize(("groups", "reference"), [(GROUPS, Y), (blobs(n=120, n_groups=3)[1], Y[::-1] % 2)])
def test_losses_and_gradients_are_the_literal_ones(alpha, beta, groups, reference):
    ours = training.Trainer(*arguments(groups, reference, alpha=alpha, beta=beta, dropout=0, batch_size=120))
    net, functional = ours.network, torch.nn.functional
    for _ in range(3):
        ours.step()
    weights = torch.tensor(literal.neighbour_weights(PARTITIONS, 2) / 120)
    group, J = torch.tensor(groups), torch.tensor(reference)
    hidden = functional.gelu(torch.tensor(X) @ net.first + net.first_bias)
    z = (functional.layer_norm(hidden, [16]) * net.gain + net.shift) @ net.second + net.second_bias
    P = literal.soft_assignments(z, net.centres)
    expected = (
        literal.contrastive(z, weights, 2) + alpha * literal.fair(P, group) + beta * literal.structure(P, J, group)
    )
    results = [(loss, *torch.autograd.grad(loss, net.parameters())) for loss in (ours.loss(), expected)]
    torch.testing.assert_close(*results, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("max_rows", [100, 120])
def test_fits_side_by_side_stop_when_they_would_alone(max_rows, device, monkeypatch):
    monkeypatch.setattr(training, "CHECK_EVERY", 5)
    asked = [(GROUPS, Y, 4), (GROUPS[::-1].copy(), GROUPS, 7), (Y, np.arange(120) % 3, 4)]

    def run(chosen):
        fits = [training.fit(*arguments(*each, device, epochs=60, max_rows=max_rows, tol=0.01)) for each in chosen]
        return [(each.labels.tolist(), each.epochs) for each in devices.side_by_side(fits, torch.device(device))]

    together = run(asked)
    assert together == [run([each])[0] for each in asked]
    assert len({epochs for _, epochs in together}) > 1


@pytest.mark.parametrize("device", DEVICES)
def test_a_fit_has_the_same_weights_to_the_last_bit_in_any_company(device, monkeypatch):
    """Training magnifies a difference in the last digit, until after some hundred epochs the labels differ."""
    networks, labels = [], training.Network.labels
    monkeypatch.setattr(training.Network, "labels", lambda self, X: networks.append(self) or labels(self, X))
    monkeypatch.setattr(ConsensusFairClustering, "job_size", lambda self, on_gpu: 16)
    features, groups, _ = blobs(3, n=300)
    params = {"epochs": 1500 if device == "cuda" else 20, "width": 64, "tol": 0, "device": device}
    prepared = make("cfc", n_clusters=3, random_state=0, **params).prepare(features)
    weights = []
    for company in (0, 1, 15):
        cluster_together([*((prepared.reseed(seed), groups[::-1]) for seed in range(company)), (prepared, groups)])
        weights.append(torch.nn.utils.parameters_to_vector(networks[-1].parameters()))
    assert torch.equal(weights[0], weights[1])
    assert torch.equal(weights[0], weights[2])


def test_queries_of_several_seeds_share_a_stack_and_each_gives_its_own_fit(monkeypatch):
    sizes, run = [], devices.side_by_side
    model = make("cfc-published", n_clusters=3, max_retries=1, min_balance=0.5)
    prepared, asked = model.set_params(random_state=0).prepare(X), [(1, GROUPS), (2, GROUPS), (1, GROUPS[::-1])]
    alone = [model.set_params(random_state=seed).fit_predict(X, sensitive_features=groups) for seed, groups in asked]
    monkeypatch.setattr(ConsensusFairClustering, "job_size", lambda self, on_gpu: 16)
    monkeypatch.setattr(devices, "side_by_side", lambda fits, device: sizes.append(len(fits)) or run(fits, device))
    found = cluster_together([(prepared, np.zeros(120)), *((prepared.reseed(seed), groups) for seed, groups in asked)])
    assert isinstance(found[0], rfc.Refusal)
    assert np.array_equal([each.labels for each in found[1:]], alone)
    assert sizes[0] == 3


@pytest.mark.parametrize("max_rows", [100, 120])
def test_a_step_reads_nothing_back_so_that_a_gpu_can_replay_it(max_rows):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            reads = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(func.tags)
            if reads and not (
                func is torch.ops.aten.index.Tensor and all(i is None or i.dtype != torch.bool for i in args[1])
            ):
                waits.append(func)
            return func(*args, **(kwargs or {}))

    trainer, waits = training.Trainer(*arguments(GROUPS, Y, max_rows=max_rows)), []
    with Watch():
        trainer.step()
        assert not waits
        trainer.loss().item()
    assert len(waits) == 1


@needs_gpu
@pytest.mark.parametrize("max_rows", [100, 120])
def test_replayed_epochs_on_a_gpu_give_the_weights_that_plain_ones_give_on_the_cpu(max_rows):
    weights = []
    for device in ("cuda", "cpu"):
        with torch.cuda.stream(torch.cuda.Stream()):
            trainer = training.Trainer(*arguments(GROUPS, Y, 0, device, max_rows=max_rows, batch_size=32))
            step = devices.Replayed(trainer.step) if device == "cuda" else trainer.step
            for _ in range(20):
                step()
                trainer.draw()
            weights.append(torch.nn.utils.parameters_to_vector(trainer.network.parameters()).cpu())
    torch.testing.assert_close(*weights, rtol=1e-4, atol=1e-5)


@needs_gpu
def test_a_batch_trains_on_a_gpu():
    model = make("cfc", n_clusters=3, device="cuda", epochs=300, width=64, random_state=0)
    for outcome in model.prepare(X).cluster_batch([GROUPS, GROUPS[::-1]]):
        assert rfc.metrics.acc(outcome.attributes["reference_labels_"], outcome.labels) > 0.7


@pytest.mark.slow
def test_an_early_stop_leaves_the_scores_as_they_were():
    features, _, y = blobs(3, n=300)
    groups, params = np.arange(300) % 2, {"n_clusters": 3, "epochs": 800, "width": 32, "random_state": 0}
    early, full = (make("cfc", **params, **more).fit(features, sensitive_features=groups) for more in ({}, {"tol": 0}))
    assert early.n_epochs_ < full.n_epochs_ == 800
    scores = [rfc.metrics.score(each.labels_, sensitive_features=groups, y=y) for each in (early, full)]
    for name in ("balance", "entropy", "nmi"):
        assert scores[0][name] == pytest.approx(scores[1][name], abs=0.02)


@pytest.mark.parametrize(
    ("groups", "source"),
    [(GROUPS, "sfd"), (blobs(n=120, n_groups=3)[1], "fair-kmeans"), (np.arange(120) < 20, "fair-kmeans")],
)
def test_j_comes_from_the_groups_that_are_given(groups, source):
    model = make("cfc", n_clusters=3, random_state=4).fit(X, sensitive_features=groups)
    J = make(source, n_clusters=3, random_state=4).fit_predict(X, sensitive_features=groups)
    assert np.array_equal(model.reference_labels_, J)


@pytest.mark.slow
def test_the_published_attack_never_reaches_j_and_its_retries_are_bounded():
    models = [make("cfc-published", n_clusters=3, max_retries=2, min_balance=floor) for floor in (0, 0.999)]
    run = rfc.attack(models, X, sensitive_features=GROUPS, budget=2, seeds=1, replays=0, workers=0)
    J = make("sfd-published", n_clusters=3, random_state=0).fit_predict(X, sensitive_features=GROUPS)
    assert json.loads(run.trials.params[0])["reference_labels"] == J.tolist()
    notes = [json.loads(text) for text in run.queries.notes]
    assert [(n["reference"], n["retries"], n["floor_met"]) for n in notes[::2]] == [
        ("given", 0, True),
        ("given", 2, False),
    ]
    assert "after 2 retries" in run.trials.warnings[1][0]
    assert (ConsensusFairClustering().retries, ConsensusFairClustering(published=True).retries) == (0, 3)


def test_the_studys_settings_go_by_name(digits):
    model = ConsensusFairClustering.for_dataset("office31", published=True)
    assert (model.n_clusters, model.order, model.alpha, model.beta, model.min_balance) == (31, 1, 1, 100, 0.5)
    assert digits.settings("cfc-published")["width"] == 36


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"alpha": -1}, "alpha"),
        ({"dropout": 1}, "dropout"),
        ({"device": "tpu"}, "unknown device"),
        ({"reference": "cfc"}, "unknown reference"),
        ({"reference_params": {"p": 9}}, "p must not exceed q"),
        ({"reference_labels": [0, 1]}, "2 values for 120 rows"),
    ],
)
def test_bad_parameters_get_a_message(params, message):
    with pytest.raises(rfc.InputError, match=message):
        make("cfc", **params).fit(X, sensitive_features=GROUPS)


@pytest.mark.slow
def test_it_needs_torch_by_name_and_ray_not_at_all(monkeypatch):
    script = "import sys; sys.modules['ray'] = None; import rfc.clustering.cfc.training"
    subprocess.run([sys.executable, "-c", script], check=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(rfc.InputError, match=r"the cfc extra.*\[cfc\]"):
        make("cfc").fit(X, sensitive_features=GROUPS)
