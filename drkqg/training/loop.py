"""Trains one module by a recipe, in one process or in each of those that `accelerate launch` starts."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from drkqg.errors import DrkqgError
from drkqg.model.adapters import load_adapters, save_adapters
from drkqg.model.backbone import load_backbone, load_own_backbone
from drkqg.model.config import adapter_files
from drkqg.model.network import Network
from drkqg.retrieval.source import Source
from drkqg.training.batches import Batch, batch_weight
from drkqg.training.card import TrainingRecord, write_card
from drkqg.training.checkpoint import Checkpoint
from drkqg.training.optimizer import make_optimizer, set_rates
from drkqg.training.preparing import prepare
from drkqg.training.processes import SharedLoss, console, processes, tracking
from drkqg.training.recipe import Recipe


def train(
    recipe: Recipe,
    out: Path,
    *,
    data: Path = Path(),
    source: Source | None = None,
    start_from: Path | None = None,
    device_map: str = "auto",
    log_with: Sequence[str] = (),
) -> None:
    """Writes the module to `out`. The same call again carries on from the last checkpoint there."""
    batches, validation = prepare(recipe, data, source)
    record = TrainingRecord.read(out, recipe.module)
    if record and record.run == _fingerprint(recipe, batches, start_from) and adapter_files(out, recipe.module):
        console.log(f"The {recipe.module} module is already trained")
    else:
        fit(recipe, batches, validation, out, start_from=start_from, device_map=device_map, log_with=log_with)


def fit(
    recipe: Recipe,
    batches: Sequence[Batch],
    validation: Sequence[Batch],
    out: Path,
    *,
    start_from: Path | None = None,
    device_map: str = "auto",
    log_with: Sequence[str] = (),
) -> None:
    accelerator = processes()
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DrkqgError(f"Cannot write the model to {out}: {error.strerror}.") from error
    network = _new_network(recipe, start_from, device_map)
    losses = SharedLoss(network, autocast=network.config.is_full and _has_bf16())
    optimizer = make_optimizer(network, recipe.learning_rate)
    parameters = list(network.trainable().values())
    run = _fingerprint(recipe, batches, start_from)
    checkpoint = Checkpoint(out / f"{recipe.module}.checkpoint", run, network, optimizer)
    # One divisor for all batches: a batch's own would make a token of a short target count for more.
    tokens_per_batch = fmean(map(batch_weight, batches))

    done = checkpoint.restore()
    validation_loss = None
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("loss {task.fields[loss]:.3f}")
    with tracking(recipe, out, log_with) as log, Progress(*columns, console=console) as progress:
        bar = progress.add_task(f"Training the {recipe.module} module", total=len(batches), completed=done, loss=0)
        for step, batch in enumerate(batches[done:], done + 1):
            set_rates(optimizer, step - 1, len(batches), recipe.warmup_steps)
            # A resumed run drops out the same units.
            torch.manual_seed(hash((recipe.seed, step)) + accelerator.process_index)
            loss = losses.backward(batch, divisor=tokens_per_batch)
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            progress.update(bar, advance=1, loss=loss)
            log({"loss": loss}, step)
            if validation and (step % recipe.validate_every == 0 or step == len(batches)):
                validation_loss = losses.mean(validation)
                console.log(f"Step {step} of {len(batches)}: validation loss {validation_loss:.4f}")
                log({"validation_loss": validation_loss}, step)
            if step % recipe.checkpoint_every == 0 and step < len(batches) and accelerator.is_main_process:
                checkpoint.save(step)

    if accelerator.is_main_process:
        save_adapters(network, out, recipe.module)
        recipe.model.write(out)
        TrainingRecord.of(recipe, run, batches, network, validation_loss).write(out, recipe.module)
        write_card(out)
        checkpoint.path.unlink(missing_ok=True)
    accelerator.wait_for_everyone()


def _new_network(recipe: Recipe, start_from: Path | None, device_map: str) -> Network:
    accelerator = processes()
    if accelerator.num_processes > 1:
        device_map = "cpu" if accelerator.device.type == "cpu" else str(accelerator.device)
    torch.manual_seed(recipe.seed)
    if recipe.shape.is_full:  # The weights stay in fp32, since bf16 would round their small updates away.
        backbone = load_own_backbone(recipe.model, recipe.module, device_map, torch.float32)
    else:
        dtype = torch.bfloat16 if _has_bf16() else torch.float32
        backbone = load_backbone(recipe.model.backbone_of(recipe.module), device_map=device_map, dtype=dtype)
    network = Network(backbone, recipe.shape)
    if start_from:
        load_adapters(network, start_from, recipe.module, may_grow=True)
    for part in network.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = recipe.dropout
    return network


def _has_bf16() -> bool:
    """bf16 is several times as fast where the hardware has it, and far slower where it does not."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _fingerprint(recipe: Recipe, batches: Sequence[Batch], start_from: Path | None) -> str:
    digest = hashlib.sha256(f"{recipe.model_dump_json()} {batches}".encode())
    for path in adapter_files(start_from, recipe.module) if start_from else ():
        digest.update(path.read_bytes())
    return digest.hexdigest()
