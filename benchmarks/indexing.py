"""Time and memory to index a corpus and a multiple of it, and the time that a search of the first takes.

python -m benchmarks.indexing CORPUS.jsonl DIALOGUES.jsonl
"""

import argparse
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from drkqg.dialogue_file import read_dialogues
from drkqg.jsonl import read_jsonl
from drkqg.retrieval.documents import Article
from drkqg.retrieval.index import IndexSource, build_index
from drkqg.retrieval.retriever import Retriever

RERANKED_QUERIES = 50


def write_copies(corpus: Path, copies: int, out: Path) -> None:
    with out.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            for _, article in read_jsonl(corpus, Article):
                article.title += f" ({copy})" if copy else ""
                print(article.model_dump_json(exclude_none=True), file=file)


def measure_build(corpus: Path, out: Path) -> tuple[int, float, float]:
    """Passages, seconds and peak resident MB. Run it in a fresh process."""
    began = time.perf_counter()
    passages = build_index(corpus, out).passages
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return passages, time.perf_counter() - began, peak / 1e6


def measure_search(search: Callable[[str], object], queries: Sequence[str]) -> str:
    times = []
    for query in queries:
        began = time.perf_counter()
        search(query)
        times.append(1000 * (time.perf_counter() - began))
    return f"{len(times)} queries: median {statistics.median(times):.1f} ms, most {max(times):.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("dialogues", type=Path, help="its reference queries are the searches")
    parser.add_argument("--copies", type=int, default=10)
    options = parser.parse_args()
    queries = [turn.query for dialogue in read_dialogues(options.dialogues) for turn in dialogue.turns if turn.query]

    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus.jsonl")
        for copies in sorted({1, options.copies}):
            write_copies(options.corpus, copies, corpus)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                passages, seconds, peak = process.submit(measure_build, corpus, Path(scratch, str(copies))).result()
            print(f"{corpus.stat().st_size / 1e6:.0f} MB, {passages:,} passages: {seconds:.1f} s, peak {peak:.0f} MB")

        source = IndexSource(Path(scratch, "1"))
        print("search,", measure_search(source.search, queries))
        print("search and rerank,", measure_search(Retriever([source]).retrieve, queries[:RERANKED_QUERIES]))


if __name__ == "__main__":
    main()
