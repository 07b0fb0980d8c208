import subprocess
import sys
import threading
import unicodedata
from pathlib import Path

import pytest

from drkqg.dialogue import Passage
from drkqg.errors import DrkqgError, SourceError
from drkqg.retrieval import retriever
from drkqg.retrieval.passages import split_article
from drkqg.retrieval.ranking import rank
from drkqg.retrieval.reranker import RERANKER, as_text, load_reranker
from drkqg.retrieval.retriever import open_retriever
from tests.retrieval.articles import ARTICLES, write_zim


class Own:
    def __init__(self, name, search=None):
        self.name = name
        self.search = search or (lambda query: [Passage(title=name, text=f"The {name} is open on Tuesdays.")])


@pytest.fixture
def retrieve(corpus, tmp_path):
    return open_retriever([str(corpus)], tmp_path).retrieve


@pytest.mark.parametrize(
    "query, title",
    [
        ("Ottoline Varga", "Ottoline Varga"),
        ("who is ottoline varga?", "Ottoline Varga"),
        ("Tell me about Ottolien Varga", "Ottoline Varga"),
        ("who was Varga", "Ottoline Varga"),
        ("jiri kovar", "Jiří Kovář"),
        ("Brindle cheese", "Brindle (cheese)"),
        ("who were The Which", "The Which"),
    ],
)
def test_asking_about_a_subject_gives_its_opening_first(retrieve, query, title):
    first = retrieve(query).passages[0]
    assert (first.title, first.text) == (title, ARTICLES[title].partition("\n")[0])


@pytest.mark.parametrize("query", ["which pears did Varga breed", "who retired to an orchadr"])
def test_stems_and_slips_match(retrieve, query):
    assert retrieve(query).passages[0].location == "Later years"


def test_a_misspelt_name_scores_as_the_right_one(retrieve):
    assert retrieve("how tall is Skerry Piont").scores == retrieve("how tall is Skerry Point").scores


def test_a_recent_article_is_searched_again(retrieve):
    assert retrieve("what is its height").passages == []
    recent = retrieve("granite reef").passages[:1]
    assert "47 metres" in retrieve("what is its height", recent=recent).passages[0].text


def test_sources_are_searched_at_once_and_ranked_together(tmp_path):
    together = threading.Barrier(2, timeout=5)

    def meeting(name):
        return Own(name, lambda query: together.wait() < 0 or Own(name).search(query))

    found = open_retriever([meeting("pool"), meeting("library")], tmp_path).retrieve("when is the library open")
    assert [passage.source for passage in found.passages] == ["library", "pool"]
    assert found.scores[0] > found.scores[1]


def test_the_others_answer_when_sources_fail(tmp_path, monkeypatch):
    def refuse(query):
        raise SourceError("It is down.")

    monkeypatch.setattr(retriever, "RETRIEVAL_SECONDS", 0.5)
    release = threading.Event()
    failing = [Own("stuck", lambda _: release.wait()), Own("down", refuse), Own("buggy", lambda _: {}["secret"])]
    found = open_retriever([*failing, Own("pool")], tmp_path).retrieve("pool")
    release.set()
    assert [passage.source for passage in found.passages] == ["pool"]
    assert found.failures == {
        "stuck": "stuck did not answer within 0.5 seconds.",
        "down": "It is down.",
        "buggy": "buggy failed with KeyError: the log has the details.",
    }


@pytest.mark.parametrize("only, expected", [(None, {"a", "b", "mine"}), (["b"], {"b", "mine"}), ([], {"mine"})])
def test_a_visitor_chooses_sources_and_brings_their_own(tmp_path, only, expected):
    shared = open_retriever([Own("a"), Own("b")], tmp_path)
    assert {p.source for p in shared.retrieve("open", only=only, extra=[Own("mine")]).passages} == expected
    assert {p.source for p in shared.retrieve("open").passages} == {"a", "b"}


def test_namesakes_are_told_apart_and_their_repeats_dropped(tmp_path):
    twins = open_retriever([Own("notes"), Own("notes")], tmp_path)
    assert twins.names == ["notes", "notes (2)"]
    assert len(twins.retrieve("open").passages) == 1


@pytest.mark.parametrize(
    "spec, cause",
    [
        ("wikipdia", "no source"),
        ("", "no source"),
        ("https://example.org/wiki/Main_Page", "api.php"),
        ("searxng:example.org", "not a web address"),
        ("http://example.org:99999/api.php", "not a web address"),
        (object(), "not a source"),
    ],
)
def test_a_bad_source_is_refused_with_the_reason(tmp_path, spec, cause):
    with pytest.raises(DrkqgError, match=cause):
        open_retriever([spec], tmp_path)


def test_an_archive_without_an_index_answers_by_title_and_says_when_it_cannot(tmp_path):
    pytest.importorskip("libzim")
    archive = open_retriever([str(write_zim(tmp_path / "bare.zim", searchable=False))], tmp_path)
    assert archive.retrieve("who was the Lady of the Lens").passages[0].title == "Ottoline Varga"
    for query in ("what did the clockmaker build", unicodedata.normalize("NFD", "Jiří Kovář")):
        assert archive.retrieve(query).passages[0].title == "Jiří Kovář"
    assert "no full-text index" in archive.retrieve("granite").failures["bare.zim"]


def test_a_partly_downloaded_archive_is_refused(tmp_path):
    pytest.importorskip("libzim")
    path = write_zim(tmp_path / "half.zim")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(DrkqgError, match="partly downloaded"):
        open_retriever([str(path)], tmp_path)


def test_the_int8_reranker_agrees_with_transformers():
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    query = "where was Ottoline Varga born"
    passages = [passage for article in ARTICLES.items() for passage in split_article(*article)]
    tokenizer = AutoTokenizer.from_pretrained(RERANKER)
    pairs = tokenizer([query] * len(passages), [as_text(p) for p in passages], padding=True, return_tensors="pt")
    expected = AutoModelForSequenceClassification.from_pretrained(RERANKER)(**pairs).logits[:, 0].tolist()
    assert max(expected) - min(expected) > 15
    assert load_reranker().score(query, passages) == pytest.approx(expected, abs=0.7)


def test_retrieval_needs_no_torch():
    code = "import sys; from drkqg.retrieval.retriever import open_retriever as o; o(['sample'], '.').retrieve('Moon')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


def test_the_manuals_own_source_answers_through_the_pipeline(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "sources.md").read_text(encoding="utf-8")
    example = manual.partition("```python")[2].partition("```")[0]
    monkeypatch.chdir(tmp_path)
    exec(example.replace("Pipeline(", 'Pipeline(model="echo", '), {})
    assert "at nine" in capsys.readouterr().out


def test_the_current_article_wins_a_close_call_only():
    passages = [Passage(title="Halogen", text="Group 17."), Passage(title="Tin", text="Group 14.")]
    assert rank("which group", passages, [3.0, 4.0], "Halogen")[0][0].title == "Halogen"
    assert rank("which group", passages, [3.0, 8.0], "Halogen")[0][0].title == "Tin"
