"""What surrounds an app on a Space, on loopback: a proxy in front of it, and ZeroGPU's scheduler beside it."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

NO_QUOTA = 429, b'{"left": 0, "wait": 3600}'
A_GPU = 200, b'{"idle": false, "nvidiaIndex": 0, "nvidiaUUID": "none", "allowToken": "token"}'
HOP_BY_HOP = {"connection", "transfer-encoding", "host"}


class Surroundings(ThreadingHTTPServer):
    def __init__(self, app_url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.app = httpx.Client(base_url=app_url, timeout=None, trust_env=False)
        self.schedule = NO_QUOTA
        self.scheduler_calls: Counter[str] = Counter()


@contextmanager
def surroundings(app_url: str) -> Iterator[Surroundings]:
    with Surroundings(app_url) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Surroundings

    def do_GET(self) -> None:
        with suppress(ConnectionError, httpx.TransportError):
            self._schedule() if self.path.startswith("/scheduler/") else self._relay()

    def do_POST(self) -> None:
        self.do_GET()

    def _schedule(self) -> None:
        call = self.path.removeprefix("/scheduler/").partition("?")[0]
        self.server.scheduler_calls[call] += 1
        status, body = self.server.schedule if call == "schedule" else (200, b"{}")
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def _relay(self) -> None:
        headers = {name: value for name, value in self.headers.items() if name.lower() not in HOP_BY_HOP}
        headers |= {"X-Forwarded-Host": self.headers["Host"], "X-Forwarded-For": "203.0.113.7, 10.0.0.1"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.app.stream(self.command, self.path, headers=headers, content=body) as response:
            self.send_response_only(response.status_code)
            for name, value in response.headers.multi_items():
                if name not in HOP_BY_HOP:
                    self.send_header(name, value)
            self.end_headers()
            for chunk in response.iter_raw():
                self.wfile.write(chunk)

    def log_message(self, *arguments: object) -> None:
        pass
