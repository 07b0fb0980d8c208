"""A loopback server that takes a Space's files as the Hugging Face Hub does, and breaks off every download."""

import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.paths, self.files, self.large_files = [], {}, {}
        self.created = self.refusal = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def run(self, *arguments, **variables):
        """Run `drkqg` with this as its Hub."""
        env = os.environ | {"HF_ENDPOINT": self.url, "HF_HUB_DISABLE_XET": "1", "HF_TOKEN": "made-up"} | variables
        command = [sys.executable, "-m", "drkqg", *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.paths.append(path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if hub.refusal:
            return self.reply({"error": hub.refusal}, 402)
        if path.endswith("/repos/create"):
            hub.created = json.loads(body)
            return self.reply({"url": f"{hub.url}/spaces/ann/bot"})
        if path.endswith("/tree/main"):
            return self.reply([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in hub.files])
        if path.endswith("/preupload/main"):
            modes = {file["path"]: "lfs" if file["size"] > 10**6 else "regular" for file in json.loads(body)["files"]}
            return self.reply(
                {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]}
            )
        if path.endswith("/objects/batch"):
            objects = json.loads(body)["objects"]
            uploads = [each | {"actions": {"upload": {"href": f"{hub.url}/lfs/{each['oid']}"}}} for each in objects]
            return self.reply({"transfer": "basic", "objects": uploads})
        if path.startswith("/lfs/"):
            hub.large_files[path.removeprefix("/lfs/")] = body
        if path.endswith("/commit/main"):
            self.commit(map(json.loads, body.splitlines()))
            return self.reply({"commitUrl": f"{hub.url}/spaces/ann/bot/commit/{'0' * 40}", "commitOid": "0" * 40})
        return None if "/models/" in path or "/resolve/" in path else self.reply({})

    do_POST = do_PUT = do_HEAD = do_GET

    def commit(self, lines):
        for line in lines:
            file = line["value"]
            if line["key"] == "file":
                self.server.files[file["path"]] = base64.b64decode(file["content"])
            elif line["key"] == "lfsFile":
                self.server.files[file["path"]] = self.server.large_files[file["oid"]]
            elif line["key"] == "deletedFile":
                del self.server.files[file["path"]]

    def reply(self, content, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass
