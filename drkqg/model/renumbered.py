"""A backbone's first and last layers, seen in the numbering of `tokens.py`, where PAD is 0 and END is 1."""

import torch
from torch import Tensor, nn

from drkqg.model.tokens import PAD


class RenumberedEmbedding(nn.Module):
    """`order` is the backbone's number for each of ours. PAD starts decoding, so it is read as the `start` token."""

    def __init__(self, frozen: nn.Embedding, order: Tensor, start: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.order = nn.Buffer(order.clone(), persistent=False)
        self.order[PAD] = order[start]

    def forward(self, tokens: Tensor) -> Tensor:
        return self.frozen(self.order[tokens])


class RenumberedHead(nn.Module):
    def __init__(self, frozen: nn.Linear, order: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.frozen = frozen
        self.order = nn.Buffer(order, persistent=False)
        self.bias = nn.Buffer((torch.zeros(1) if bias is None else bias).to(order.device), persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        return (self.frozen(hidden).to(self.bias.device) + self.bias).index_select(2, self.order)
