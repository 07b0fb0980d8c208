"""Turns a `--model` name into a model."""

import hashlib
import shutil
from pathlib import Path

from drkqg.model.config import CONFIG_FILE, MODULES, ModelConfig, ModuleName, adapter_files
from drkqg.model.echo import Echo
from drkqg.model.engine import Engine
from drkqg.model.hub import fetch, model_folder
from drkqg.model.interface import Model
from drkqg.model.trained import TrainedModel


def load_model(
    name: str | None = None, *, device_map: str = "auto", eight_bit: bool = False, cache: Path | None = None
) -> Model:
    """With a `cache` folder for its graphs, a trained model takes the fast path on a CPU."""
    if name == "echo":
        return Echo()
    if name and name.startswith("prompted:"):
        from drkqg.model.prompted import PromptedModel

        return PromptedModel(name.removeprefix("prompted:"), device_map=device_map, eight_bit=eight_bit)

    folder = model_folder(name)
    config = ModelConfig.read(folder)
    digest = _digest(folder)
    engines: dict[ModuleName, Engine]
    if cache and not eight_bit and _on_cpu(device_map):
        from drkqg.model.fast import load_engines

        fetch(config.backbone)  # Here, where a download shows its progress.
        engines = load_engines(folder, cache, digest)
    else:
        from drkqg.model.plain import PlainEngine, load_networks

        networks = load_networks(folder, config, device_map=device_map, eight_bit=eight_bit)
        engines = {module: PlainEngine(network) for module, network in networks.items()}
    return TrainedModel(config, engines, f"{Path(name or 'bundled').name}@{digest}")


def _digest(folder: Path) -> str:
    files = [folder / CONFIG_FILE, *(path for module in MODULES for path in adapter_files(folder, module))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def _on_cpu(device_map: str) -> bool:
    if device_map != "auto":
        return device_map == "cpu"
    if not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return True  # The fast path needs no torch, so it is not imported just to ask.
    import torch

    return not torch.cuda.is_available()
