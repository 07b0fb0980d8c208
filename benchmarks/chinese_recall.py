"""How often a Chinese search puts a turn's knowledge first, or among the first three.

    python -m benchmarks.chinese_recall dev/kdconv-zh.jsonl train/kdconv-zh.jsonl.gz

The first file has the questions. The knowledge of all the files, gathered by title, makes the documents.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from drkqg.dialogue_file import read_dialogues
from drkqg.retrieval.retriever import open_retriever


def write_documents(files: list[Path], path: Path) -> None:
    articles: dict[str, dict[str, None]] = defaultdict(dict)
    for turn in (turn for file in files for dialogue in read_dialogues(file) for turn in dialogue.turns):
        for passage in turn.knowledge:
            articles[passage.title][passage.text] = None
    lines = (json.dumps({"title": title, "text": "\n".join(sorted(texts))}) for title, texts in articles.items())
    path.write_text("\n".join(lines), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    files = parser.parse_args().files
    turns = [case.turn for dialogue in read_dialogues(files[0]) for case in dialogue.cases() if case.turn.query]
    with TemporaryDirectory() as folder:
        write_documents(files, documents := Path(folder, "documents.jsonl"))
        retriever = open_retriever([str(documents)], Path(folder))
        # The reference queries repeat the knowledge's own labels. A message is in a person's words.
        queries = {
            "reference query": [turn.query for turn in turns],
            "title and message": [f"{turn.knowledge[0].title} {turn.user}" for turn in turns],
        }
        for kind, asked in queries.items():
            hits = [
                [
                    any(found.title == known.title and found.text in known.text for known in turn.knowledge)
                    for found in retriever.retrieve(query).passages[:3]
                ]
                for query, turn in zip(asked, turns, strict=True)
            ]
            first, three = (fmean(any(row[:depth]) for row in hits) for depth in (1, 3))
            print(f"{kind}: first {first:.3f}, first three {three:.3f}, of {len(turns)} turns")


if __name__ == "__main__":
    main()
