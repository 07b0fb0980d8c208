"""The backbone's layers, seen through one module's low-rank adapters. The frozen weights are shared, never copied."""

from collections.abc import Callable
from typing import NamedTuple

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


class AttentionParts(NamedTuple):
    norm: nn.Module
    q: nn.Linear
    k: nn.Linear
    v: nn.Linear
    o: nn.Linear
    heads: int
    norm_first: bool = False
    scaled: bool = True


class FeedForwardParts(NamedTuple):
    norm: nn.Module
    widen: nn.Linear
    narrow: nn.Linear
    activation: Callable[[Tensor], Tensor]
    norm_first: bool = False
    gate: nn.Linear | None = None


class Residual(nn.Module):
    """T5 normalises what enters a sublayer. BART and CPT normalise what leaves it, as equations 4 and 9 do."""

    def __init__(self, parts: AttentionParts | FeedForwardParts) -> None:
        super().__init__()
        self.norm, self.norm_first = parts.norm, parts.norm_first
        self.dropout = nn.Dropout(0)  # Training sets the rate.

    def enter(self, hidden: Tensor) -> Tensor:
        return self.norm(hidden).to(hidden) if self.norm_first else hidden

    def leave(self, hidden: Tensor, update: Tensor) -> Tensor:
        hidden = hidden + self.dropout(update)
        return hidden if self.norm_first else self.norm(hidden).to(hidden)


class Attention(Residual):
    def __init__(self, parts: AttentionParts, rank: int) -> None:
        super().__init__(parts)
        self.head_shape = parts.heads, parts.q.out_features // parts.heads
        self.scaled = parts.scaled
        self.q, self.k, self.v, self.o = (Adapted(linear, rank) for linear in (parts.q, parts.k, parts.v, parts.o))

    def keys_values(self, x: Tensor) -> KeysValues:
        return split_heads(self.k(x), *self.head_shape), split_heads(self.v(x), *self.head_shape)

    def score(self, x: Tensor, keys: Tensor) -> Tensor:
        queries = self.q(x) * self.head_shape[1] ** -0.5 if self.scaled else self.q(x)
        return split_heads(queries, *self.head_shape) @ keys.transpose(2, 3)  # [batch, heads, queries, keys]

    def gather(self, weights: Tensor, values: Tensor) -> Tensor:
        return self.o(join_heads(weights @ values, *self.head_shape))


class SelfAttention(Attention):
    def forward(self, hidden: Tensor, bias: Tensor, past: KeysValues | None = None) -> tuple[Tensor, KeysValues]:
        x = self.enter(hidden)
        keys, values = self.keys_values(x)
        if past is not None:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        weights = self.score(x, keys).add_(bias).softmax(-1)
        return self.leave(hidden, self.gather(weights, values)), (keys, values)


class FeedForward(Residual):
    def __init__(self, parts: FeedForwardParts, rank: int) -> None:
        super().__init__(parts)
        self.activation = parts.activation
        self.gate = Adapted(parts.gate, rank) if parts.gate else None
        self.widen, self.narrow = Adapted(parts.widen, rank), Adapted(parts.narrow, rank)

    def forward(self, hidden: Tensor) -> Tensor:
        x = self.enter(hidden)
        wide = self.activation(self.gate(x)) * self.widen(x) if self.gate else self.activation(self.widen(x))
        return self.leave(hidden, self.narrow(wide))
