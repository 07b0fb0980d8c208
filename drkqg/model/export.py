"""Derives the fast path from the PyTorch model: merges the adapters, swaps in int8 parts, and exports to ONNX.

It runs as a process of its own, `python -m drkqg.model.export MODEL OUT`, so that the app never holds fp32 weights.
"""

import io
import sys
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from transformers.models.t5.modeling_t5 import T5LayerNorm

from drkqg.errors import DrkqgError
from drkqg.model.config import ModelConfig
from drkqg.model.layers import Adapted
from drkqg.model.network import Inputs, Network
from drkqg.model.plain import load_networks
from drkqg.model.quantised import BlockProduct, FusableNorm, HalfEmbedding, RowProduct, WholeProduct, merged_weight


class Read(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        return list(chain(*self.network.read(Inputs(*inputs))))


class Step(Read):
    def forward(self, *arguments: Any) -> list[Tensor]:
        tokens, kept, inputs, memory, cache = arguments
        cache = [(keys[:, :, :kept], values[:, :, :kept]) for keys, values in cache]
        step = self.network.step(tokens, Inputs(*inputs), memory, cache)
        return [step.probabilities, step.attention, *chain(*step.cache)]


@torch.no_grad()
def export(folder: Path, out: Path) -> None:
    for module, network in load_networks(folder, ModelConfig.read(folder), device_map="cpu").items():
        network.requires_grad_(False)
        _quantise(network)
        # No two lengths are equal, so that none can be taken for another.
        inputs = Inputs(*(torch.ones(1, length, dtype=torch.long) for length in (7, 7, 5)))
        tokens = torch.ones(1, 3, dtype=torch.long)
        memory = network.read(inputs)
        cache = network.step(tokens, inputs, memory).cache

        lengths = {"context": {1: "keys"}, "ages": {1: "keys"}, "knowledge": {1: "knowledge_keys"}}
        memories = {
            f"memory_{depth}_{at}": {2: "keys" if at < 2 else "knowledge_keys"}
            for depth, layer in enumerate(memory)
            for at in range(len(layer))
        }
        caches = {f"cache_{at}": {2: "cached"} for at in range(2 * len(cache))}
        _save(Read(network), tuple(inputs), lengths, list(memories), out / f"{module}-read.onnx")
        _save(
            Step(network),
            (tokens, torch.tensor(2), tuple(inputs), memory, cache),
            {"tokens": {1: "steps"}, "kept": {}} | lengths | memories | caches,
            ["probabilities", "attention", *(f"next_{name}" for name in caches)],
            out / f"{module}-step.onnx",
        )


def _quantise(network: Network) -> None:
    for path, part in list(_leaves(network)):
        if isinstance(part, T5LayerNorm):
            network.set_submodule(path, FusableNorm(part.weight, part.variance_epsilon))
        elif isinstance(part, nn.Embedding):
            network.set_submodule(path, HalfEmbedding(part.weight))
        elif isinstance(part, Adapted | nn.Linear) and not path.startswith("pointer"):
            network.set_submodule(path, _product_for(path)(merged_weight(part)))


def _leaves(parent: nn.Module, prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    for name, part in parent.named_children():
        if isinstance(part, Adapted) or not any(True for _ in part.children()):
            yield prefix + name, part
        else:
            yield from _leaves(part, f"{prefix}{name}.")


def _product_for(path: str) -> type[BlockProduct | WholeProduct]:
    """The fastest product wherever the inputs have no outliers. Those that have some get a slower, more exact one."""
    if path.startswith("encoder"):
        return RowProduct if "feed_forward" in path else WholeProduct
    return BlockProduct if path.endswith(("narrow", "head")) else WholeProduct


def _save(
    part: nn.Module, example: tuple[Any, ...], inputs: dict[str, dict[int, str]], outputs: Sequence[str], path: Path
) -> None:
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of each size it takes as fixed: all are.
        torch.onnx.export(
            part.eval(),
            example,
            traced,  # type: ignore[arg-type]
            dynamo=False,  # Tracing takes seconds, where torch.export takes minutes of a user's first start.
            opset_version=20,
            custom_opsets={"com.microsoft": 1},
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=inputs,
        )
    # Weights in a file of their own are mapped, not read: an embedding then costs only the rows that are used.
    onnx.save(onnx.load_from_string(traced.getvalue()), path, save_as_external_data=True, location=f"{path.stem}.data")


if __name__ == "__main__":
    try:
        export(Path(sys.argv[1]), Path(sys.argv[2]))
    except DrkqgError as error:
        sys.exit(str(error))
