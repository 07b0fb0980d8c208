"""Loads a pretrained model through accelerate's device mapping, in 8 bits if asked."""

import logging
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, BitsAndBytesConfig
from transformers.utils.logging import disable_progress_bar, set_verbosity_error

from drkqg.errors import DrkqgError
from drkqg.model.hub import fetch


def load_backbone(
    name: str,
    *,
    device_map: str | dict[str, str] = "auto",
    eight_bit: bool = False,
    dtype: torch.dtype | None = None,
    loader: Any = AutoModelForSeq2SeqLM,
) -> Any:
    disable_progress_bar()
    # bitsandbytes warns at every product that it casts its input.
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    set_verbosity_error()  # transformers warns that Flan-T5's output layer stays untied, as it was trained.
    try:
        backbone = loader.from_pretrained(
            fetch(name),
            device_map=device_map,
            dtype=dtype or _safe_dtype(device_map),
            quantization_config=BitsAndBytesConfig(load_in_8bit=True) if eight_bit else None,
        )
    except (ValueError, RuntimeError, AssertionError) as error:  # torch asserts when it lacks a device's support.
        cause = str(error).splitlines()[0].rstrip(".")
        raise DrkqgError(f"{name} could not be loaded with the device map {device_map}: {cause}.") from error
    return backbone.eval().requires_grad_(False)


def _safe_dtype(device_map: str | dict[str, str]) -> torch.dtype:
    """Half precision on a GPU, but only as bf16: T5 overflows in fp16."""
    on_gpu = device_map != "cpu" and torch.cuda.is_available()
    return torch.bfloat16 if on_gpu and torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
