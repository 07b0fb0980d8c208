"""Runs a module in PyTorch, wherever the device map has put it."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from drkqg.errors import DrkqgError
from drkqg.model.adapters import load_adapters
from drkqg.model.backbone import load_backbone, load_own_backbone
from drkqg.model.config import MODULES, ModelConfig, ModuleName
from drkqg.model.layers import KeysValues
from drkqg.model.network import Inputs, Network
from drkqg.model.prompts import Prompt
from drkqg.model.turnstile import in_turn


def load_networks(
    folder: Path,
    config: ModelConfig,
    *,
    device_map: str,
    eight_bit: bool = False,
    modules: Sequence[ModuleName] = MODULES,
) -> dict[ModuleName, Network]:
    shared = cache(partial(load_backbone, device_map=device_map, eight_bit=eight_bit))
    networks = {}
    for module in modules:
        shape = getattr(config, module)
        if shape.is_full and eight_bit:
            raise DrkqgError(f"{folder} is fully fine-tuned, and --8bit is for models with adapters.")
        backbone = (
            load_own_backbone(config, module, device_map) if shape.is_full else shared(config.backbone_of(module))
        )
        networks[module] = Network(backbone, shape)
        load_adapters(networks[module], folder, module)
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
        kept += len(self._network.lead)
        cache = [(keys[:, :, :kept], values[:, :, :kept]) for keys, values in self._cache]
        probabilities, attention, self._cache = self._network.step(
            self._batch(tokens), self._inputs, self._memory, cache
        )
        return probabilities[0].cpu().numpy(), attention[0].cpu().numpy()

    def _batch(self, row: Sequence[int]) -> torch.Tensor:
        return torch.tensor([row], device=self._network.device)
