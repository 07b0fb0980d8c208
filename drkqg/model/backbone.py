"""Loads a pretrained model through accelerate's device mapping, in 8 bits if asked."""

import logging
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForMaskedLM, AutoModelForSeq2SeqLM, BitsAndBytesConfig
from transformers.utils.logging import disable_progress_bar, set_verbosity_error

from drkqg.errors import DrkqgError
from drkqg.model.config import ModelConfig, ModuleName
from drkqg.model.cpt import Cpt, holds_cpt
from drkqg.model.hub import backbone_settings, fetch, has_weights


def load_backbone(
    name: str,
    *,
    device_map: str | dict[str, str] = "auto",
    eight_bit: bool = False,
    dtype: torch.dtype | None = None,
    loader: Any = None,
) -> Any:
    disable_progress_bar()
    # bitsandbytes warns at every product that it casts its input.
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    set_verbosity_error()  # transformers warns that Flan-T5's output layer stays untied, as it was trained.
    folder = fetch(name)
    loader = loader or _loader_for(folder)
    # ZeroGPU notes a move to "cuda" and makes it later, but misses one made by the loader's own threads.
    moved_after = device_map == "cuda" and not eight_bit
    try:
        backbone, report = loader.from_pretrained(
            folder,
            device_map="cpu" if moved_after else device_map,
            dtype=dtype or _safe_dtype(device_map),
            quantization_config=BitsAndBytesConfig(load_in_8bit=True) if eight_bit else None,
            output_loading_info=True,
        )
        if moved_after:
            backbone.to("cuda")
    except (ValueError, RuntimeError, AssertionError) as error:  # torch asserts when it lacks a device's support.
        cause = str(error).splitlines()[0].rstrip(".")
        raise DrkqgError(f"{name} could not be loaded with the device map {device_map}: {cause}.") from error
    # transformers fills what is missing with noise. Of BERT's own head, only the tied embeddings are needed.
    missing = [key for key in report["missing_keys"] if not key.startswith("cls.")]
    if missing and loader in (Cpt, AutoModelForMaskedLM):
        raise DrkqgError(f"{name} is not a whole model: it lacks {min(missing)}.")
    return backbone.eval().requires_grad_(False)


def load_own_backbone(
    config: ModelConfig, module: ModuleName, device_map: str, dtype: torch.dtype | None = None
) -> Any:
    """For full fine-tuning, which overwrites the weights and so needs them all on one device."""
    if device_map in ("auto", "balanced", "balanced_low_0", "sequential"):
        device_map = "cuda" if torch.cuda.is_available() else "cpu"
    return load_backbone(config.backbone_of(module), device_map=device_map, dtype=dtype)


def _loader_for(folder: Path) -> Any:
    kind = backbone_settings(folder).get("model_type")
    if kind not in ("t5", "bart", "bert"):
        raise DrkqgError(f"A backbone must be a T5, BART, CPT or BERT, and {folder} is a {kind}.")
    if not has_weights(folder):
        raise DrkqgError(f"{folder} is not a backbone: it has no weights.")
    if kind == "bert":
        return AutoModelForMaskedLM
    return Cpt if kind == "bart" and holds_cpt(folder) else AutoModelForSeq2SeqLM


def _safe_dtype(device_map: str | dict[str, str]) -> torch.dtype:
    """Half precision on a GPU, but only as bf16: T5 overflows in fp16."""
    on_gpu = device_map != "cpu" and torch.cuda.is_available()
    return torch.bfloat16 if on_gpu and torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
