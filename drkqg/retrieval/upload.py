"""A visitor's own document, searched in memory so that nothing of it outlives their visit."""

import json
import subprocess
import sys
from pathlib import Path

from drkqg.errors import DrkqgError
from drkqg.retrieval import upload_reader
from drkqg.retrieval.bm25 import in_memory
from drkqg.retrieval.documents import SUFFIXES
from drkqg.retrieval.passages import Excerpt
from drkqg.retrieval.source import Source

READING_SECONDS = 60


def open_upload(path: str | Path) -> Source:
    """Read the whole file, which can then be deleted. A parser that runs away takes only its own process with it."""
    path = Path(path).absolute()
    if path.suffix.lower() not in SUFFIXES:
        raise DrkqgError(f"{path.name} cannot be uploaded: use {', '.join(SUFFIXES)}.")
    command = [sys.executable, "-m", upload_reader.__name__, str(path)]
    try:
        done = subprocess.run(
            command, cwd=Path(__file__).parents[2], capture_output=True, timeout=READING_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        raise DrkqgError(f"{path.name} takes over {READING_SECONDS} seconds to read: try a part of it.") from None
    except subprocess.CalledProcessError:  # Out of memory.
        raise upload_reader.too_large(path) from None
    result = json.loads(done.stdout)
    if "refusal" in result:
        raise DrkqgError(result["refusal"])
    return in_memory(path.name, [Excerpt(**passage) for passage in result["passages"]])
