"""Runs a module in PyTorch, wherever the device map has put it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from drkqg.model.adapters import load_adapters
from drkqg.model.backbone import load_backbone
from drkqg.model.config import MODULES, ModelConfig, ModuleName
from drkqg.model.layers import KeysValues
from drkqg.model.network import Inputs, Network
from drkqg.model.prompts import Prompt
from drkqg.model.turnstile import in_turn


def load_networks(
    folder: Path, config: ModelConfig, *, device_map: str, eight_bit: bool = False
) -> dict[ModuleName, Network]:
    backbone = load_backbone(config.backbone, device_map=device_map, eight_bit=eight_bit)
    networks = {module: Network(backbone, getattr(config, module)) for module in MODULES}
    for module, network in networks.items():
        load_adapters(network, folder, module)
    return networks


class PlainEngine:
    def __init__(self, network: Network) -> None:
        self._network = network

    def read(self, prompt: Prompt) -> "PlainReading":
        return PlainReading(self._network, prompt)


class PlainReading:
    @in_turn
    @torch.inference_mode()
    def __init__(self, network: Network, prompt: Prompt) -> None:
        self._network = network
        self._inputs = Inputs(*(self._batch(getattr(prompt, field)) for field in Inputs._fields))
        self._memory = network.read(self._inputs)
        self._cache: list[KeysValues] = []

    @in_turn
    @torch.inference_mode()
    def step(self, tokens: Sequence[int], kept: int) -> tuple[np.ndarray, np.ndarray]:
        cache = [(keys[:, :, :kept], values[:, :, :kept]) for keys, values in self._cache]
        probabilities, attention, self._cache = self._network.step(
            self._batch(tokens), self._inputs, self._memory, cache
        )
        return probabilities[0].cpu().numpy(), attention[0].cpu().numpy()

    def _batch(self, row: Sequence[int]) -> torch.Tensor:
        return torch.tensor([row], device=self._network.device)
