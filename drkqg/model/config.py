"""What a model folder holds: the backbone's name, and the shape of each module's adapters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from drkqg.errors import DrkqgError

CONFIG_FILE = "drkqg.json"
FORMAT_VERSION = 1

ModuleName = Literal["query", "response"]
MODULES: tuple[ModuleName, ...] = ("query", "response")


class ModuleConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rank: int = 8
    frozen_encoder_layers: int = 6
    time_aware: Literal["off", "product", "bias"] = "off"
    knowledge_attention: bool = False
    knowledge_layers: int = 3  # How much of the encoder reads K alone. All of it would double the time spent reading.
    pointer: bool = False


class ModelConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    backbone: str = "google/flan-t5-base"
    languages: Sequence[str] = ["en"]  # A message in any other is told so.
    query: ModuleConfig = ModuleConfig(time_aware="bias")
    response: ModuleConfig = ModuleConfig(knowledge_attention=True, pointer=True)
    skip_search_above: float = 0.6  # Over a half: a needless search costs less than a missed one.
    decline_above: float = 0.5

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
        (folder / CONFIG_FILE).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def adapter_files(folder: Path, module: ModuleName) -> list[Path]:
    return sorted(folder.glob(f"{module}*.safetensors"))
