"""DRKQG: a chatbot that writes a search query, retrieves knowledge and replies from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drkqg.dialogue import Passage, Turn
    from drkqg.errors import DrkqgError, SourceError
    from drkqg.pipeline import Pipeline
    from drkqg.retrieval.source import Source

__version__ = "0.1.0"
__all__ = ["DrkqgError", "Passage", "Pipeline", "Source", "SourceError", "Turn"]

_HOMES = {
    "DrkqgError": "errors",
    "Passage": "dialogue",
    "Pipeline": "pipeline",
    "Source": "retrieval.source",
    "SourceError": "errors",
    "Turn": "dialogue",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `drkqg --help` stays quick.
    if name not in _HOMES:
        raise AttributeError(f"module 'drkqg' has no attribute {name!r}")
    return getattr(import_module(f"drkqg.{_HOMES[name]}"), name)
