"""A loopback server that answers like Wikipedia's API and like SearXNG, records its requests and fails on demand."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from drkqg.text import words
from tests.retrieval.articles import ARTICLES


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api = f"{self.url}/w/api.php"
        self.requests = []  # The parameters of each, and its User-Agent.
        self.fault = None  # Called with the handler. If it returns true, it has answered.
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def whole_articles_read(self):
        return [params["titles"] for params in self.requests if "exsectionformat" in params]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.params = dict(parse_qsl(url.query))
        self.server.requests.append(self.params | {"User-Agent": self.headers["User-Agent"]})
        with suppress(ConnectionError):
            if not (self.server.fault and self.server.fault(self)):
                self.reply(200, json.dumps((searxng if url.path == "/search" else mediawiki)(self.params)))

    def reply(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())
        return True

    def hang(self):
        return self.server.closing.wait()

    def drip(self):
        self.reply(200)
        while not self.server.closing.wait(0.02):
            self.wfile.write(b" ")
        return True

    def log_message(self, *arguments):
        pass


def matching(query, needed):
    terms = set(words(query))
    shared = {title: len(terms & set(words(f"{title} {text}"))) for title, text in ARTICLES.items()}
    return sorted((title for title in ARTICLES if shared[title] >= needed(len(terms))), key=lambda t: -shared[t])


def mediawiki(params):
    if "exsectionformat" in params:
        title = params["titles"]
        return {"query": {"pages": {"1": {"pageid": 1, "ns": 0, "title": title, "extract": ARTICLES[title]}}}}
    if "gsrsearch" in params:
        relaxed = params.get("gsrqdprofile") == "perfield_builder_relaxed"
        titles = matching(params["gsrsearch"], lambda n: n if not relaxed or n <= 3 else n - 1 if n <= 5 else n // 2)
    else:
        titles = params["titles"].split("|")
    pages = [
        {"ns": 0, "title": title, "index": index}
        | ({"extract": ARTICLES[title].partition("\n\n==")[0]} if title in ARTICLES else {"missing": True})
        for index, title in enumerate(titles, start=1)
    ]
    return {"query": {"rightsinfo": {"url": "", "text": ""}} | ({"pages": pages[::-1]} if pages else {})}


def searxng(params):
    results = [
        {"title": title, "url": "https://example.org/" + title.replace(" ", "_"), "content": line}
        for title in matching(params["q"], lambda n: 2)
        for line in ARTICLES[title].splitlines()
        if line and not line.startswith("==")
    ]
    return {"results": results, "unresponsive_engines": []}
