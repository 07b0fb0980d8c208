"""What a visitor can and cannot get over plain HTTP, where no button is hidden."""

import json
import re

import pytest
from gradio_client import Client

from benchmarks.driver import Server
from benchmarks.plain_client import PlainClient, RefusedError
from drkqg.study.store import Store
from tests.study.helpers import MARKUP, rows, scores

SECRET = "sécret"
OWNER_ACTIONS = ["report", "csv", "jsonl", "dialogues"]
STUDY = """
sessions_per_topic = 9
compare = true
systems = [{ name = "system-alpha" }, { name = "system-omega", source = [] }]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "study.toml").write_text(STUDY)
    with Server(folder, "--study", folder / "study.toml", env={"DRKQG_OWNER_SECRET": SECRET}) as server:
        yield server


def stored(server, word):
    return [row for row in rows(Store(server.data_dir)) if word in row["user"]]


def test_rate_through_the_gradio_client(server):
    client = Client(server.url, verbose=False)
    turn_id = client.predict("Who walked on the Moon first?", api_name="/chat")["turn_id"]
    client.predict(turn_id, "ann", scores(1), api_name="/rate")
    client.predict(turn_id, "ann", scores(0.5), api_name="/rate")
    colleague = PlainClient(server.url)
    colleague.api("rate", turn_id, "bo", scores(0))
    assert [(row["rater"], row["engaging"]) for row in stored(server, "walked")] == [("ann", 0.5), ("bo", 0)]
    for arguments in [("made up", "bo", scores()), (turn_id, "", scores()), (turn_id, "bo", scores(2))]:
        with pytest.raises(RefusedError, match=r"turn|rater's id|0, 0\.5 or 1"):
            colleague.api("rate", *arguments)


def test_a_chat_is_stored_only_as_far_as_it_is_rated(server):
    client = PlainClient(server.url)
    turn_id = client.api("chat", "Tell me about the Moon, xylophone")["turn_id"]
    client.api("chat", "Tell me more, zeppelin")

    def on_disk(word):
        return any(word in file.read_bytes() for file in server.data_dir.rglob("*") if file.is_file())

    assert not on_disk(b"xylophone")
    client.api("rate", turn_id, "ann", scores())
    assert on_disk(b"xylophone")
    assert not on_disk(b"zeppelin")


def test_a_visitor_cannot_read_anothers_chat(server):
    ann, other = PlainClient(server.url), PlainClient(server.url)
    record = ann.api("chat", "Is the Moon made of marzipan?")
    ann.api("rate", record["turn_id"], "ann", scores())
    assert "marzipan" in ann.submit("sharing", action="json")["download"][1]

    other.api("chat", "Hello")
    answers = [other.api("rate", record["turn_id"], "other", scores())]
    for known in (record["turn_id"], record["id"], "", "%"):
        for panel in ("sharing", "shared", "rating", "study"):
            for action in ("open", "preview", "json", "share"):
                answers.append(other.submit(panel, action=action, turn=known, link=known, rater=known))
    assert "marzipan" not in json.dumps(answers)
    assert "not in this conversation" in other.submit("sharing", action="share", turn=record["turn_id"])["error"]


def test_a_link_shows_what_was_previewed_and_only_its_key_revokes_it(server):
    ann, reader = PlainClient(server.url), PlainClient(server.url)
    turn_id = ann.api("chat", "Tell me about the Moon")["turn_id"]
    ann.api("chat", "An afterthought")
    token, key = re.search(
        r"link=(\w+)&amp;key=(\w+)", ann.submit("sharing", action="share", turn=turn_id)["html"]
    ).groups()
    page = reader.submit("shared", action="open", link=token)["html"]
    assert "Tell me about the Moon" in page
    assert "afterthought" not in page
    assert key not in page
    assert reader.submit("shared", action="revoke", link=token, key=token)["error"]
    assert reader.submit("shared", action="open", link=token)["html"] == page
    assert "erased" in reader.submit("shared", action="revoke", link=token, key=key)["html"]
    assert reader.submit("shared", action="json", link=token)["download"] is None


@pytest.mark.parametrize("action", OWNER_ACTIONS)
def test_reports_and_exports_need_the_secret(server, action):
    client = PlainClient(server.url)
    turn_id = client.api("chat", "Is the Moon made of nougat?")["turn_id"]
    assert not client.submit("rating", turn=turn_id, right_query="nougat", comment=MARKUP, **scores("0"))["error"]
    assert not client.submit("owner", action=action, secret=SECRET)["error"]
    for secret in ("", "secret", SECRET + " ", None):
        view = client.submit("owner", action=action, secret=secret)
        assert (view["error"], view["html"], view["download"]) == ("That is not the owner secret.", None, None)


def test_a_comment_stays_text_in_the_report(server):
    client = PlainClient(server.url)
    client.submit("rating", turn=client.api("chat", "The Moon")["turn_id"], comment=f"note: {MARKUP}", **scores("0"))
    page = client.submit("owner", action="report", secret=SECRET)["html"]
    assert "note: &lt;img" in page
    assert "<img" not in page


@pytest.mark.parametrize("action", OWNER_ACTIONS)
def test_with_no_secret_nobody_gets_in(echo_server, action):
    for secret in ("", "None", None):
        view = PlainClient(echo_server.url).submit("owner", action=action, secret=secret)
        assert "nobody gets in" in view["error"]
        assert view["html"] is view["download"] is None


def test_the_stored_files_and_the_secret_are_not_served(server):
    client = PlainClient(server.url)
    client.api("rate", client.api("chat", "The Moon")["turn_id"], "ann", scores())
    client.submit("owner", action="csv", secret=SECRET)
    for file in (server.data_dir / "drkqg.sqlite", next(server.data_dir.glob("backup/replies/*"))):
        assert client.http.get(f"gradio_api/file={file}").status_code == 403
    assert not any(file.is_file() for file in (server.data_dir / "tmp").rglob("*.csv"))
    assert "cret" not in re.sub("[sS]ecret", "", client.http.get("config").text + client.http.get("owner").text)


def test_nothing_sent_to_a_rater_tells_the_systems_apart(server):
    client = PlainClient(server.url)
    place = {"workerId": "A1", "conversation": "0", "position": "0"}
    views = [
        client.submit("study", action="consent", **place),
        client.submit("study", action="send", message="How far away is the Moon?", **place),
    ]
    assert "Reply B" in views[-1]["html"]
    sent = json.dumps(views) + client.http.get("config").text + client.http.get("study").text
    assert "system-alpha" not in sent
    assert "system-omega" not in sent
    replies = re.findall(r'<p class="reply"(.*?)>(.*?)</p>', views[-1]["html"], re.DOTALL)
    assert len({attributes for attributes, _ in replies}) == 1
    assert not any("<" in text for _, text in replies)


def test_links_from_crowd_platforms(server):
    client = PlainClient(server.url)
    preview = client.submit("study", action="consent", assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE")
    assert "Accept the HIT" in preview["html"]
    assert "placeholder" in client.submit("study", action="open", PROLIFIC_PID="{{%PROLIFIC_PID%}}")["error"]
    client.submit("study", action="consent", workerId="A2")
    assert "Your topic" in PlainClient(server.url).submit("study", action="open", workerId="A2")["html"]
    assert "I agree" in client.submit("study", action="open", workerId="A3")["html"]
