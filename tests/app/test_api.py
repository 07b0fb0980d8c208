import ast
import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from drkqg.dialogue import MAX_MESSAGE_CHARACTERS


def connect(server, **options):
    return closing(Client(server.url, verbose=False, analytics_enabled=False, **options))


def test_chat_returns_the_record_and_each_client_has_its_own_history(echo_server):
    def converse(_):
        with connect(echo_server) as client:
            return [client.predict(message, api_name="/chat") for message in ("the Moon", "Marie Curie")]

    with ThreadPoolExecutor() as pool:
        conversations = list(pool.map(converse, range(3)))
    for first, second in conversations:
        assert (first["turn"], second["turn"], first["id"]) == (0, 1, second["id"])
        assert (second["query"], second["status"]) == ("Marie Curie", "answered")
        assert second["knowledge"][0]["title"] == "Marie Curie"
        assert {"response", "citations", "seconds"} <= second.keys()
    assert len({record["turn_id"] for records in conversations for record in records}) == 6
    assert len({first["id"] for first, _ in conversations}) == 3


@pytest.mark.parametrize(("message", "cause"), [(" ", "empty"), ("a" * (MAX_MESSAGE_CHARACTERS + 1), "2,?000")])
def test_a_bad_message_gets_one_sentence_and_the_conversation_survives(echo_server, message, cause):
    with connect(echo_server) as client:
        client.predict("the Moon", api_name="/chat")
        with pytest.raises(AppError, match=cause):
            client.predict(message, api_name="/chat")
        assert client.predict("Mars", api_name="/chat")["turn"] == 1
    assert "Traceback" not in echo_server.log.read_text()


def test_plain_http_calls_share_no_history(echo_server):
    for _ in range(2):
        call = httpx.post(f"{echo_server.url}gradio_api/call/chat", json={"data": ["Mars"]}).json()
        assert '"turn": 0' in httpx.get(f"{echo_server.url}gradio_api/call/chat/{call['event_id']}", timeout=60).text


def test_a_chat_is_in_no_file_log_or_other_visitors_page(echo_server):
    with connect(echo_server) as client:
        record = client.predict("the Moon, xyzzy", api_name="/chat")
    config = httpx.get(f"{echo_server.url}config")
    assert config.json()["analytics_enabled"] is False
    assert "xyzzy" not in config.text
    for file in filter(lambda path: path.is_file(), [echo_server.log, *echo_server.data_dir.rglob("*")]):
        assert b"xyzzy" not in file.read_bytes()

    # Another visitor, who has somehow learned the turn's id, asks the page to show it.
    [select] = [d["id"] for d in config.json()["dependencies"] if d["api_name"] == "_select"]
    request = {"data": [], "fn_index": select, "session_hash": "other", "event_data": {"turn": record["turn_id"]}}
    httpx.post(f"{echo_server.url}gradio_api/queue/join", json=request)
    answer = httpx.get(f"{echo_server.url}gradio_api/queue/data?session_hash=other", timeout=60).text
    assert "not in this conversation" in answer
    assert "xyzzy" not in answer


def test_a_login_guards_the_api_and_every_page(serve):
    server = serve("--study", "default", env={"DRKQG_AUTH": "ann:correct horse"})
    assert httpx.post(f"{server.url}gradio_api/call/chat", json={"data": ["Mars"]}).status_code == 401
    call = {"fn_index": 0, "data": [], "session_hash": "s"}
    assert httpx.post(f"{server.url}gradio_api/queue/join", json=call).status_code == 401
    for page in ("study", "shared", "owner"):
        assert '"auth_required":true' in httpx.get(server.url + page).text.replace(" ", "")
    with connect(server, auth=("ann", "correct horse")) as client:
        assert client.predict("Mars", api_name="/chat")["status"] == "answered"


def test_mcp_callers_get_the_chat_and_share_no_history(serve):
    url = serve("--mcp").url + "gradio_api/mcp/"

    async def call():
        async with streamable_http_client(url) as (read, write, _), ClientSession(read, write) as session:
            await session.initialize()
            assert {tool.name for tool in (await session.list_tools()).tools} == {"chat", "rate"}
            return (await session.call_tool("chat", {"message": "Marie Curie"})).content[0].text

    for _ in range(2):
        record = ast.literal_eval(asyncio.run(call()))
        assert (record["turn"], record["status"], record["knowledge"][0]["title"]) == (0, "answered", "Marie Curie")
