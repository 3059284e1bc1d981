"""Fused Adam through torch's functional form, since `torch.optim.Adam` spends a second importing the compiler."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, groups: list[tuple[list[Tensor], float]], buffered: list[Tensor]) -> None:
        """Each group is its parameters and their learning rate; a rate of zero freezes them.

        `buffered` parameters keep one gradient table for `embed` to add to, as a new one each step is slow.
        """
        self.groups, self.buffered = groups, set(buffered)
        for parameter in buffered:
            parameter.grad = torch.zeros_like(parameter)
        self.moments: dict[Tensor, tuple[Tensor, Tensor, Tensor]] = {}

    @torch.no_grad()
    def step(self, rate_factor: float) -> None:
        """Update the parameters that have a gradient, and clear it."""
        for parameters, rate in self.groups:
            live = [parameter for parameter in parameters if parameter.grad is not None and rate]
            for parameter in live:
                if parameter not in self.moments:
                    zeros = torch.zeros_like(parameter)
                    self.moments[parameter] = (zeros, zeros.clone(), parameter.new_zeros(()))
            if live:
                first, second, steps = map(
                    list, zip(*(self.moments[parameter] for parameter in live), strict=True)
                )
                gradients = [parameter.grad for parameter in live if parameter.grad is not None]
                adam(
                    live, gradients, first, second, [], steps, fused=True, amsgrad=False, beta1=0.9, beta2=0.999,
                    lr=rate * rate_factor, weight_decay=0.0, eps=1e-8, maximize=False,
                )  # fmt: skip
        self.clear()

    def clear(self) -> None:
        for parameters, _ in self.groups:
            for parameter in parameters:
                if parameter.grad is not None:
                    parameter.grad = parameter.grad.zero_() if parameter in self.buffered else None
