"""Finds a model's files, on disk or on the Hugging Face Hub."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from drkqg.errors import DrkqgError

BUNDLED = Path(__file__).parent.parent / "bundled" / "model"
PICKLED_WEIGHTS = "pytorch_model.bin"  # All that some older models have, CPT among them.

_FILES = ["*.json", "*.safetensors", "*.model", "*.txt", "*.jinja"]
_OTHER_FORMATS = ["*/*"]


def model_folder(name: str | None) -> Path:
    return BUNDLED if name in (None, "bundled") else fetch(str(name))


def fetch(name: str) -> Path:
    """The folder of a model. One that is cached is used without asking the Hub."""
    if Path(name).is_dir():
        return Path(name)
    try:
        try:
            return _snapshot(name, cached=True)
        except FileNotFoundError:
            return _snapshot(name, cached=False)
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise DrkqgError(f"The model {name} is neither a folder nor a model on the Hugging Face Hub.") from error
    except OSError as error:
        raise DrkqgError(
            f"The model {name} is not a folder and could not be downloaded: check its name and the connection."
        ) from error


def _snapshot(name: str, *, cached: bool) -> Path:
    for patterns in (_FILES, [PICKLED_WEIGHTS]):
        folder = Path(
            snapshot_download(name, allow_patterns=patterns, ignore_patterns=_OTHER_FORMATS, local_files_only=cached)
        )
        if has_weights(folder):
            return folder
    raise FileNotFoundError(folder)  # An interrupted download leaves the small files.


def has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors")) or (folder / PICKLED_WEIGHTS).is_file()


def backbone_settings(folder: Path) -> dict[str, Any]:
    """A backbone's config.json, read without transformers, which is slow to import."""
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError) as error:
        raise DrkqgError(f"{folder} is not a backbone: its config.json is missing or damaged.") from error
