"""The backbone's layers, seen through one module's low-rank adapters. The frozen weights are shared, never copied."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MASKED = -1e9

KeysValues = tuple[Tensor, Tensor]  # Each [batch, heads, length, head width]


class Adapted(nn.Module):
    """W x + B A x, with W frozen. B starts at zero, so a new module is the backbone itself."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.rank = rank
        if rank:
            self.down = nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
            self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, 1)
        y = self.frozen(rows).to(x)
        if self.rank:
            y = y.addmm_(F.linear(rows, self.down.to(x)), self.up.to(x).T)
        return y.unflatten(0, x.shape[:2])


def split_heads(x: Tensor, heads: int, width: int) -> Tensor:
    return x.reshape(len(x), -1, heads, width).transpose(1, 2)


def join_heads(x: Tensor, heads: int, width: int) -> Tensor:
    return x.transpose(1, 2).reshape(len(x), -1, heads * width)


class Attention(nn.Module):
    """One of T5's attentions. Its scores are not divided by √d: T5 folds that into its weights."""

    def __init__(self, norm: nn.Module, frozen: Any, rank: int) -> None:
        super().__init__()
        self.norm = norm
        self.head_shape = frozen.n_heads, frozen.key_value_proj_dim
        self.q, self.k, self.v, self.o = (Adapted(linear, rank) for linear in (frozen.q, frozen.k, frozen.v, frozen.o))
        self.dropout = nn.Dropout(0)  # Training sets the rate.

    def keys_values(self, x: Tensor) -> KeysValues:
        return split_heads(self.k(x), *self.head_shape), split_heads(self.v(x), *self.head_shape)

    def score(self, x: Tensor, keys: Tensor) -> Tensor:
        return split_heads(self.q(x), *self.head_shape) @ keys.transpose(2, 3)  # [batch, heads, queries, keys]

    def gather(self, weights: Tensor, values: Tensor) -> Tensor:
        return self.dropout(self.o(join_heads(weights @ values, *self.head_shape)))

    def forward(self, hidden: Tensor, bias: Tensor, past: KeysValues | None = None) -> tuple[Tensor, KeysValues]:
        """Self-attention, with its residual."""
        x = self.norm(hidden).to(hidden)
        keys, values = self.keys_values(x)
        if past is not None:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        weights = self.score(x, keys).add_(bias).softmax(-1)
        return hidden + self.gather(weights, values), (keys, values)


class FeedForward(nn.Module):
    def __init__(self, frozen: Any, rank: int) -> None:
        super().__init__()
        dense = frozen.DenseReluDense
        self.norm = frozen.layer_norm
        self.gate, self.widen, self.narrow = (Adapted(linear, rank) for linear in (dense.wi_0, dense.wi_1, dense.wo))
        self.dropout = nn.Dropout(0)

    def forward(self, hidden: Tensor) -> Tensor:
        x = self.norm(hidden).to(hidden)
        return hidden + self.dropout(self.narrow(F.gelu(self.gate(x), approximate="tanh") * self.widen(x)))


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
