"""Finds a model's files, on disk or on the Hugging Face Hub."""

import json
import logging
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from drkqg.downloads import downloading
from drkqg.errors import DrkqgError

BUNDLED = Path(__file__).parent.parent / "bundled" / "model"
PICKLED_WEIGHTS = "pytorch_model.bin"  # All that some older models have, CPT among them.

_FILES = ["*.json", "*.safetensors", "*.model", "*.txt", "*.jinja"]
_OTHER_FORMATS = ["*/*"]

log = logging.getLogger(__name__)


def model_folder(name: str | None) -> Path:
    return BUNDLED if name in (None, "bundled") else fetch(str(name))


def fetch(name: str) -> Path:
    """The folder of a model. One that is cached is used without asking the Hub."""
    if Path(name).is_dir():
        return Path(name)
    with downloading(name):
        try:
            return _snapshot(name, cached=True)
        except FileNotFoundError:
            log.info("Downloading %s. This happens once.", name)
            return _snapshot(name, cached=False)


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
