"""The gated pointer (equations 11 and 12): a token is generated, or copied from where the decoder is looking."""

from torch import Tensor, nn


class Pointer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, 1)
        nn.init.zeros_(self.gate.weight)
        nn.init.constant_(self.gate.bias, 2.0)  # Mostly generating at first, as the backbone does.

    def forward(self, hidden: Tensor, generated: Tensor, attention: Tensor, source: Tensor) -> Tensor:
        """`generated` is [batch, steps, vocabulary], `attention` [batch, steps, keys] and `source` [batch, keys]."""
        gen = self.gate(hidden.float()).float().sigmoid()  # Under autocast, bf16 would round it to 1.
        return (gen * generated).scatter_add(2, source[:, None, :].expand_as(attention), (1 - gen) * attention)
