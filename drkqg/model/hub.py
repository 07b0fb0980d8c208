"""Finds a model's files, on disk or on the Hugging Face Hub."""

from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from drkqg.errors import DrkqgError

BUNDLED = Path(__file__).parent.parent / "bundled" / "model"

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
    folder = Path(
        snapshot_download(name, allow_patterns=_FILES, ignore_patterns=_OTHER_FORMATS, local_files_only=cached)
    )
    if not any(folder.glob("*.safetensors")):  # An interrupted download leaves the small files.
        raise FileNotFoundError(folder)
    return folder
