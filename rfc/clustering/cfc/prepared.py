"""CFC once it has seen the features: from reported groups to J, to training, to retries."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rfc.clustering.base import Clustering, Prepared
from rfc.clustering.cfc.consensus import Consensus
from rfc.clustering.cfc.params import CFCParams
from rfc.errors import Refusal
from rfc.metrics import counts
from rfc.threads import RESERVED_GPUS


def device_of(model: CFCParams) -> dict[str, str]:
    """What this process trains it on."""
    import torch

    from rfc.clustering.cfc.training import choose_device

    return {"device": choose_device(model.device).type, "torch": str(torch.__version__)}


@dataclass(frozen=True, eq=False)
class PreparedCFC:
    """It holds no tensor, so it pickles, and only a query imports torch."""

    model: CFCParams
    X: np.ndarray
    consensus: Consensus
    references: Mapping[str, Prepared]  # the first that accepts the groups gives J
    seed: int

    def __call__(self, groups: np.ndarray) -> Clustering:
        (outcome,) = self.batch([groups])
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def batch(self, candidates: Sequence[np.ndarray]) -> list[Clustering | Refusal]:
        outcomes: dict[int, Clustering | Refusal] = {}
        references = {}
        for place, groups in enumerate(candidates):
            try:
                references[place] = self._reference(groups)
            except Refusal as refusal:
                outcomes[place] = refusal
        best: dict[int, tuple[float, np.ndarray, int]] = {}
        waiting, floor, retries = list(references), self.model.min_balance, self.model.retries
        for attempt in range(retries + 1):
            if not waiting:
                break
            trained = self._train([candidates[at] for at in waiting], [references[at][1] for at in waiting], attempt)
            for place, (labels, epochs) in zip(waiting, trained, strict=True):
                groups = candidates[place]
                balance = counts.balance(counts.count_table(labels, groups, groups.max() + 1))
                if place not in best or balance > best[place][0]:
                    best[place] = balance, labels, epochs
                outcomes[place] = self._clustering(*best[place], attempt, *references[place])
            waiting = [place for place in waiting if best[place][0] < floor]
        return [outcomes[place] for place in range(len(candidates))]

    def _reference(self, groups: np.ndarray) -> tuple[str, np.ndarray]:
        if self.model.reference_labels is not None:
            return "given", np.unique(self.model.reference_labels, return_inverse=True)[1]
        *preferred, last = self.references
        for name in preferred:
            try:
                return name, self.references[name].solve(groups).labels
            except Refusal:
                continue
        return last, self.references[last].solve(groups).labels

    def _train(
        self, groups: list[np.ndarray], references: list[np.ndarray], attempt: int
    ) -> list[tuple[np.ndarray, int]]:
        import torch

        from rfc.clustering.cfc import training

        model, device = self.model, training.choose_device(self.model.device)
        seed = int(np.random.SeedSequence([self.seed, attempt]).generate_state(1)[0])
        # On a CPU stacking gains nothing, and would make the last digits depend on a candidate's company.
        size = model.job_size(device.type == "cuda")
        trained: list[tuple[np.ndarray, int]] = []
        with training.torch_threads(model.n_threads), torch.enable_grad():
            X, neighbours = torch.tensor(self.X, device=device), training.Neighbours(self.consensus, device)
            for start in range(0, len(groups), size):
                stacks = np.array(groups[start : start + size]), np.array(references[start : start + size])
                trained += zip(*training.Trainer(X, neighbours, *stacks, model, seed).run(), strict=True)
        return trained

    def _clustering(
        self, balance: float, labels: np.ndarray, epochs: int, retries: int, source: str, reference: np.ndarray
    ) -> Clustering:
        notes: dict[str, Any] = {"epochs": epochs, "retries": retries, "reference": source, **device_of(self.model)}
        warnings: tuple[str, ...] = ()
        if self.model.retries:
            notes["floor_met"] = balance >= self.model.min_balance
            if not notes["floor_met"]:
                warnings = (f"balance stayed below {self.model.min_balance:g} after {retries} retries",)
        if notes["device"] == "cpu" != self.model.device and float(os.environ.get(RESERVED_GPUS, 0)):
            warnings += ("a GPU was reserved for it, but torch finds no CUDA there, so it trained on the CPU",)
        return Clustering(
            labels, {"n_epochs_": epochs, "n_retries_": retries, "reference_labels_": reference}, notes, warnings
        )
