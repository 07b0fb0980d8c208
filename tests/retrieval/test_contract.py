"""What every source must do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from drkqg.dialogue import Passage
from drkqg.retrieval.index import build_index
from drkqg.retrieval.passages import LONGEST_SENTENCE
from drkqg.retrieval.retriever import Retriever
from drkqg.retrieval.source import CANDIDATES
from drkqg.retrieval.specs import open_source
from drkqg.retrieval.upload import open_upload
from tests.retrieval import articles, stand_in

KINDS = ["index", "jsonl", "folder", "upload", "zim", "mediawiki", "plain mediawiki", "wikipedia", "searxng", "web"]


@pytest.fixture(params=[*KINDS, "sample"])
def source(request, tmp_path, corpus, monkeypatch):
    match request.param:
        case "index":
            build_index(corpus, spec := tmp_path / "index")
        case "jsonl":
            spec = corpus
        case "folder":
            (spec := tmp_path / "pages").mkdir()
            for number, article in enumerate(articles.ARTICLES.items()):
                (spec / f"{number}.html").write_text(articles.as_html(*article), encoding="utf-8")
        case "upload":
            return open_upload(corpus)
        case "zim":
            pytest.importorskip("libzim")
            spec = articles.write_zim(tmp_path / "articles.zim")
        case "mediawiki":
            spec = request.getfixturevalue("wiki")
        case "plain mediawiki":
            spec = request.getfixturevalue("wiki").replace("/api.php", "/plain/api.php")
        case "wikipedia":
            request.getfixturevalue("wikipedia_stand_in")
            spec = "wikipedia"
        case "searxng":
            spec = f"searxng:{request.getfixturevalue('service').url}"
        case "web":
            monkeypatch.setattr(pytest.importorskip("ddgs.ddgs").DDGS, "text", ddgs_text)
            spec = "web"
        case spec:
            pass
    return open_source(str(spec), tmp_path / "data")


def ddgs_text(self, query, **options):
    return [
        {"title": r["title"], "href": r["url"], "body": r["content"]} for r in stand_in.searxng({"q": query})["results"]
    ]


@pytest.fixture
def question(source):
    if source.name == "sample":
        return "how far is the Moon from Earth?", "384,400"
    return "In which town was Ottoline Varga born?", "Teplá"


def test_a_question_finds_its_answer(source, question):
    query, answer = question
    retrieval = Retriever([source]).retrieve(query)
    assert not retrieval.failures
    assert any(answer in passage.text for passage in retrieval.passages[:2])
    assert {passage.source for passage in retrieval.passages} == {source.name}


def test_results_are_few_short_distinct_and_titled(source, question):
    found = source.search(question[0])
    assert 0 < len(found) == len(set(found)) <= CANDIDATES
    assert all(isinstance(p, Passage) and p.title and 0 < len(p.text) <= LONGEST_SENTENCE for p in found)


@pytest.mark.parametrize("query", ["zzyzxq", "", " ?! "])
def test_nothing_found_is_an_empty_list(source, query):
    assert source.search(query) == []


def test_search_syntax_is_only_text(source, question):
    query, answer = question
    found = source.search('-"' + query.replace(" ", "* ", 1).replace("?", "~ (|"))
    assert any(answer in passage.text for passage in found)


@pytest.mark.parametrize(
    "query", ["a\0b\nc", "白鷺 🙂", "x" * 2000, " ".join(f"w{n}" for n in range(400))], ids=range(4)
)
def test_odd_queries_do_not_raise(source, query):
    assert isinstance(source.search(query), list)


def test_visitors_can_search_at_once(source, question):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(source.search, [question[0]] * 4)
    assert first and all(other == first for other in others)
