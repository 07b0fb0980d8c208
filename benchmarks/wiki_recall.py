"""How often the answer is retrieved from one corpus, loaded into a real MediaWiki and into a local index.

python -m benchmarks.wiki_recall CORPUS.jsonl DIALOGUES.jsonl --work FOLDER
"""

import argparse
import html
import re
import shutil
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from benchmarks.local_wiki import LocalWiki, missing_packages
from drkqg import Pipeline
from drkqg.dialogue import Dialogue
from drkqg.dialogue_file import read_dialogues
from drkqg.evaluation.figures import judge
from drkqg.jsonl import read_jsonl
from drkqg.retrieval.documents import Article
from drkqg.retrieval.index import build_index

SEARCH = Path(__file__).with_name("ranked_search.php")
OTHER_NAMESPACE = re.compile(r"\w+:\S")  # As in "Category:Rivers", which cannot be an article's title.

# MediaWiki's importer takes minutes for a large corpus, so the pages go straight into the tables of its version 1.39.
# Each takes its author, date and comment from the main page, whose rows all have the id 1.
ADD_PAGE = (
    "INSERT INTO text VALUES (:id, :text, 'utf-8')",
    "INSERT INTO content SELECT :id, :size, '', content_model, 'tt:' || :id FROM content WHERE content_id = 1",
    "INSERT INTO slots SELECT :id, slot_role_id, :id, :id FROM slots WHERE slot_revision_id = 1",
    "INSERT INTO revision SELECT :id, :id, 0, rev_actor, rev_timestamp, 0, 0, :size, 0, '' FROM revision "
    "WHERE rev_id = 1",
    "INSERT INTO revision_comment_temp SELECT :id, revcomment_comment_id FROM revision_comment_temp "
    "WHERE revcomment_rev = 1",
    "INSERT OR REPLACE INTO page SELECT :id, 0, :key, 0, 1, 0, page_touched, NULL, :id, :size, 'wikitext', NULL "
    "FROM page WHERE page_id = 1",
    "INSERT INTO ranked (rowid, title, body) VALUES (:id, :title, :text)",
)


class Prediction(BaseModel):
    id: str
    turn: int
    query: str


def load_wiki(corpus: Path, folder: Path) -> LocalWiki:
    """The wiki in this folder, which is loaded unless an earlier run did so."""
    wiki, loaded = LocalWiki(folder), folder / "loaded"
    if not loaded.exists():
        wiki.install(f"require __DIR__ . '/{SEARCH.name}';\n$wgSearchType = 'RankedSearch';\n")
        articles = (article for _, article in read_jsonl(corpus, Article))
        add_pages(wiki.database, (article for article in articles if not OTHER_NAMESPACE.match(article.title)))
        shutil.copy(SEARCH, folder)
        loaded.write_text(str(corpus.resolve()))
    if loaded.read_text() != str(corpus.resolve()):
        sys.exit(f"{folder} holds {loaded.read_text()}: give another corpus a --work folder of its own.")
    return wiki


def add_pages(path: Path, articles: Iterable[Article]) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE VIRTUAL TABLE ranked USING fts5(title, body, content='', tokenize='porter')")
        for number, article in enumerate(articles, start=2):
            article.title = html.unescape(article.title)  # MediaWiki fails on a title that it could not have stored.
            key = (article.title[:1].upper() + article.title[1:]).replace(" ", "_")
            row = {"id": number, "key": key, "size": len(article.text.encode()), **article.model_dump()}
            for statement in ADD_PAGE:
                database.execute(statement, row)


def recall(pipeline: Pipeline, dialogues: Sequence[Dialogue], queries: dict[tuple[str, int], str]) -> str:
    """As `drkqg evaluate` counts it: among the passages that the reply is given, with the file's turns as history."""
    retrieved, failed = [], 0
    for dialogue in dialogues:
        for index, label in enumerate(dialogue.turns):
            if label.user.strip():
                history = dialogue.turns[:index]
                turn = pipeline.reply(label.user, history, query=queries.get((dialogue.id, index), ""))
                failed += bool(turn.failures)
                if label.answers:
                    retrieved.append(judge(turn, label, history)["answer_retrieved"])
    return f"answer_retrieved {fmean(retrieved):.3f} of {len(retrieved)} turns; {failed} searches failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the wiki and the index for the next run")
    parser.add_argument("--predictions", type=Path, help="use the queries of `drkqg predict`, not the reference ones")
    options = parser.parse_args()
    if reason := missing_packages():
        sys.exit(reason)

    dialogues = read_dialogues(options.dialogues)
    if options.predictions:
        queries = {(p.id, p.turn): p.query for _, p in read_jsonl(options.predictions, Prediction)}
    else:
        queries = {(d.id, index): turn.query or "" for d in dialogues for index, turn in enumerate(d.turns)}

    wiki = load_wiki(options.corpus, options.work / "wiki")
    build_index(options.corpus, options.work / "index")
    with wiki.serve() as address:
        for name, source in [("MediaWiki", address), ("local index", options.work / "index")]:
            pipeline = Pipeline(source, "echo", data_dir=options.work)
            print(f"{name}: {recall(pipeline, dialogues, queries)}", flush=True)


if __name__ == "__main__":
    main()
