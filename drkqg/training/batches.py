"""Groups examples of like length into padded batches, and gives the loss of one (equation 13)."""

import random
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from drkqg.model.network import Inputs, Network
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

    def padded(rows: Iterable[Sequence[float]]) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD).to(network.device)

    inputs = Inputs(*(padded(getattr(example, field) for example in batch) for field in Inputs._fields))
    step = network.step(padded([PAD, *example.target[:-1]] for example in batch), inputs, network.read(inputs))
    likelihoods = step.probabilities.gather(2, padded(example.target for example in batch)[..., None])[..., 0]
    return -(likelihoods.clamp(min=1e-12).log() * padded(map(token_weights, batch))).sum()


def token_weights(example: Example) -> list[float]:
    return [DECISIVE_WEIGHT if at < example.decisive else 1.0 for at in range(len(example.target))]
