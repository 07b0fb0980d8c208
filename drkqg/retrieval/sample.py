"""The bundled articles, which work offline and stand in for Wikipedia when it cannot be reached."""

from functools import cache
from pathlib import Path

from drkqg.retrieval.bm25 import Bm25Source, in_memory
from drkqg.retrieval.documents import read_document

SAMPLE = Path(__file__).parent.parent / "bundled" / "sample.jsonl"


@cache
def sample() -> Bm25Source:
    return in_memory("sample", read_document(SAMPLE, SAMPLE.name))


@cache
def sample_titles() -> list[str]:
    return sorted({passage.title for passage in read_document(SAMPLE, SAMPLE.name)})
