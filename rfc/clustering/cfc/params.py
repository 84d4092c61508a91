"""CFC's parameters, which the estimator documents and its training reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from numpy.typing import ArrayLike

from rfc.clustering.base import BuiltInClusterer
from rfc.spec.values import Count, Flag, Natural, NotNegative, Positive, Share, among

_PUBLISHED_RETRIES = 3
_GPU_BATCH = 16


@dataclass(kw_only=True, repr=False, eq=False)
class CFCParams(BuiltInClusterer):
    alpha: NotNegative = 10
    beta: NotNegative = 50
    order: Count = 2
    tau: Positive = 2
    n_partitions: Count = 100
    width: Count = 256
    dropout: Share = 0.6
    epochs: Count = 3000
    learning_rate: Positive = 0.01
    weight_decay: NotNegative = 0.005
    batch_size: Count = 256
    max_rows: Count = 8192
    tol: Share = 0.002
    reference: str = "auto"
    reference_params: Mapping[str, Any] | None = None
    reference_labels: ArrayLike | None = None
    published: Flag = False
    min_balance: Share = 0.1
    max_retries: Natural | None = None
    device: Annotated[str, among(("auto", "cpu", "cuda"))] = "auto"
    gpus: Positive = 0.25

    @property
    def retries(self) -> int:
        return _PUBLISHED_RETRIES * self.published if self.max_retries is None else self.max_retries

    def job_size(self, on_gpu: bool) -> int:
        return _GPU_BATCH if on_gpu else 1
