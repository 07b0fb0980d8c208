"""Groups examples of like length into padded batches, and gives the loss of one (equation 13)."""

import random
from collections.abc import Sequence

from torch import Tensor

from drkqg.model.batched import padded, padded_inputs
from drkqg.model.network import Network
from drkqg.model.tokens import PAD
from drkqg.training.examples import Example

BATCHES_SORTED_TOGETHER = 24
DECISIVE_WEIGHT = 3.0  # A short answer is a tenth of the tokens, and most of what makes a reply right.

Batch = Sequence[Example]


def make_batches(examples: Sequence[Example], size: int, rng: random.Random) -> list[Batch]:
    shuffled = rng.sample(examples, len(examples))
    batches: list[Batch] = []
    for start in range(0, len(shuffled), size * BATCHES_SORTED_TOGETHER):
        window = sorted(shuffled[start : start + size * BATCHES_SORTED_TOGETHER], key=lambda one: len(one.context))
        batches += [window[at : at + size] for at in range(0, len(window), size)]
    rng.shuffle(batches)
    return batches


def batch_loss(network: Network, batch: Batch) -> Tensor:
    """The weighted negative log-likelihood of the targets, summed over tokens."""
    device = network.device
    inputs, targets = padded_inputs(batch, device), padded((example.target for example in batch), device)
    weights = padded(map(token_weights, batch), device)
    step = network.step(
        padded(([PAD, *example.target[:-1]] for example in batch), device), inputs, network.read(inputs)
    )
    return -(step.probabilities.gather(2, targets[..., None])[..., 0].clamp(min=1e-12).log() * weights).sum()


def batch_weight(batch: Batch) -> float:
    return sum(sum(token_weights(example)) for example in batch)


def token_weights(example: Example) -> list[float]:
    return [DECISIVE_WEIGHT if at < example.decisive else 1.0 for at in range(len(example.target))]
