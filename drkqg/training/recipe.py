"""A recipe: which module to train, on what, and how. It is a small TOML file."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from drkqg.errors import DrkqgError
from drkqg.model.config import ModelConfig, ModuleName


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
    data: list[Ingredient] = Field(min_length=1)
    model: ModelConfig = ModelConfig()
    seed: int = 0
    batch_size: int = Field(default=8, gt=0)
    learning_rate: float = Field(default=2e-2, gt=0)  # Relative to the size of each frozen weight: see `optimizer.py`.
    warmup_steps: int = 20
    dropout: float = Field(default=0.0, ge=0, lt=1)
    validation_percent: int = Field(default=5, ge=0, lt=100)
    validation_examples: int = 96
    validate_every: int = Field(default=200, gt=0)
    checkpoint_every: int = Field(default=25, gt=0)

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            problem = error.errors()[0]
            raise DrkqgError(f"{path}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from error
        except (OSError, ValueError) as error:
            raise DrkqgError(f"The recipe {path} could not be read: {error}.") from error
