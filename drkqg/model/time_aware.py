"""Time-aware attention (equation 3): the query decoder weighs each token by the turn that it belongs to.

`ages` is [batch, keys]: 0 for the latest message, 1 for the turn before it, and so on.
"""

import torch
from torch import Tensor, nn

OLDEST_AGE = 7


class TurnProduct(nn.Module):
    """Equation 3 as written: each score times the number of its turn, counted from 1."""

    def forward(self, scores: Tensor, ages: Tensor) -> Tensor:
        turn_numbers = ages.amax(1, keepdim=True) - ages + 1
        return scores * turn_numbers[:, None, None, :].to(scores)


class TurnBias(nn.Module):
    """Each score plus a learned bias for its head and age. It starts as the identity and stays bounded in any chat."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.by_age = nn.Parameter(torch.zeros(OLDEST_AGE + 1, heads))

    def forward(self, scores: Tensor, ages: Tensor) -> Tensor:
        bias = self.by_age[ages.clamp(max=OLDEST_AGE)]  # [batch, keys, heads]
        return scores + bias.transpose(1, 2)[:, :, None, :].to(scores)
