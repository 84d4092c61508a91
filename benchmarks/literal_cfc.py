"""CFC's losses as the formulas are written, with n x n arrays. P has shape (rows, k), and the rest are codes."""

import numpy as np
import torch
from torch import Tensor


def neighbour_weights(partitions: np.ndarray, order: int) -> np.ndarray:
    together = np.mean([labels[:, None] == labels for labels in partitions.T], axis=0)
    return np.linalg.matrix_power(together, order)


def soft_assignments(z: Tensor, centres: Tensor) -> Tensor:
    kernel = 1 / (1 + ((z[:, None] - centres) ** 2).sum(-1))
    return kernel / kernel.sum(1, keepdim=True)


def contrastive(z: Tensor, weights: Tensor, tau: float) -> Tensor:
    norms = z.norm(dim=1, keepdim=True)
    e = torch.exp(tau * (z @ z.T) / (norms @ norms.T))
    return -torch.log((weights * e).sum(1) / e.sum(1)).mean()


def fair(P: Tensor, groups: Tensor) -> Tensor:
    terms = []
    for group in groups.unique():
        own = P[groups == group]
        Q = (own**2 / own.sum(0)).detach()
        Q = Q / Q.sum(1, keepdim=True)
        terms.append((Q * torch.log(Q / own)).sum())
    return torch.stack(terms).mean()


def structure(P: Tensor, reference: Tensor, groups: Tensor) -> Tensor:
    terms = []
    for group in groups.unique():
        own, J = P[groups == group], torch.nn.functional.one_hot(reference[groups == group]).to(P)
        terms.append(((own @ own.T - J @ J.T) ** 2).sum())
    return torch.stack(terms).mean()
