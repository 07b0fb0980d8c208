"""Adam, with a learning rate for each part in proportion to what it changes."""

import math
from collections import defaultdict

import torch

from drkqg.model.layers import Adapted
from drkqg.model.network import Network
from drkqg.model.time_aware import TurnBias

NEW_WEIGHT_SIZE = 0.05  # Stands for the size of the weights that have no frozen counterpart.
TURN_BIAS_SIZE = 0.5
DECAY_SHARE = 0.6


def make_optimizer(network: Network, learning_rate: float) -> torch.optim.Optimizer:
    """T5's weights differ fortyfold in size, so one rate for all adapters would shake the small and not move the large.

    Full fine-tuning takes the rate as it is, as the paper does. Only the turn bias, which is ours, gets more.
    """
    unit = NEW_WEIGHT_SIZE if network.config.is_full else 1.0
    sizes = dict.fromkeys(network.trainable().values(), NEW_WEIGHT_SIZE / unit)
    for part in network.modules():
        if isinstance(part, Adapted) and part.rank:
            sizes[part.up] = part.frozen.weight.float().std().item()
        elif isinstance(part, TurnBias):
            sizes[part.by_age] = TURN_BIAS_SIZE / unit
    alike = defaultdict(list)  # A group for each weight would cost a GPU more time than the step itself.
    for parameter, size in sizes.items():
        alike[2 ** (round(2 * math.log2(size)) / 2)].append(parameter)
    groups = [{"params": parameters, "peak": learning_rate * size} for size, parameters in alike.items()]
    return torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)


def set_rates(optimizer: torch.optim.Optimizer, step: int, steps: int, warmup_steps: int) -> None:
    """A linear rise, a plateau, then a linear fall to zero."""
    share = min((step + 1) / (warmup_steps + 1), 1.0, (steps - step) / (steps * DECAY_SHARE))
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * share
