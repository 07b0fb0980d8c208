"""Turns a `--model` name into a model."""

import shutil
from pathlib import Path

from drkqg.model.config import ModelConfig, ModuleName, model_digest
from drkqg.model.echo import Echo
from drkqg.model.engine import Engine
from drkqg.model.hub import backbone_settings, fetch, model_folder
from drkqg.model.interface import Model
from drkqg.model.trained import TrainedModel


def load_model(
    name: str | None = None, *, device_map: str = "auto", eight_bit: bool = False, cache: Path | None = None
) -> Model:
    """With a `cache` folder for its graphs, a trained model takes the fast path on a CPU if it can."""
    if name == "echo":
        return Echo()
    if name and name.startswith("prompted:"):
        from drkqg.model.prompted import PromptedModel

        return PromptedModel(name.removeprefix("prompted:"), device_map=device_map, eight_bit=eight_bit)

    folder = model_folder(name)
    config = ModelConfig.read(folder)
    digest = model_digest(folder)
    engines: dict[ModuleName, Engine]
    if cache and not eight_bit and _on_cpu(device_map) and _is_exportable(config):
        from drkqg.model.fast import load_engines

        engines = load_engines(folder, cache, digest)
    else:
        from drkqg.model.plain import PlainEngine, load_networks

        networks = load_networks(folder, config, device_map=device_map, eight_bit=eight_bit)
        engines = {module: PlainEngine(network) for module, network in networks.items()}
    return TrainedModel(config, engines, f"{Path(name or 'bundled').name}@{digest}")


def _is_exportable(config: ModelConfig) -> bool:
    """The fast path is made for adapters on one shared Flan-T5 or T5 v1.1."""
    if any(
        shape.backbone or shape.is_full or shape.knowledge_attention == "doha"
        for shape in (config.query, config.response)
    ):
        return False
    return backbone_settings(fetch(config.backbone)).get("feed_forward_proj") == "gated-gelu"


def _on_cpu(device_map: str) -> bool:
    if device_map != "auto":
        return device_map == "cpu"
    if not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return True  # The fast path needs no torch, so it is not imported just to ask.
    import torch

    return not torch.cuda.is_available()
