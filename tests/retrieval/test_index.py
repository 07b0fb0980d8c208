import json

import pytest

from drkqg.errors import DrkqgError, SourceError
from drkqg.retrieval import index
from drkqg.retrieval.documents import read_document
from drkqg.retrieval.index import MANIFEST, DocumentSource, IndexSource, build_index


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes" / "fruit").mkdir(parents=True)
    (folder / "pear.txt").write_text("Pears ripen in autumn.")
    (folder / "plum.txt").write_text("Plums ripen in summer.")
    return folder.parent


@pytest.fixture
def out(tmp_path):
    return tmp_path / "index"


def ripening(source):
    return {passage.title: passage.text for passage in source.search("ripen")}


def test_only_changed_added_and_deleted_files_are_dealt_with(notes, out, monkeypatch):
    (notes / "fig.txt").write_text("Figs ripen twice.")
    build_index(notes, out)
    (notes / "fruit/pear.txt").write_text("Pears ripen off the tree.")
    (notes / "fruit/plum.txt").unlink()
    (notes / "quince.md").write_text("Quinces ripen late.")
    read = []
    monkeypatch.setattr(index, "read_document", lambda path, name: read.append(name) or read_document(path, name))
    assert build_index(notes, out).passages == 3
    assert read == ["fruit/pear.txt", "quince.md"]
    assert ripening(IndexSource(out)) == {
        "fig.txt": "Figs ripen twice.",
        "fruit/pear.txt": "Pears ripen off the tree.",
        "quince.md": "Quinces ripen late.",
    }


def test_a_running_source_picks_up_changes(notes, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "RECHECK_SECONDS", 0)
    source = DocumentSource(notes, tmp_path / "data")
    (notes / "fruit/plum.txt").rename(notes / "damson.txt")
    assert set(ripening(source)) == {"fruit/pear.txt", "damson.txt"}
    notes.rename(tmp_path / "elsewhere")
    with pytest.raises(SourceError, match="no longer be read"):
        source.search("ripen")


def test_unreadable_files_are_named_and_the_rest_indexed(notes, out, caplog):
    (notes / "half.jsonl").write_text('{"title": "Half", "text": "Dates ripen."}\n{"title": ')
    for name in ("bad.pdf", "old.doc", ".hidden.txt", "~$lock.docx"):
        (notes / name).write_text("Sloes ripen.")
    for _ in range(2):
        report = build_index(notes, out)
        assert (report.files, set(report.skipped)) == (2, {"bad.pdf", "half.jsonl"})
    assert all(name in caplog.text for name in ("bad.pdf", "half.jsonl, line 2", "old.doc"))
    assert set(ripening(IndexSource(out))) == {"fruit/pear.txt", "fruit/plum.txt"}


@pytest.mark.parametrize("stop", [KeyboardInterrupt, DrkqgError])
def test_a_build_that_stops_leaves_the_old_index_whole(notes, corpus, out, monkeypatch, stop):
    def stopping(path, name):
        yield from read_document(path, name)
        raise stop

    build_index(notes, out)
    before = ripening(IndexSource(out))
    with monkeypatch.context() as patch, pytest.raises(stop):
        patch.setattr(index, "read_document", stopping)
        build_index(corpus, out)
    assert len(before) == 2 and ripening(IndexSource(out)) == before
    assert not IndexSource(out).search("lighthouse")
    build_index(corpus, out)
    assert IndexSource(out).search("lighthouse") and not ripening(IndexSource(out))


def test_an_index_that_was_never_finished_says_so(tmp_path, out):
    (tmp_path / "empty.txt").touch()
    with pytest.raises(DrkqgError, match="holds no text"):
        build_index(tmp_path / "empty.txt", out)
    with pytest.raises(DrkqgError, match="never finished"):
        IndexSource(out)


def test_another_format_is_refused_until_it_is_rebuilt(notes, out):
    build_index(notes, out)
    (out / MANIFEST).write_text(json.dumps(json.loads((out / MANIFEST).read_text()) | {"version": 99}))
    with pytest.raises(DrkqgError, match="format 99"):
        IndexSource(out)
    assert build_index(notes, out).passages == 2


@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), lambda path: path.unlink()])
def test_a_damaged_index_is_refused_and_not_read_as_empty(notes, out, damage):
    build_index(notes, out)
    damage(out / index.TANTIVY / "meta.json")
    with pytest.raises(DrkqgError, match="damaged"):
        IndexSource(out)


def test_a_folder_of_other_things_is_not_written_to(notes, corpus):
    with pytest.raises(DrkqgError, match="other than an index"):
        build_index(corpus, notes)
    assert [path.name for path in notes.iterdir()] == ["fruit"]


def test_chinese_is_searched_without_spaces(tmp_path, out):
    (path := tmp_path / "birds.txt").write_text("白鷺是一种水鸟。", encoding="utf-8")
    build_index(path, out)
    assert [passage.text for passage in IndexSource(out).search("什么是白鷺")] == ["白鷺是一种水鸟。"]
