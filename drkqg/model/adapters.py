"""Saves and loads what training changes, which is the adapters or else every weight, as safetensors."""

from pathlib import Path

import torch
from huggingface_hub import split_torch_state_dict_into_shards
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from drkqg.errors import DrkqgError
from drkqg.model.config import ModuleName, adapter_files
from drkqg.model.network import Network

LARGEST_FILE = "8MB"  # A Space refuses larger files in plain git.
LARGEST_FULL_FILE = "2GB"


def save_adapters(network: Network, folder: Path, module: ModuleName) -> None:
    tensors = {name: tensor.detach().to("cpu", torch.float16) for name, tensor in network.trainable().items()}
    largest = LARGEST_FULL_FILE if network.config.is_full else LARGEST_FILE
    shards = split_torch_state_dict_into_shards(
        tensors, filename_pattern=module + "{suffix}.safetensors", max_shard_size=largest
    ).filename_to_tensors
    for filename, names in shards.items():
        save_file({name: tensors[name] for name in names}, folder / filename)
    for path in adapter_files(folder, module):
        if path.name not in shards:
            path.unlink()


def load_adapters(network: Network, folder: Path, module: ModuleName, *, may_grow: bool = False) -> None:
    """Tensors of a mechanism that the configuration switches off are passed over.

    With `may_grow`, a mechanism that the folder lacks keeps its first values, which change nothing.
    """
    try:
        tensors = {name: tensor for path in adapter_files(folder, module) for name, tensor in load_file(path).items()}
        if tensors and any(".frozen." in name for name in tensors) != network.config.is_full:
            raise DrkqgError(f"The {module} module in {folder} was not trained with tuning = {network.config.tuning}.")
        with torch.no_grad():
            for name, parameter in network.trainable().items():
                if name in tensors or not (may_grow and tensors):
                    parameter.copy_(tensors[name])
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise DrkqgError(f"The {module} adapters in {folder} are missing, damaged or of another shape.") from error
