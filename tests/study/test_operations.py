"""The running app through a full disk and a database that goes away, and two processes on one database."""

import re
import resource

import pytest

from benchmarks.plain_client import PlainClient, RefusedError
from tests.study.conftest import Storage
from tests.study.helpers import rows, scores


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_reported_and_the_app_recovers(echo_server):
    client = PlainClient(echo_server.url)
    limit = echo_server.process.pid, resource.RLIMIT_FSIZE
    resource.prlimit(*limit, (0, resource.RLIM_INFINITY))  # Every write to a file now fails.
    try:
        turn_id = client.api("chat", "the Moon")["turn_id"]
        with pytest.raises(RefusedError, match="storage is full"):
            client.api("rate", turn_id, "ann", scores())
        assert "storage is full" in client.submit("sharing", action="share", turn=turn_id)["error"]
        assert "disk is full" in client.upload("notes.txt", b"Notes. " * 10_000).text
    finally:
        resource.prlimit(*limit, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert client.api("rate", turn_id, "ann", scores())
    assert not client.submit("sharing", action="share", turn=turn_id)["error"]
    assert client.upload("notes.txt", b"Notes.").is_success


def test_two_processes_share_links_and_outlive_their_database(serve, postgres, tmp_path):
    storage = Storage(tmp_path, postgres)
    one, other = (
        PlainClient(serve("--database", storage.url, "--backup-dir", tmp_path / "backup").url) for _ in range(2)
    )
    turn_id = one.api("chat", "Is the Moon made of marzipan?")["turn_id"]
    made = one.submit("sharing", action="share", turn=turn_id)["html"]
    token, key = re.search(r"link=(\w+)&amp;key=(\w+)", made).groups()
    assert "marzipan" in other.submit("shared", action="open", link=token)["html"]

    postgres.stop()
    try:
        with pytest.raises(RefusedError, match="cannot be reached"):
            one.api("rate", turn_id, "ann", scores())
        assert "cannot be reached" in other.submit("shared", action="open", link=token)["html"]
        assert one.api("chat", "Mars")["status"] == "answered"
    finally:
        postgres.start()
    one.api("rate", turn_id, "ann", scores())
    other.api("rate", turn_id, "bo", scores())
    assert [row["rater"] for row in rows(storage.open())] == ["ann", "bo"]
    other.submit("shared", action="revoke", link=token, key=key)
    assert "revoked" in one.submit("shared", action="open", link=token)["html"]
    storage.close()
