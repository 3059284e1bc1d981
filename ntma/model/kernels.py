"""An encoder's linear layers through oneDNN, on x86 processors. They are most of its work.

In 8-bit integers they are two to four times as fast. In float32 they are up to twice as fast as with
torch's usual library, which leaves AVX-512 unused on AMD's processors.
"""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

_LARGEST_WEIGHT = 63  # seven bits, since AVX2 adds two products in sixteen
_LARGEST_INPUT = 127
_INPUT_ZERO = 128


def has_onednn(device: torch.device) -> bool:
    has_avx2 = bool(torch.cpu.get_capabilities().get("avx2"))
    return device.type == "cpu" and has_avx2 and torch.backends.mkldnn.is_available()


def with_layers(backbone: nn.Module, make: Callable[[nn.Linear], nn.Module]) -> nn.Module:
    """A copy, for prediction only. It shares the weights."""
    backbone = copy.deepcopy(backbone, memo={id(weight): weight for weight in backbone.parameters()})
    for parent in list(backbone.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, nn.Linear):
                setattr(parent, name, make(child))
    return backbone


class FloatLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs.contiguous().to_mkldnn(), self.layer.weight, self.layer.bias).to_dense()


class EightBitLinear(nn.Module):
    """Each token is scaled by itself, so no text has any effect on another's states."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        self.offsets = layer.bias.detach()
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(whole, None)

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = inputs.flatten(0, -2)
        scales = tokens.abs().amax(1, keepdim=True).clamp(min=1e-12) / _LARGEST_INPUT
        whole = (tokens / scales).add_(_INPUT_ZERO + 0.5).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            whole,
            1.0,
            _INPUT_ZERO,
            self.packed,
            self.scales,
            self.zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self.offsets, products, scales, out=products).unflatten(0, inputs.shape[:-1])
