"""Linear models for all outputs at once, on any device, from nothing but products with the data."""

from collections.abc import Callable

import torch
from torch import Tensor


def fit_dual(
    kernel: Callable[[Tensor], Tensor], targets: Tensor, *, penalty: float, hinge: bool, steps: int = 14
) -> tuple[Tensor, Tensor]:
    """Ridge, or with `hinge` and ±1 targets a squared-hinge SVM for each column, by conjugate gradients.

    `kernel(a)` is X Xᵀ a. Returns a and an intercept; the weights are Xᵀ a. Centring the kernel removes the
    one direction that all documents share, and a dozen steps then do the work of forty.
    """

    def residuals(fitted: Tensor) -> Tensor:
        gaps = targets - fitted
        return (gaps * targets).relu_().mul_(targets) if hinge else gaps

    def dot(left: Tensor, right: Tensor) -> Tensor:
        return (left * right).sum(0)

    intercept = targets.mean(0)
    fitted = intercept.expand_as(targets).clone()
    dual, direction, moved, last = (torch.zeros_like(targets) for _ in range(4))
    drift = torch.zeros_like(intercept)
    moved_drift = torch.zeros_like(intercept)
    last_size = torch.full_like(intercept, torch.inf)
    for _ in range(steps):
        gradient = residuals(fitted) - penalty * dual
        gradient -= gradient.mean(0)
        product = kernel(gradient)
        drift = product.mean(0)
        product -= drift
        size = dot(gradient, product)
        momentum = ((size - dot(last, product)) / last_size.clamp(min=1e-12)).clamp(min=0)
        last = gradient
        last_size = size
        direction = gradient + momentum * direction
        moved = product + momentum * moved
        moved_drift = drift + momentum * moved_drift

        length = torch.zeros_like(size)
        curvature = penalty * dot(direction, moved)
        slope = penalty * dot(dual, moved)
        for _ in range(3 if hinge else 1):  # Newton's method along the line
            gaps = residuals(fitted + length * moved)
            second_derivative = dot(moved * gaps.sign().abs() if hinge else moved, moved) + curvature
            length += (dot(gaps, moved) - slope - length * curvature) / second_derivative.clamp(min=1e-12)
        dual += length * direction
        fitted += length * moved

        gaps = residuals(fitted)
        shift = gaps.sum(0) / gaps.sign().abs().sum(0).clamp(min=1)
        fitted += shift
        intercept += shift - length * moved_drift
    return dual, intercept
