"""A visitor with no browser and no Gradio client: only the HTTP calls that anyone can make."""

import json

import httpx

from drkqg.study.records import random_id


class RefusedError(Exception):
    pass


class PlainClient:
    def __init__(self, url):
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)  # Loopback, without TLS.
        self.session = random_id()
        self.config = self.http.get("config").json()

    def api(self, name, *data):
        return self._call(next(event for event in self.config["dependencies"] if event["api_name"] == name), data)

    def submit(self, panel, **fields):
        """Send a form to the panel with this element id, and get its view."""
        (component,) = (each["id"] for each in self.config["components"] if each["props"].get("elem_id") == panel)
        (event,) = (event for event in self.config["dependencies"] if [component, "submit"] in event["targets"])
        return self._call(event, [], {"fields": fields})

    def _call(self, event, data, event_data=None):
        call = {"fn_index": event["id"], "data": data, "event_data": event_data, "session_hash": self.session}
        self.http.post("gradio_api/queue/join", json=call).raise_for_status()
        lines = self.http.get("gradio_api/queue/data", params={"session_hash": self.session}).text.split("\n")
        messages = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
        (result,) = (message for message in messages if message["msg"] == "process_completed")
        if not result["success"]:
            raise RefusedError(result["output"]["error"])
        return result["output"]["data"][0]
