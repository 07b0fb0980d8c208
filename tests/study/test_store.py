import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from drkqg.errors import DrkqgError
from drkqg.study import shares
from drkqg.study.ratings import Verdict
from drkqg.study.records import Record
from drkqg.study.store import Store
from tests.study.helpers import advance, exported, rate, rows, scores, study, turn, work


def test_the_migrations_build_the_declared_tables(storage):
    with storage.open().engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Record.metadata) == []


def test_rating_again_replaces_only_that_raters_score(storage):
    store = storage.open()
    rate(store, rater="ann", score=1, comment="first")
    rate(store, rater="bo", score=0.5)
    rate(store, rater="ann", score=0)
    assert [(row["rater"], row["engaging"], row["comment"]) for row in rows(store)] == [("bo", 0.5, ""), ("ann", 0, "")]


def test_a_later_rating_wins_though_the_clock_was_set_back(storage, monkeypatch):
    store = storage.open()
    rate(store, score=1)
    monkeypatch.setattr("drkqg.study.store.stamp_now", lambda: 1)
    rate(store, score=0)
    storage.delete_database()
    assert [row["engaging"] for row in rows(storage.open())] == [0]


def test_an_empty_database_is_restored_whole(storage):
    store = storage.open()
    rate(store, score=1)
    rate(store, score=0, turns=[turn("白鷺\0 Dvořák")], turn_id="other", right_query="")
    rate(store, score=0.5, comment="changed\r\nmy mind")
    kept, revoked = shares.share(store, [turn("kept")]), shares.share(store, [turn("revoked")])
    shares.revoke(store, revoked)
    running = study(store, conversations_per_rater=1)
    code = work(running, "ann")[-1].completion_code
    for _ in range(4):
        advance(running, "bo")
    before, step = exported(store, "csv"), running.step("bo")

    storage.delete_database()
    store = storage.open()
    assert exported(store, "csv") == before
    assert study(store).step("bo") == step
    assert study(store, conversations_per_rater=1).step("ann").completion_code == code
    assert shares.shared_turns(store, shares.token_of(kept)) == [turn("kept")]
    with pytest.raises(DrkqgError, match="revoked"):
        shares.shared_turns(store, shares.token_of(revoked))


def test_a_revocation_holds_even_where_the_snapshots_file_survives(storage, tmp_path):
    store = storage.open()
    key = shares.share(store, [turn("a private matter")])
    shutil.copytree(store.backup.folder, tmp_path / "copy")
    shares.revoke(store, key)
    assert not any("private" in file.read_text() for file in store.backup.folder.rglob("*.json"))

    shutil.copytree(tmp_path / "copy", store.backup.folder, dirs_exist_ok=True)
    storage.delete_database()
    with pytest.raises(DrkqgError, match="revoked"):
        shares.shared_turns(storage.open(), shares.token_of(key))


def test_a_links_token_does_not_revoke_it(store):
    token = shares.token_of(shares.share(store, [turn()]))
    with pytest.raises(DrkqgError):
        shares.revoke(store, token)
    assert shares.shared_turns(store, token) == [turn()]


def test_a_new_backup_folder_gets_the_records_from_before_it(storage):
    store = storage.open()
    rate(store)
    before = exported(store)
    shutil.rmtree(store.backup.folder)
    storage.open()
    storage.delete_database()
    assert exported(storage.open()) == before


def test_a_rating_that_cannot_be_backed_up_is_refused_and_not_kept(storage):
    store = storage.open()
    (store.backup.folder / "ratings").rmdir()
    with pytest.raises(DrkqgError, match="storage"):
        rate(store)
    assert rows(store) == []
    (store.backup.folder / "ratings").mkdir()
    rate(store)
    assert len(rows(store)) == 1


@pytest.mark.parametrize("storage", ["postgresql"], indirect=True)
def test_the_store_outlives_a_database_that_goes_away(storage, postgres):
    store = storage.open()
    rate(store, rater="before")
    postgres.stop()
    try:
        with pytest.raises(DrkqgError, match="cannot be reached"):
            rate(store, rater="during")
        with pytest.raises(DrkqgError, match=r"cannot be opened.*refused"):
            storage.open()
    finally:
        postgres.start()
    rate(store, rater="after")
    assert [row["rater"] for row in rows(store)] == ["before", "after"]


@pytest.mark.parametrize(("content", "cause"), [("{", "damaged"), (json.dumps({"version": 2}), "newer DRKQG")])
def test_a_backup_file_that_cannot_be_read_is_named(tmp_path, store, content, cause):
    (store.backup.folder / "ratings" / "ab-1.json").write_text(content)
    with pytest.raises(DrkqgError, match=rf"ab-1\.json.*{cause}"):
        Store(tmp_path / "data")


def test_a_database_from_a_newer_release_is_left_alone(tmp_path, store):
    with store.engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(DrkqgError, match="newer DRKQG"):
        Store(tmp_path / "data")


@pytest.mark.parametrize("url", ["ratings.db", "mysql://127.0.0.1/ratings"])
def test_only_a_postgresql_url_is_taken(tmp_path, url):
    with pytest.raises(DrkqgError, match="postgresql://"):
        Store(tmp_path, url)


def test_a_study_on_a_space_needs_a_durable_place(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/drkqg")
    with pytest.raises(DrkqgError, match=r"mount a Storage Bucket.*DRKQG_BACKUP_DIR"):
        study(Store(tmp_path))
    assert study(Store(tmp_path, backup_dir=tmp_path / "bucket")).step("ann").kind == "consent"


@pytest.mark.parametrize(
    "given", [scores(0.7), scores("1"), scores(True), scores(float("nan")), scores(fun=1), {"engaging": 1}, [1], None]
)
def test_scores_off_the_scales_are_refused(given):
    with pytest.raises(DrkqgError, match="score"):
        Verdict(given)


@pytest.mark.parametrize(
    "fields",
    [{"rater": " "}, {"rater": "a\nb"}, {"rater": "a" * 101}, {"rater": 7}, {"comment": "\0"}, {"comment": "a" * 2001}],
)
def test_text_that_cannot_be_stored_is_refused(store, fields):
    with pytest.raises(DrkqgError, match=r"rater's id|comment"):
        rate(store, **fields)
    assert rows(store) == []


def test_the_study_package_needs_neither_torch_nor_gradio():
    script = "import sys, drkqg.study.protocol, drkqg.study.terminal; print({'torch', 'gradio'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_a_save_killed_between_its_backup_and_its_commit_is_completed_at_the_next_start(storage):
    script = f"""
import os, pathlib
from drkqg.study.store import Store, Transaction
from tests.study.helpers import rate
store = Store(pathlib.Path({str(storage.data_dir)!r}), {storage.url!r})
Transaction.commit = lambda self: os.kill(os.getpid(), 9)
rate(store)
"""
    running = storage.open()
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == -9
    assert rows(running) == []
    assert len(rows(storage.open())) == 1
