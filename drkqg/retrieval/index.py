"""A local BM25 index of passages."""

from pathlib import Path

import tantivy
from pydantic import BaseModel

from drkqg.dialogue import Passage
from drkqg.jsonl import read_jsonl
from drkqg.retrieval.passages import split_article
from drkqg.retrieval.source import CANDIDATES
from drkqg.text import content_words

_builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
for _filter in (tantivy.Filter.lowercase(), tantivy.Filter.ascii_fold(), tantivy.Filter.stemmer("english")):
    _builder = _builder.filter(_filter)
ANALYZER = _builder.build()


class Article(BaseModel):
    title: str
    text: str
    url: str = ""


def build_index(path: str | Path, out: str | Path) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("body", tokenizer_name="stems", index_option="freq")
    schema.add_text_field("title", tokenizer_name="stems", index_option="freq")
    schema.add_bytes_field("passage", stored=True)
    Path(out).mkdir(parents=True)
    index = tantivy.Index(schema.build(), str(out))
    index.register_tokenizer("stems", ANALYZER)
    writer = index.writer(num_threads=1)
    for _, article in read_jsonl(path, Article):
        for p in split_article(article.title, article.text, url=article.url):
            body = f"{p.title} {p.location} {p.text}"
            writer.add_document(tantivy.Document(body=body, title=p.title, passage=p.model_dump_json().encode()))
    writer.commit()
    writer.wait_merging_threads()


class IndexSource:
    def __init__(self, folder: str | Path) -> None:
        self.name = Path(folder).name
        self._index = tantivy.Index.open(str(folder))

    def search(self, query: str) -> list[Passage]:
        terms = set(ANALYZER.analyze(" ".join(content_words(query))))
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.term_query(self._index.schema, "body", term, "freq")) for term in terms
        ]
        searcher = self._index.searcher()
        hits = searcher.search(tantivy.Query.boolean_query(clauses), CANDIDATES, count=False).hits
        return [Passage.model_validate_json(searcher.doc(address)["passage"][0]) for _, address in hits]
