"""Trains one module by a recipe, with a progress bar, validation and checkpoints to resume from."""

import hashlib
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from drkqg.dialogue_file import read_dialogues
from drkqg.errors import DrkqgError
from drkqg.model.adapters import load_adapters, save_adapters
from drkqg.model.backbone import load_backbone
from drkqg.model.hub import fetch
from drkqg.model.network import Network
from drkqg.model.tokens import Vocabulary
from drkqg.retrieval.source import Source
from drkqg.training.batches import Batch, batch_loss, make_batches, token_weights
from drkqg.training.examples import Example, ExampleMaker, is_held_out
from drkqg.training.optimizer import make_optimizer, set_rates
from drkqg.training.recipe import Recipe

console = Console(stderr=True, log_path=False)


def train(
    recipe: Recipe,
    out: Path,
    *,
    data: Path = Path(),
    source: Source | None = None,
    start_from: Path | None = None,
    device_map: str = "auto",
) -> None:
    """Writes the module's adapters to `out`. The same call again carries on from the last checkpoint there."""
    fit(recipe, *_prepare(recipe, data, source), out, start_from=start_from, device_map=device_map)


def fit(
    recipe: Recipe,
    batches: Sequence[Batch],
    validation: Sequence[Batch],
    out: Path,
    *,
    start_from: Path | None = None,
    device_map: str = "auto",
) -> None:
    torch.manual_seed(recipe.seed)
    backbone = load_backbone(recipe.model.backbone, device_map=device_map, dtype=_training_dtype())
    network = Network(backbone, getattr(recipe.model, recipe.module))
    if start_from:
        load_adapters(network, start_from, recipe.module, may_grow=True)
    for part in network.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = recipe.dropout
    optimizer = make_optimizer(network, recipe.learning_rate)
    parameters = list(network.trainable().values())
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = Checkpoint(out / f"{recipe.module}.checkpoint", _fingerprint(recipe, batches), network, optimizer)
    # One divisor for all batches: a batch's own would make a token of a short target count for more.
    tokens_per_batch = fmean(map(_weight, batches))

    done = checkpoint.restore()
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("loss {task.fields[loss]:.3f}")
    with Progress(*columns, console=console) as progress:
        bar = progress.add_task(f"Training the {recipe.module} module", total=len(batches), completed=done, loss=0)
        for step, batch in enumerate(batches[done:], done + 1):
            set_rates(optimizer, step - 1, len(batches), recipe.warmup_steps)
            torch.manual_seed(hash((recipe.seed, step)))  # A resumed run drops out the same units.
            loss = batch_loss(network, batch)
            (loss / tokens_per_batch).backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            progress.update(bar, advance=1, loss=loss.item() / _weight(batch))
            if step % recipe.checkpoint_every == 0:
                checkpoint.save(step)
            if validation and (step % recipe.validate_every == 0 or step == len(batches)):
                console.log(f"Step {step} of {len(batches)}: validation loss {_mean_loss(network, validation):.4f}")
    save_adapters(network, out, recipe.module)
    recipe.model.write(out)
    checkpoint.path.unlink(missing_ok=True)


class Checkpoint:
    FORMAT_VERSION = 1

    def __init__(self, path: Path, run: str, network: Network, optimizer: torch.optim.Optimizer) -> None:
        self.path = path
        self._identity = {"format_version": self.FORMAT_VERSION, "run": run}
        self._network = network
        self._optimizer = optimizer

    def save(self, step: int) -> None:
        state = {"step": step, "weights": self._network.trainable(), "optimizer": self._optimizer.state_dict()}
        partial = self.path.with_suffix(".partial")
        torch.save(self._identity | state, partial)
        partial.replace(self.path)

    def restore(self) -> int:
        """The number of steps already taken."""
        if not self.path.exists():
            return 0
        state = torch.load(self.path, map_location="cpu", weights_only=True)
        if any(state[key] != value for key, value in self._identity.items()):
            raise DrkqgError(f"{self.path} is from a run with other data or settings: delete it, or change --out.")
        self._network.load_state_dict(state["weights"], strict=False)
        self._optimizer.load_state_dict(state["optimizer"])
        console.log(f"Resuming after step {state['step']}")
        return int(state["step"])


def _prepare(recipe: Recipe, data: Path, source: Source | None) -> tuple[list[Batch], list[Batch]]:
    """The batches to train on, and those to validate on."""
    files = [read_dialogues(ingredient.file.replace("{data}", str(data))) for ingredient in recipe.data]
    vocabulary = Vocabulary(fetch(recipe.model.backbone))
    rng = random.Random(recipe.seed)
    training: list[Example] = []
    validation: list[Example] = []
    for ingredient, dialogues in zip(recipe.data, files, strict=True):
        kept = [dialogue for dialogue in dialogues if not is_held_out(dialogue, recipe.validation_percent)]
        made = ExampleMaker(kept, ingredient, vocabulary, source, rng).make(recipe.module)
        console.log(f"{len(made):,} {recipe.module} examples from {ingredient.file}")
        training += made
        if (room := recipe.validation_examples - len(validation)) > 0:
            held_out = [dialogue for dialogue in dialogues if is_held_out(dialogue, recipe.validation_percent)]
            once = ingredient.model_copy(update={"passes": 1.0})
            validation += ExampleMaker(held_out, once, vocabulary, source, random.Random(0)).make(recipe.module, room)
    if not training:
        raise DrkqgError(f"No turn has the labels that the {recipe.module} module learns from: see docs/training.md.")
    return make_batches(training, recipe.batch_size, rng), make_batches(validation, recipe.batch_size, rng)


def _training_dtype() -> torch.dtype:
    """bf16 is several times as fast where the hardware has it, and far slower where it does not."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def _fingerprint(recipe: Recipe, batches: Sequence[Batch]) -> str:
    return hashlib.sha256(f"{recipe.model_dump_json()} {batches}".encode()).hexdigest()


def _weight(batch: Batch) -> float:
    return sum(sum(token_weights(example)) for example in batch)


@torch.no_grad()
def _mean_loss(network: Network, batches: Sequence[Batch]) -> float:
    network.eval()
    loss = sum(batch_loss(network, batch).item() for batch in batches)
    network.train()
    return loss / sum(map(_weight, batches))
