"""CFC's three losses.

P holds soft assignments and J one-hot labels, both of shape (k, rows): sums over a short last axis are slow. `members`
is one-hot in the groups, shape (groups, rows). A group with no member is left out.
"""

from typing import Any

import torch
from torch import Tensor

_TINY = 1e-12


class _SquaredDistances(torch.autograd.Function):
    """Autograd would make several passes over the embedding, which is the largest array of an epoch."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, centres: Tensor) -> Tensor:
        ctx.save_for_backward(z, centres)
        norms = torch.linalg.vector_norm(z, dim=1).square() + centres.square().sum(1, keepdim=True)
        return norms.addmm_(centres, z.T, alpha=-2).clamp_min_(0)

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor, Tensor]:
        z, centres = ctx.saved_tensors
        return (
            (z * (2 * slopes.sum(0))[:, None]).addmm_(slopes.T, centres, alpha=-2),
            (centres * (2 * slopes.sum(1))[:, None]).addmm_(slopes, z, alpha=-2),
        )


def soft_assignments(z: Tensor, centres: Tensor) -> Tensor:
    """A Student-t kernel of each row's distance to each centre, normalised over the centres."""
    kernel = (1 + _SquaredDistances.apply(z, centres)).reciprocal()
    return kernel * kernel.sum(0).reciprocal()


def contrastive(z: Tensor, weights: Tensor, tau: float) -> Tensor:
    """The mean over rows of ``-ln(sum_j w_ij e_ij / sum_j e_ij)``, where ``e_ij = exp(tau cos(z_i, z_j))``."""
    unit = torch.nn.functional.normalize(z, dim=1)
    shares = ((tau * unit) @ unit.T).softmax(1)
    return -(shares * weights).sum(1).clamp_min(1e-30).log().mean()


def fair(P: Tensor, members: Tensor) -> Tensor:
    """The mean over groups of the summed KL(Q || P). Q sharpens P and evens out each group's cluster sizes."""
    with torch.no_grad():
        Q = P.square().div_((P @ members.T @ members).clamp_min_(_TINY))
        Q = Q.div_(Q.sum(0)).clamp_min_(_TINY)
    return (Q * (Q.log() - (P + _TINY).log())).sum() / _present(members)


def structure(P: Tensor, J: Tensor, members: Tensor) -> Tensor:
    """The mean over groups of ``||P P' - J J'||^2``, as ``||P'P||^2 - 2 ||P'J||^2 + ||J'J||^2``."""
    by_group = (members[:, None] * P).flatten(0, 1)  # (groups x k, rows)
    own, shared, sizes = by_group @ P.T, by_group @ J.T, members @ J.T
    squares = own.square().sum() - 2 * shared.square().sum() + sizes.square().sum()
    return squares / _present(members)


def _present(members: Tensor) -> Tensor:
    return members.amax(1).sum()
