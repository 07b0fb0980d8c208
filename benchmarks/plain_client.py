"""A visitor with no browser and no Gradio client: only the HTTP calls that anyone can make."""

import json
from typing import Any

import httpx

from drkqg.study.records import random_id


class RefusedError(Exception):
    pass


class PlainClient:
    def __init__(self, url: str, address: str | None = None) -> None:
        """With an `address`, the calls look as if a proxy on this machine had relayed them from there."""
        headers = {"X-Forwarded-For": address} if address else {}
        # Loopback, without TLS.
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)
        self.session = random_id()
        self.config = self.http.get("config").json()

    def api(self, name: str, *data: Any) -> Any:
        return self.outputs(name, *data)[0]

    def outputs(self, name: str, *data: Any) -> list[Any]:
        return self._call(next(event for event in self.config["dependencies"] if event["api_name"] == name), data)

    def submit(self, panel: str, **fields: Any) -> dict[str, Any]:
        """Send a form to the panel with this element id, and get its view."""
        (component,) = (each["id"] for each in self.config["components"] if each["props"].get("elem_id") == panel)
        (event,) = (event for event in self.config["dependencies"] if [component, "submit"] in event["targets"])
        return self._call(event, [], {"fields": fields})[0]

    def upload(self, name: str, content: bytes) -> httpx.Response:
        return self.http.post("gradio_api/upload", files={"files": (name, content)})

    def _call(self, event: dict[str, Any], data: Any, event_data: Any = None) -> list[Any]:
        call = {"fn_index": event["id"], "data": data, "event_data": event_data, "session_hash": self.session}
        joined = self.http.post(
            "gradio_api/queue/join", content=json.dumps(call), headers={"Content-Type": "application/json"}
        )
        if joined.is_client_error:
            raise RefusedError(joined.text)
        joined.raise_for_status()
        lines = self.http.get("gradio_api/queue/data", params={"session_hash": self.session}).text.split("\n")
        messages = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
        (result,) = (message for message in messages if message["msg"] == "process_completed")
        if not result["success"]:
            raise RefusedError(result["output"]["error"])
        return result["output"]["data"]
