"""How often each source puts the answer among the passages that the response module reads.

python -m benchmarks.wiki_recall DIALOGUES.jsonl --source http://127.0.0.1:8080/w/api.php --source INDEX
"""

import argparse
import tempfile
from pathlib import Path

from pydantic import BaseModel

from drkqg.dialogue import Dialogue, Passage
from drkqg.dialogue_file import read_dialogues
from drkqg.jsonl import read_jsonl
from drkqg.retrieval.retriever import Retriever, open_retriever
from drkqg.text import contains


class Prediction(BaseModel):
    id: str
    turn: int
    query: str


def recall(retriever: Retriever, dialogues: list[Dialogue], passages: int) -> str:
    hits, failures = [], 0
    for dialogue in dialogues:
        recent: list[Passage] = []
        for turn in dialogue.turns:
            found = []
            if query := turn.user if turn.query is None else turn.query:
                retrieval = retriever.retrieve(query, recent=recent)
                recent = found = retrieval.passages[:passages]
                failures += bool(retrieval.failures)
            if turn.answers:
                text = " ".join(f"{passage.title} {passage.text}" for passage in found)
                hits.append(contains(text, turn.answers))
    return f"answer retrieved in {sum(hits) / max(len(hits), 1):.3f} of {len(hits)} turns; {failures} searches failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("--source", action="append", required=True, help="repeat it to compare sources")
    parser.add_argument("--predictions", type=Path, help="use the queries of `drkqg predict`, not the reference ones")
    parser.add_argument("--passages", type=int, default=3)
    options = parser.parse_args()

    dialogues = read_dialogues(options.dialogues)
    if options.predictions:
        queries = {(p.id, p.turn): p.query for _, p in read_jsonl(options.predictions, Prediction)}
        for dialogue in dialogues:
            for index, turn in enumerate(dialogue.turns):
                turn.query = queries.get((dialogue.id, index), "")
    with tempfile.TemporaryDirectory() as data_dir:
        for spec in options.source:
            print(f"{spec}: {recall(open_retriever([spec], Path(data_dir)), dialogues, options.passages)}", flush=True)


if __name__ == "__main__":
    main()
