"""A recipe: which module to train, or both, on what and how. It is a small TOML file."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from drkqg.errors import DrkqgError
from drkqg.model.config import MODULES, ModelConfig, ModuleConfig, ModuleName

Variants = dict[str, dict[str, Any]]  # For each name, what it changes in the module's configuration.

PAPER_VARIANTS: dict[ModuleName, Variants] = {
    "query": {"plain": {"time_aware": "off"}, "equation-3": {"time_aware": "product"}, "ours": {"time_aware": "bias"}},
    "response": {
        "plain": {"knowledge_attention": False, "pointer": False},
        "doha": {"knowledge_attention": "doha", "pointer": False},
        "doha-copy": {"knowledge_attention": "doha", "pointer": True},
    },
}


class Ingredient(BaseModel):
    """One dialogue file. Each rate is the share of its examples that get that treatment."""

    model_config = ConfigDict(extra="forbid")

    file: str  # "{data}" stands for the folder given as --data.
    passes: float = Field(default=1.0, gt=0)  # Under 1 takes a sample; over 1 repeats the file, with new noise.
    message_is_query: bool = False  # For files of lone questions, which have no `query`.
    searches_only: bool = False  # For files whose "no search" labels are unreliable.
    rerank: bool = False  # The reranker picks and orders the passages, as in use: harder, and slower to prepare.
    splice: float = 0.0
    swap_name: float = 0.0
    typo: float = 0.0
    remove_answer: float = 0.0


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid")

    module: ModuleName
    data: list[Ingredient] = []
    start_from: str | None = None  # A trained model, whose shape is taken unless the recipe has a `model`.
    model: ModelConfig = ModelConfig()
    seed: int = 0
    epochs: int = Field(default=1, gt=0)
    batch_size: int = Field(default=8, gt=0)  # Over all processes.
    learning_rate: float = Field(default=2e-2, gt=0)  # For adapters, relative to each frozen weight's size.
    warmup_steps: int = Field(default=20, ge=0)
    dropout: float = Field(default=0.0, ge=0, lt=1)
    validation_percent: int = Field(default=5, ge=0, lt=100)
    validation_examples: int = 96
    validate_every: int = Field(default=200, gt=0)
    checkpoint_every: int = Field(default=25, gt=0)
    test: list[str] = []  # The files that variants are compared on.
    variants: Variants = {}  # The paper's, if there are none.

    @model_validator(mode="after")
    def _check(self) -> Self:
        shapes = [self.shape, *map(self._changed, self.variants.values())]
        if any(shape.is_full for shape in shapes) and "learning_rate" not in self.model_fields_set:
            raise ValueError("full fine-tuning needs its own learning_rate, such as 4e-5")
        return self

    @classmethod
    def read(cls, path: Path, module: ModuleName | None = None) -> "Recipe":
        """In a file for both modules, the keys of the `module`'s own table are laid over the rest."""
        keys = _load(path)
        if module:
            keys = {key: value for key, value in keys.items() if key not in MODULES} | keys[module] | {"module": module}
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            problem = error.errors()[0]
            parts = [str(path), ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")]
            raise DrkqgError(": ".join(filter(None, parts)) + ".") from error

    @property
    def shape(self) -> ModuleConfig:
        return getattr(self.model, self.module)

    def on(self, backbone: str | None) -> "Recipe":
        if backbone and Path(backbone).is_dir():  # The model may be served from another folder.
            backbone = str(Path(backbone).resolve())
        return self._with_model(backbone=backbone) if backbone else self

    def shaped_like(self, start: Path | None) -> "Recipe":
        inherits = start and self.start_from and "model" not in self.model_fields_set
        return self.model_copy(update={"model": ModelConfig.read(start)}) if start and inherits else self

    def each_variant(self) -> dict[str, "Recipe"]:
        variants = self.variants or PAPER_VARIANTS[self.module]
        alone = self.model_copy(update={"variants": {}})
        return {name: alone._with_model(**{self.module: self._changed(changes)}) for name, changes in variants.items()}

    def _changed(self, changes: dict[str, Any]) -> ModuleConfig:
        if "backbone" in changes:
            raise ValueError("variants share their batches, so they cannot differ in backbone")
        return ModuleConfig.model_validate(self.shape.model_dump() | changes)

    def _with_model(self, **changes: Any) -> "Recipe":
        return self.model_copy(update={"model": self.model.model_copy(update=changes)})


def read_recipes(path: Path) -> list[Recipe]:
    """One for a file with a `module`, and otherwise one for each of its tables `[query]` and `[response]`."""
    keys = _load(path)
    return [Recipe.read(path, module) for module in MODULES if isinstance(keys.get(module), dict)] or [
        Recipe.read(path)
    ]


def located(file: str, data: Path) -> Path:
    return Path(file.replace("{data}", str(data)))


def _load(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise DrkqgError(f"The recipe {path} could not be read: {error}.") from error
