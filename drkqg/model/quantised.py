"""Stand-ins for the network's parts that export as ONNX Runtime's fused int8 operators.

They exist only to be traced: in PyTorch a product returns zeros of the right shape.
"""

from typing import Any

import torch
from torch import Tensor, nn

from drkqg.model.layers import Adapted

BLOCK = 128
SEVEN_BITS = 63  # With eight, the plain int8 product overflows on processors without VNNI.


def merged_weight(linear: Adapted | nn.Linear) -> Tensor:
    if isinstance(linear, nn.Linear):
        return linear.weight
    return linear.frozen.weight + linear.up @ linear.down if linear.rank else linear.frozen.weight


class _Operator(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, name: str, attributes: dict[str, int], width: int, x: Tensor, *weights: Tensor) -> Tensor:
        return x.new_zeros(*x.shape[:-1], width)

    @staticmethod
    def symbolic(graph: Any, name: str, attributes: dict[str, int], width: int, x: Any, *weights: Any) -> Any:
        output = graph.op(f"com.microsoft::{name}", x, *weights, **{f"{key}_i": n for key, n in attributes.items()})
        return output.setType(x.type().with_sizes([1, None, width]))


class BlockProduct(nn.Module):
    """Weights and activations have a scale for each block of inputs, so an outlier spoils only its own block."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.outputs, self.inputs = weight.shape
        blocks = nn.functional.pad(weight, (0, -self.inputs % BLOCK)).reshape(self.outputs, -1, BLOCK)
        scales = blocks.abs().amax(2).clamp(min=1e-12) / 127
        self.scales = nn.Buffer(scales)
        self.weight = nn.Buffer(((blocks / scales[..., None]).round() + 128).to(torch.uint8))

    def forward(self, x: Tensor) -> Tensor:
        attributes = {"K": self.inputs, "N": self.outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        return _Operator.apply("MatMulNBits", attributes, self.outputs, x, self.weight, self.scales)


class WholeProduct(nn.Module):
    """One scale for all activations: twice as fast on more than a few tokens, for those that have no outliers."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.outputs = len(weight)
        scales = weight.abs().amax(1).clamp(min=1e-12) / SEVEN_BITS
        self.scales = nn.Buffer(scales)
        self.weight = nn.Buffer((weight.T / scales).round().to(torch.int8).contiguous())

    def forward(self, x: Tensor) -> Tensor:
        return _Operator.apply("DynamicQuantizeMatMul", {}, self.outputs, x, self.weight, self.scales)


class RowProduct(WholeProduct):
    """A scale for each token: inside T5's feed-forward layers, a few tokens are a thousand times the size of others."""

    def forward(self, x: Tensor) -> Tensor:
        peaks = x.abs().amax(-1, keepdim=True) + 1e-12
        return super().forward(x / peaks) * peaks


class FusableNorm(nn.Module):
    """T5's norm, spelt the way that ONNX Runtime recognises and fuses."""

    def __init__(self, weight: Tensor, epsilon: float) -> None:
        super().__init__()
        self.weight = nn.Buffer(weight)
        self.epsilon = epsilon

    def forward(self, x: Tensor) -> Tensor:
        return x / (x.pow(2).mean(-1, keepdim=True) + self.epsilon).sqrt() * self.weight


class HalfEmbedding(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Buffer(weight.half())

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.embedding(tokens, self.weight).float()
