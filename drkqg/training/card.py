"""How each module of a folder was trained, and the model card that says so on the Hugging Face Hub."""

from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import ModelCardData
from pydantic import BaseModel, ValidationError

from drkqg.model.config import MODULES, ModelConfig, ModuleName
from drkqg.model.network import Network
from drkqg.training.batches import Batch
from drkqg.training.recipe import Recipe

_CARD = """---
{metadata}
---

# A DRKQG model

One module writes a search query from a dialogue, and the other replies from what the search finds. Serve it with
`drkqg serve --model NAME`, where NAME is this folder or its name on the Hub.

{sections}

## Limits

Its replies can be wrong, and nothing here measures them: `drkqg evaluate` scores it on your own dialogues. The terms of
its backbone and of its training data apply to it.
"""


class TrainingRecord(BaseModel):
    run: str  # The fingerprint of the recipe, the batches and the weights that it started from.
    files: list[str]
    steps: int
    batch_size: int
    learning_rate: float
    seed: int
    parameters: int
    trained_parameters: int
    validation_loss: float | None

    @classmethod
    def of(
        cls, recipe: Recipe, run: str, batches: Sequence[Batch], network: Network, validation_loss: float | None
    ) -> "TrainingRecord":
        return cls(
            run=run,
            files=[Path(ingredient.file).name for ingredient in recipe.data],  # A whole path may be private.
            steps=len(batches),
            **recipe.model_dump(include={"batch_size", "learning_rate", "seed"}),
            parameters=sum(parameter.numel() for parameter in network.parameters()),
            trained_parameters=sum(parameter.numel() for parameter in network.trainable().values()),
            validation_loss=validation_loss and round(validation_loss, 6),
        )

    @classmethod
    def read(cls, folder: Path, module: ModuleName) -> "TrainingRecord | None":
        try:
            return cls.model_validate_json((folder / f"{module}.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def write(self, folder: Path, module: ModuleName) -> None:
        (folder / f"{module}.json").write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def write_card(folder: Path) -> None:
    config = ModelConfig.read(folder)
    # The Hub refuses a card whose base model is not one of its own.
    backbones = sorted({name for name in map(config.backbone_of, MODULES) if not Path(name).is_dir()})
    metadata = ModelCardData(
        base_model=backbones or None, language=list(config.languages), library_name="drkqg", tags=["conversational"]
    )
    sections = "\n\n".join(_section(folder, config, module) for module in MODULES)
    (folder / "README.md").write_text(_CARD.format(metadata=metadata.to_yaml(), sections=sections), encoding="utf-8")


def _section(folder: Path, config: ModelConfig, module: ModuleName) -> str:
    facts = getattr(config, module).model_dump() | {"backbone": Path(config.backbone_of(module)).name}
    if record := TrainingRecord.read(folder, module):
        facts |= record.model_dump(exclude={"run"}, exclude_none=True) | {"files": ", ".join(record.files)}
    rows = (f"| {name.replace('_', ' ')} | {value} |" for name, value in facts.items())
    return "\n".join([f"## The {module} module", "", "| | |", "|---|---|", *rows])
