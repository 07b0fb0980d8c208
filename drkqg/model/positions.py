"""How a backbone knows the order of its tokens: T5 by a bias on the scores, the others by embeddings."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.bart.modeling_bart import BartLearnedPositionalEmbedding

from drkqg.model.layers import MASKED


class PositionBias(nn.Module):
    """T5's bias by relative position, tabulated once. The decoder's table also hides the future."""

    table: Tensor

    def __init__(self, frozen: Any, device: torch.device) -> None:
        super().__init__()
        self.reach = frozen.relative_attention_max_distance
        table = frozen.compute_bias(1, 2 * self.reach + 1, device, past_seen_tokens=self.reach)[0, :, 0].clone()
        if frozen.is_decoder:
            table[:, self.reach + 1 :] = MASKED
        self.register_buffer("table", table, persistent=False)  # [heads, distances]

    def forward(self, seen: int, new: int) -> Tensor:
        positions = torch.arange(seen + new, device=self.table.device)
        distances = (positions[None, :] - positions[seen:, None]).clamp(-self.reach, self.reach)
        return self.table[:, distances + self.reach][None]  # [1, heads, new, seen + new]


class OrderMask(nn.Module):
    """Stands where T5 has its bias, and only hides the future from a decoder."""

    def __init__(self, device: torch.device, causal: bool) -> None:
        super().__init__()
        self.device, self.future = device, MASKED if causal else 0.0

    def forward(self, seen: int, new: int) -> Tensor:
        return torch.full((new, seen + new), self.future, device=self.device).triu(seen + 1)


class LearnedPositions(nn.Module):
    """Adds BART's or BERT's embedding of each position, and BERT's of the token type, then normalises."""

    def __init__(
        self, table: nn.Embedding, norm: nn.Module, types: nn.Embedding | None = None, token_type: int = 0
    ) -> None:
        super().__init__()
        self.table, self.norm, self.types, self.token_type = table, norm, types, token_type
        self.last = table.num_embeddings - getattr(table, "offset", 0) - 1
        self.dropout = nn.Dropout(0)

    def forward(self, hidden: Tensor, seen: int) -> Tensor:
        positions = torch.arange(seen, seen + hidden.shape[1], device=hidden.device).clamp(max=self.last)
        if self.types:
            hidden = hidden + self.types(torch.full_like(positions, self.token_type)).to(hidden)
        is_bart = isinstance(self.table, BartLearnedPositionalEmbedding)
        places = self.table(None, position_ids=positions) if is_bart else self.table(positions)
        return self.dropout(self.norm(hidden + places.to(hidden)).to(hidden))
