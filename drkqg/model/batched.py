"""Runs a module on many prompts at once, which a GPU does as fast as one."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from drkqg.model.network import Inputs, Network
from drkqg.model.prompts import Prompt
from drkqg.model.tokens import END, PAD


def padded(rows: Iterable[Sequence[float]], device: torch.device) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD).to(device)


def padded_inputs(prompts: Sequence[Any], device: torch.device) -> Inputs:
    return Inputs(*(padded((getattr(prompt, field) for prompt in prompts), device) for field in Inputs._fields))


@torch.inference_mode()
def write_greedily(network: Network, prompts: Sequence[Prompt], most: int, silent_above: float = 1.0) -> list[str]:
    """What `Decoding` writes for each prompt. An output is empty only if the chance of that is over `silent_above`."""
    inputs = padded_inputs(prompts, network.device)
    memory = network.read(inputs)
    probabilities, _, cache = network.step(torch.full_like(inputs.context[:, :1], PAD), inputs, memory)
    probabilities[:, 0, END] = probabilities[:, 0, END] > silent_above
    written = probabilities.argmax(2)
    while written.shape[1] < most and not (written == END).any(1).all():
        probabilities, _, cache = network.step(written[:, -1:], inputs, memory, cache)
        written = torch.cat([written, probabilities.argmax(2)], 1)
    rows = ([*row, END] for row in written.tolist())
    return [prompt.spelling.decode(row[: row.index(END)]) for prompt, row in zip(prompts, rows, strict=True)]
