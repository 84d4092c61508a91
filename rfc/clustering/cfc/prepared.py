"""CFC once it has seen the features: from reported groups to J, to training, to retries."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rfc._util.errors import Refusal
from rfc._util.threads import RESERVED_GPUS
from rfc.clustering.base import Clustering, Prepared
from rfc.clustering.cfc.consensus import Consensus
from rfc.clustering.cfc.params import CFCParams
from rfc.metrics import counts


def device_of(model: CFCParams) -> dict[str, str]:
    """What this process trains it on."""
    import torch

    from rfc.clustering.cfc.devices import choose_device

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
        (outcome,) = self.together([(self, groups)])
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def together(self, asked: Sequence[tuple["PreparedCFC", np.ndarray]]) -> list[Clustering | Refusal]:
        outcomes: dict[int, Clustering | Refusal] = {}
        references = {}
        for place, (prepared, groups) in enumerate(asked):
            try:
                references[place] = prepared._reference(groups)
            except Refusal as refusal:
                outcomes[place] = refusal
        best: dict[int, tuple[float, np.ndarray, int]] = {}
        waiting, floor, retries = list(references), self.model.min_balance, self.model.retries
        for attempt in range(retries + 1):
            if not waiting:
                break
            trained = self._train([(*asked[at], references[at][1]) for at in waiting], attempt)
            for place, (labels, epochs) in zip(waiting, trained, strict=True):
                groups = asked[place][1]
                balance = counts.balance(counts.count_table(labels, groups, groups.max() + 1))
                if place not in best or balance > best[place][0]:
                    best[place] = balance, labels, epochs
                outcomes[place] = self._clustering(*best[place], attempt, *references[place])
            waiting = [place for place in waiting if best[place][0] < floor]
        return [outcomes[place] for place in range(len(asked))]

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
        self, asked: Sequence[tuple["PreparedCFC", np.ndarray, np.ndarray]], attempt: int
    ) -> list[tuple[np.ndarray, int]]:
        """Each candidate comes with what was prepared for its seed, its groups and its J."""
        import torch

        from rfc.clustering.cfc import devices, training

        device = devices.choose_device(self.model.device)
        size = self.model.job_size(device.type == "cuda")
        trained: list[tuple[np.ndarray, int]] = []
        with devices.torch_threads(self.model.n_threads), torch.enable_grad():
            for start in range(0, len(asked), size):
                features: dict[int, torch.Tensor] = {}  # fits share them, unless lies have changed them
                fits = []
                for prepared, groups, reference in asked[start : start + size]:
                    if id(prepared.X) not in features:
                        features[id(prepared.X)] = torch.tensor(prepared.X, device=device)
                    X = features[id(prepared.X)]
                    seed = int(np.random.SeedSequence([prepared.seed, attempt]).generate_state(1)[0])
                    fits.append(training.fit(X, prepared.consensus, groups, reference, self.model, seed))
                trained += devices.side_by_side(fits, device)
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
