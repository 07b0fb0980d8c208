"""A real MediaWiki, stand-in services that can be made to misbehave, and the same articles in every format."""

import json

import httpx
import pytest

from benchmarks.local_wiki import missing_packages
from drkqg.retrieval import client
from tests.retrieval.articles import ARTICLES
from tests.retrieval.real_wiki import build_wiki
from tests.retrieval.stand_in import StandIn


@pytest.fixture(autouse=True)
def forget_pauses():
    """A Retry-After holds for the whole process, and must not outlive its test."""
    yield
    client._gate.cache_clear()


@pytest.fixture
def service():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture(scope="session")
def wiki(tmp_path_factory):
    """The address of a real MediaWiki's api.php."""
    if reason := missing_packages():
        pytest.skip(reason)
    with build_wiki(tmp_path_factory.mktemp("wiki")).serve() as address:
        yield address


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "articles.jsonl"
    lines = (json.dumps({"title": title, "text": text}, ensure_ascii=False) for title, text in ARTICLES.items())
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture
def wikipedia_stand_in(service, monkeypatch):
    """Send every request to the stand-in, whatever its host. `.hosts` are those that were meant."""
    send = httpx.HTTPTransport.handle_request
    service.hosts = set()

    def divert(transport, request):
        service.hosts.add(request.url.host)
        request.url = request.url.copy_with(scheme="http", host="127.0.0.1", port=service.server_port)
        return send(transport, request)

    monkeypatch.setattr("httpx._client.get_environment_proxies", dict)
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", divert)
    return service
