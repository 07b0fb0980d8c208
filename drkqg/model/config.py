"""What a model folder holds: the backbone's name, and the shape of each module."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from drkqg.errors import DrkqgError

CONFIG_FILE = "drkqg.json"
FORMAT_VERSION = 1

ModuleName = Literal["query", "response"]
MODULES: tuple[ModuleName, ...] = ("query", "response")


class ModuleConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    backbone: str | None = None  # Its own, in place of the shared one.
    tuning: Literal["adapters", "full"] = "adapters"
    rank: int = 8
    frozen_encoder_layers: int = 6
    time_aware: Literal["off", "product", "bias"] = "off"
    knowledge_attention: bool | Literal["doha"] = False  # True is the narrow form.
    knowledge_layers: int = 2  # How much of the encoder reads K alone. All of it would double the time spent reading.
    pointer: bool = False

    @property
    def is_full(self) -> bool:
        return self.tuning == "full"

    @property
    def adapter_rank(self) -> int:
        return 0 if self.is_full else self.rank


class Lengths(BaseModel):
    """The most tokens that are read and written in the paper's layout. The defaults are the paper's."""

    model_config = ConfigDict(extra="forbid")

    context: int = Field(default=128, ge=4)
    knowledge: int = Field(default=128, ge=4)
    query: int = Field(default=16, ge=2)
    response: int = Field(default=128, ge=2)


class ModelConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    backbone: str = "google/flan-t5-base"
    languages: Sequence[str] = ["en"]  # A message in any other is told so.
    query: ModuleConfig = ModuleConfig(time_aware="bias")
    response: ModuleConfig = ModuleConfig(knowledge_attention=True, pointer=True)
    skip_search_above: float = 0.6  # Over a half: a needless search costs less than a missed one.
    decline_above: float = 0.7  # For a short answer from the best passage.
    decline_open_above: float = 0.5  # For a reply with no short answer, such as a summary or a yes.
    decline_elsewhere_above: float = 0.05  # For an answer from below the best passage: over half of those are wrong.
    paper_layout: Lengths | None = None  # In place of the layout of `prompts.py`.

    def backbone_of(self, module: ModuleName) -> str:
        return getattr(self, module).backbone or self.backbone

    @classmethod
    def read(cls, folder: Path) -> "ModelConfig":
        path = folder / CONFIG_FILE
        if not path.is_file():
            raise DrkqgError(f"{folder} is not a trained model: it has no {CONFIG_FILE}.")
        try:
            config = cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except ValidationError as error:
            raise DrkqgError(f"{path} is damaged or from a newer release: {error.errors()[0]['msg']}.") from error
        if config.format_version > FORMAT_VERSION:
            raise DrkqgError(f"{folder} has format {config.format_version}, from a newer release: upgrade DRKQG.")
        return config

    def write(self, folder: Path) -> None:
        (folder / CONFIG_FILE).write_text(self.model_dump_json(indent=2, exclude_none=True) + "\n", encoding="utf-8")


def adapter_files(folder: Path, module: ModuleName) -> list[Path]:
    return sorted(folder.glob(f"{module}*.safetensors"))


def model_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in [folder / CONFIG_FILE, *(path for module in MODULES for path in adapter_files(folder, module))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
