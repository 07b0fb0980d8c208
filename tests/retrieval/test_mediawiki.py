import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from drkqg.errors import DrkqgError
from drkqg.retrieval import client, mediawiki
from drkqg.retrieval.retriever import open_retriever
from drkqg.retrieval.specs import open_source

BORN = "In which town was Ottoline Varga born?"


def test_a_passage_has_its_heading_link_and_licence(wiki, tmp_path):
    found = open_source(wiki, tmp_path).search("Ottoline Varga")
    (birth,) = [passage for passage in found if "Teplá" in passage.text]
    assert (birth.title, birth.location, birth.licence) == ("Ottoline Varga", "Early life", "CC BY-SA 4.0")
    assert birth.url.endswith("Ottoline_Varga")
    assert "See also" not in {passage.location for passage in found}


def test_a_redirect_is_followed(wiki, tmp_path):
    assert open_source(wiki, tmp_path).search("who was the Lady of the Lens")[0].title == "Ottoline Varga"


def test_a_disambiguation_page_gives_way_to_its_meanings(wiki, tmp_path):
    found = open_source(wiki, tmp_path).search("Brindle")
    assert {passage.title for passage in found} == {"Brindle (river)", "Brindle (cheese)"}


def test_a_page_deleted_between_the_rounds_is_passed_over(service, tmp_path):
    gone = '{"query": {"pages": {"-1": {"ns": 0, "title": "Ottoline Varga", "missing": ""}}}}'
    service.fault = lambda h: "exsectionformat" in h.params and h.reply(200, gone)
    assert open_source(service.api, tmp_path).search(BORN) == []


def test_the_first_rounds_requests_go_out_together_and_hold_only_keywords(service, tmp_path):
    together = threading.Barrier(3, timeout=5)
    service.fault = lambda h: "exintro" in h.params and together.wait() < 0
    open_source(service.api, tmp_path).search('In which -town was "Ottoline Varga" born* AND raised?')
    searches = {(r["gsrsearch"], r.get("gsrqdprofile")) for r in service.requests if "gsrsearch" in r}
    terms = "town ottoline varga born raised"
    assert searches == {(terms, None), (terms, "perfield_builder_relaxed")}


def test_the_second_round_reads_the_best_articles_together(service, tmp_path):
    together = threading.Barrier(2, timeout=5)
    service.fault = lambda h: "exsectionformat" in h.params and together.wait() < 0
    open_source(service.api, tmp_path).search("Ottoline Varga")
    assert sorted(service.whole_articles_read()) == ["Ottoline Varga", "Skerry Point"]
    assert len(service.requests) == 4


def test_a_follow_up_on_the_same_article_needs_no_second_round(service, tmp_path):
    retriever = open_retriever([service.api], tmp_path)
    first = retriever.retrieve("Varga glassblower")
    second = retriever.retrieve("Ottoline Varga lighthouse", recent=first.passages[:3])
    assert "Skerry Point" in {passage.title for passage in second.passages}
    assert service.whole_articles_read() == ["Ottoline Varga"]


def test_a_new_subject_is_read_whole(service, tmp_path):
    retriever = open_retriever([service.api], tmp_path)
    first = retriever.retrieve("Varga glassblower")
    assert "47 metres" in retriever.retrieve("how tall is Skerry Point", recent=first.passages[:3]).passages[0].text


@pytest.mark.parametrize("limit, value", [("CACHE_SECONDS", 0), ("CACHED_PASSAGES", 3), (None, None)])
def test_the_cache_expires_and_is_bounded(service, tmp_path, monkeypatch, limit, value):
    if limit:
        monkeypatch.setattr(mediawiki, limit, value)
    source = open_source(service.api, tmp_path)
    for query in ("glassblower", "granite reef", "glassblower"):
        source.search(query)
    assert service.whole_articles_read().count("Ottoline Varga") == (2 if limit else 1)


def test_three_requests_at_most_across_visitors_and_languages(wikipedia_stand_in, tmp_path):
    fourth, crowded = threading.Barrier(4, timeout=0.5), []

    def wait_for_a_crowd(handler):
        with suppress(threading.BrokenBarrierError):
            crowded.append(fourth.wait())

    wikipedia_stand_in.fault = wait_for_a_crowd
    sources = [open_source(spec, tmp_path) for spec in ("wikipedia", "wikipedia:de", "wikipedia:zh-yue")]
    with ThreadPoolExecutor() as visitors:
        assert all(visitors.map(lambda source: source.search(BORN), sources))
    assert not crowded
    assert wikipedia_stand_in.hosts == {"en.wikipedia.org", "de.wikipedia.org", "zh-yue.wikipedia.org"}


@pytest.mark.parametrize(
    "variable, value, shown",
    [
        ("DRKQG_CONTACT", "ops@example.org", "(ops@example.org)"),
        ("SPACE_HOST", "me-chat.hf.space", "(https://me-chat.hf.space)"),
        ("DRKQG_CONTACT", "é\r\nX: 1", "(%C3%A9%0D%0AX: 1)"),
    ],
)
def test_every_request_names_the_operator(service, tmp_path, monkeypatch, variable, value, shown):
    monkeypatch.delenv("DRKQG_CONTACT", raising=False)
    monkeypatch.setenv(variable, value)
    open_source(service.api, tmp_path).search(BORN)
    (agent,) = {request["User-Agent"] for request in service.requests}
    assert agent.startswith("DRKQG/") and shown in agent


def test_having_no_contact_is_mentioned_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(client, "contact", str)
    mediawiki._warn_once_of_no_contact.cache_clear()
    for spec in ("wikipedia", "wikipedia:de"):
        open_source(spec, tmp_path)
    assert caplog.text.count("DRKQG_CONTACT") == 1


@pytest.mark.parametrize("language", ["example.org/", "en#", "english", "e n"])
def test_a_language_cannot_change_the_host(tmp_path, language):
    with pytest.raises(DrkqgError, match="language code"):
        open_source(f"wikipedia:{language}", tmp_path)
