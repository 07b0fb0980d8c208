"""What the processes of `accelerate launch` share: each batch, the console and the trackers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.tracking import get_available_trackers
from rich.console import Console
from torch import Tensor, nn

from drkqg.errors import DrkqgError
from drkqg.model.network import Network
from drkqg.training.batches import Batch, batch_loss, batch_weight
from drkqg.training.recipe import Recipe

console = Console(stderr=True, log_path=False)


def _accelerator(**options: Any) -> Accelerator:
    """The loop chooses the precision and places the model, whatever accelerate's configuration says."""
    return Accelerator(
        cpu=not torch.accelerator.is_available(), mixed_precision="no", device_placement=False, **options
    )


@cache
def processes() -> Accelerator:
    accelerator = _accelerator()
    console.quiet = not accelerator.is_main_process
    return accelerator


class _Loss(nn.Module):
    """The loss as a module's `forward`, which is where the processes' gradients are joined."""

    def __init__(self, network: Network, autocast: bool) -> None:
        super().__init__()
        self.network, self.autocast = network, autocast

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(self.network.device.type, torch.bfloat16, enabled=self.autocast):
            return batch_loss(self.network, batch)


class SharedLoss:
    """Each process takes its share of every batch, so a recipe gives the same model on any number of them."""

    def __init__(self, network: Network, *, autocast: bool) -> None:
        # An accelerator keeps the models that it prepares, so this one goes when the training does.
        self._accelerator = _accelerator()
        self._loss = self._accelerator.prepare_model(_Loss(network, autocast))

    def backward(self, batch: Batch, divisor: float) -> float:
        """Leaves the whole batch's gradient in every process, and returns its loss for each token."""
        loss = self._share(batch)
        (loss * self._accelerator.num_processes / divisor).backward()  # The gradients are averaged, not summed.
        return self._total(loss) / batch_weight(batch)

    @torch.no_grad()
    def mean(self, batches: Sequence[Batch]) -> float:
        self._loss.eval()
        total = sum(self._total(self._share(batch)) for batch in batches)
        self._loss.train()
        return total / sum(map(batch_weight, batches))

    def _share(self, batch: Batch) -> Tensor:
        share = batch[self._accelerator.process_index :: self._accelerator.num_processes]
        # A process with nothing to do must still take part, or the others would wait for ever.
        return self._loss(share) if share else self._loss(batch[:1]) * 0

    def _total(self, loss: Tensor) -> float:
        return self._accelerator.reduce(loss.detach(), "sum").item()


@contextmanager
def tracking(recipe: Recipe, out: Path, names: Sequence[str]) -> Iterator[Callable[[dict[str, float], int], None]]:
    """Gives a function that logs one step's figures to these of accelerate's trackers."""
    installed = list(map(str, get_available_trackers())) if names else []
    if missing := [name for name in names if name not in installed]:
        raise DrkqgError(
            f"The tracker {missing[0]} is not installed. Those that are: {', '.join(installed) or 'none'}."
        )
    accelerator = _accelerator(log_with=list(names) or None, project_dir=out / "logs")
    accelerator.init_trackers(recipe.module, recipe.model_dump(include={"seed", "batch_size", "learning_rate"}))
    try:
        yield accelerator.log
    finally:
        for tracker in accelerator.trackers:  # `end_training` would also part the processes, which may train again.
            tracker.finish()
