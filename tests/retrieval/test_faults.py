"""A service that fails is reported as failing: never as having found nothing, and never by hanging."""

import json
import time
from email.utils import formatdate

import pytest

from drkqg.errors import SourceError
from drkqg.retrieval import client, retriever
from drkqg.retrieval.retriever import open_retriever
from drkqg.retrieval.specs import open_source

QUERY = "where was Ottoline Varga born"
API_ERROR = json.dumps({"error": {"code": "maxlag", "info": "Waiting for a database server."}})
FAULTS = {
    "silence": (lambda h: h.hang(), "did not answer within"),
    "drip": (lambda h: h.drip(), "did not answer within"),
    "hang up": (lambda h: True, "could not be reached"),
    "429": (lambda h: h.reply(429, Retry_After="120"), "fewer requests"),
    "500": (lambda h: h.reply(500), "HTTP 500"),
    "503": (lambda h: h.reply(503, "<html>Down</html>"), "HTTP 503"),
    "moved": (lambda h: h.reply(301, Location="https://example.org/api.php?x=1"), "to https://example.org/api.php."),
    "error with 200": (lambda h: h.reply(200, API_ERROR), "Waiting for a database server|unexpected shape"),
    "broken JSON": (lambda h: h.reply(200, '{"query": {"pa'), "not JSON"),
    "deep JSON": (lambda h: h.reply(200, "[" * 100_000), "not JSON"),
    "other JSON": (lambda h: h.reply(200, "[1, 2]"), "unexpected shape|no text"),
    "oversized": (lambda h: h.reply(200, " " * (client.MAX_REPLY_BYTES + 1)), "more than 5 MB"),
}


@pytest.mark.parametrize("stage", ["wiki search", "wiki article", "searxng"])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_an_error_that_names_its_cause(service, tmp_path, monkeypatch, stage, kind):
    fault, cause = FAULTS[kind]
    if "within" in cause:
        monkeypatch.setattr(client, "SEARCH_SECONDS", 0.4)
    service.fault = lambda h: (stage != "wiki article" or "exsectionformat" in h.params) and fault(h)
    source = open_source(f"searxng:{service.url}" if stage == "searxng" else service.api, tmp_path)
    with pytest.raises(SourceError, match=cause):
        source.search(QUERY)


def test_a_failure_is_not_cached(service, tmp_path):
    source = open_source(service.api, tmp_path)
    service.fault = lambda h: "exsectionformat" in h.params and h.reply(500)
    with pytest.raises(SourceError):
        source.search(QUERY)
    service.fault = None
    assert any("Teplá" in passage.text for passage in source.search(QUERY))


@pytest.mark.parametrize("status, header", [(429, "600"), (503, "600"), (429, formatdate(2**32, usegmt=True))])
def test_retry_after_stops_every_client_of_the_service_until_it_has_passed(service, tmp_path, status, header):
    service.fault = lambda h: h.reply(status, Retry_After=header)
    for spec in (f"searxng:{service.url}", service.api):
        with pytest.raises(SourceError, match=r"try again in \d{3,} seconds"):
            open_source(spec, tmp_path).search(QUERY)
        service.fault = None
    assert len(service.requests) == 1

    client._gate(service.url.removeprefix("http://")).closed_until = time.monotonic()
    assert open_source(service.api, tmp_path).search(QUERY)


def test_searxng_without_working_engines_has_failed(service, tmp_path):
    service.fault = lambda h: h.reply(200, '{"results": [], "unresponsive_engines": [["brave", "timeout"]]}')
    with pytest.raises(SourceError, match="did not respond"):
        open_source(f"searxng:{service.url}", tmp_path).search(QUERY)


def test_searxng_without_json_says_how_to_turn_it_on(service, tmp_path):
    service.fault = lambda h: h.reply(403)
    with pytest.raises(SourceError, match=r"search\.formats"):
        open_source(f"searxng:{service.url}/search", tmp_path).search(QUERY)


def test_only_web_links_are_passed_on_and_none_is_fetched(service, tmp_path):
    results = [{"title": "t", "url": url, "content": "text"} for url in ("javascript:alert(1)", f"{service.url}/page")]
    service.fault = lambda h: h.reply(200, json.dumps({"results": results}))
    found = open_source(f"searxng:{service.url}", tmp_path).search("!!g :fr pears")
    assert [passage.url for passage in found] == [f"{service.url}/page"]
    assert [request["q"] for request in service.requests] == ["g fr pears"]


def test_a_blocked_web_search_has_failed(tmp_path, monkeypatch):
    ddgs = pytest.importorskip("ddgs.ddgs")

    class Blocked:
        name = provider = "blocked"

        def search(self, query, **options):
            return None

    asked = []
    monkeypatch.setattr(ddgs.DDGS, "_get_engines", lambda _, kind, names: asked.extend(names.split(",")) or [Blocked()])
    with pytest.raises(SourceError, match="refusing"):
        open_source("web", tmp_path).search(QUERY)
    assert "duckduckgo" in asked and not {"auto", "wikipedia"} & set(asked)


def test_a_password_in_an_address_is_never_shown(service, tmp_path):
    service.fault = lambda h: h.reply(500)
    found = open_retriever([service.api.replace("//", "//me:hunter2@")], tmp_path).retrieve(QUERY)
    assert found.failures and "hunter2" not in str(found)


def test_the_default_source_falls_back_to_the_sample_and_comes_back(wikipedia_stand_in, tmp_path):
    default = open_retriever(None, tmp_path)
    wikipedia_stand_in.fault = lambda h: h.reply(503)
    found = default.retrieve("Moon")
    assert (found.passages[0].title, found.passages[0].source) == ("Moon", "sample")
    assert "HTTP 503" in found.failures["wikipedia"]
    assert "Moon" in found.notice and found.notice == default.notice

    wikipedia_stand_in.fault = None
    assert default.retrieve(QUERY).notice, "a failed source is left alone for a while"
    default._rest_until -= retriever.REST_SECONDS
    found = default.retrieve(QUERY)
    assert (found.passages[0].source, found.failures, found.notice, default.notice) == ("wikipedia", {}, "", "")


def test_a_named_source_is_never_swapped(wikipedia_stand_in, tmp_path):
    wikipedia_stand_in.fault = lambda h: h.reply(503)
    found = open_retriever(["wikipedia"], tmp_path).retrieve("Moon")
    assert found == ([], [], {"wikipedia": "wikipedia answered HTTP 503."}, "")
