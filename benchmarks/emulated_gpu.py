"""Runs the GPU's copy of the model under ZeroGPU's emulation of CUDA, which fails if any tensor was left behind.

`installs.py` runs this file in the Space's folder and environment.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import spaces
import torch
from spaces.zero.torch.patching import cuda_aliases

parse_destination = torch._C._nn._parse_to


def see_emulated_device(*arguments, **options):
    """In `x.to(y)`, the emulation would take `y` to be where it really is."""
    device, *rest = parse_destination(*arguments, **options)
    is_emulated = arguments and isinstance(arguments[0], torch.Tensor) and arguments[0] in cuda_aliases
    return "cuda" if is_emulated else device, *rest


# The emulation holds only in this thread and this process, and not in inference mode.
with (
    patch("drkqg.model.turnstile.in_turn", lambda work: work),
    patch.object(spaces, "GPU", lambda duration: lambda work: work),
    patch.object(torch, "inference_mode", torch.no_grad),
):
    from drkqg.dialogue import Passage
    from drkqg.model.loading import load_model
    from drkqg.ui.zero_gpu import with_gpu

    model = with_gpu(load_model(device_map="cpu", cache=Path(sys.argv[1])), None, wanted=True)
    model._on_cpu = None  # So that a failure shows.
    torch._C._nn._parse_to = see_emulated_device
    query = model.write_query("Where was Marie Curie born?", []).text
    reply = model.write_reply(query, [], query, [Passage(text="Marie Curie was born in Warsaw.")])
    print("ZeroGPU's emulated GPU:", *reply.sentences)
