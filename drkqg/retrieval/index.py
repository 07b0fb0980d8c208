"""An index on disk: building it, keeping it up to date with its documents, and opening it.

Its folder holds a manifest and a tantivy index. A build is one tantivy transaction, so the old index stays whole,
and searchable, until the new one is.
"""

import hashlib
import logging
import os
import shutil
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import tantivy
from pydantic import BaseModel, ValidationError
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from drkqg.dialogue import Passage
from drkqg.errors import DrkqgError, SourceError
from drkqg.retrieval.bm25 import SCHEMA, Bm25Source, as_document, open_tantivy
from drkqg.retrieval.documents import SUFFIXES, is_document, read_document

FORMAT_VERSION = 1
MANIFEST = "drkqg-index.json"
TANTIVY = "passages"
WRITER_BYTES = 256_000_000
RECHECK_SECONDS = 5.0

log = logging.getLogger(__name__)


class IndexReport(BaseModel):
    files: int
    passages: int
    skipped: dict[str, str]  # The cause, by the name of each file that could not be read.


class _Manifest(BaseModel):
    version: int
    stamps: dict[str, str] = {}  # Each file's stamp when it was read, by name.
    skipped: dict[str, str] = {}


def build_index(path: str | Path, out: str | Path) -> IndexReport:
    """Index a document or a folder of them. If `out` is an index already, read only what has changed."""
    path, out = Path(path), Path(out)
    try:
        files, others = _list_files(path)
        if others:
            log.warning("Left out %d files of kinds that cannot be read, such as %s.", len(others), others[0])
        report = _update(files, out)
    except OSError as error:
        raise DrkqgError(f"Cannot index {path} into {out}: {error.strerror or error}.") from error
    _warn_of(report.skipped.values())
    return report


class IndexSource(Bm25Source):
    """A folder made by `build_index`. A later build shows up without a restart."""

    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder)
        manifest = _read_manifest(folder)
        again = "run `drkqg index` again"
        if manifest.version != FORMAT_VERSION:
            raise DrkqgError(f"{folder} is an index of format {manifest.version}, not {FORMAT_VERSION}: {again}.")
        if not manifest.stamps:
            raise DrkqgError(f"The index in {folder} was never finished: {again}.")
        super().__init__(folder.absolute().name, _open(folder))


class DocumentSource:
    """Documents that are indexed on first use, and again whenever they change."""

    def __init__(self, path: Path, data_dir: Path) -> None:
        self._path = path.resolve()
        self.name = self._path.name
        self._folder = data_dir / "indexes" / hashlib.sha256(bytes(self._path)).hexdigest()[:16]
        self._skipped = build_index(path, self._folder).skipped
        self._index = _open(self._folder)
        self._checked = time.monotonic()
        self._lock = threading.Lock()

    def search(self, query: str) -> list[Passage]:
        return self.follow_up(query, ())

    def follow_up(self, query: str, titles: Sequence[str]) -> list[Passage]:
        with self._lock:
            if time.monotonic() - self._checked >= RECHECK_SECONDS:
                try:
                    skipped = _update(_list_files(self._path)[0], self._folder).skipped
                except (DrkqgError, OSError) as error:
                    log.warning("%s", error)  # The details name paths, which are not for visitors.
                    raise SourceError(f"{self.name} has changed and can no longer be read.") from error
                _warn_of(cause for name, cause in skipped.items() if name not in self._skipped)
                self._skipped = skipped
                self._index.reload()
                self._checked = time.monotonic()
        return Bm25Source(self.name, self._index).follow_up(query, titles)


def _list_files(path: Path) -> tuple[dict[str, Path], list[str]]:
    """The documents by name, and the names of other files. Hidden files and Word's lock files are neither."""
    if not path.exists():
        raise DrkqgError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return {path.name: path}, []
    files: dict[str, Path] = {}
    for parent, folders, names in os.walk(path):
        folders[:] = [
            name for name in folders if not name.startswith(".") and not Path(parent, name, MANIFEST).exists()
        ]
        visible = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        files |= {bytes(file.relative_to(path)).decode(errors="replace"): file for file in visible if file.is_file()}
    documents = {name: file for name, file in sorted(files.items()) if is_document(file)}
    if not documents:
        raise DrkqgError(f"{path} holds no documents: the kinds that can be read are {', '.join(SUFFIXES)}.")
    return documents, sorted(files.keys() - documents.keys())


def _update(files: dict[str, Path], out: Path) -> IndexReport:
    old = _prepare(out)
    new = _Manifest(version=FORMAT_VERSION, stamps={name: _stamp(file) for name, file in files.items()})
    unchanged = {name for name, stamp in new.stamps.items() if old.stamps.get(name) == stamp}
    new.skipped = {name: cause for name, cause in old.skipped.items() if name in unchanged}
    index = _open(out)
    if new.stamps != old.stamps:
        try:
            writer = index.writer(WRITER_BYTES, num_threads=1)
        except ValueError as error:
            raise DrkqgError(f"Cannot write to {out}: another process may be indexing into it.") from error
        try:
            kept = tantivy.Query.term_set_query(SCHEMA, "file", list(unchanged))
            writer.delete_documents_by_query(tantivy.Query.all_query().and_must_not_match(kept))
            new.skipped |= _add(writer, {name: file for name, file in files.items() if name not in unchanged})
            if len(new.skipped) == len(files):
                raise DrkqgError(" ".join(list(new.skipped.values())[:3]))
            writer.commit()
            _write_manifest(out, new)
        finally:
            writer.wait_merging_threads()  # Also drops whatever was not committed.
        index.reload()
    return IndexReport(files=len(files) - len(new.skipped), passages=index.searcher().num_docs, skipped=new.skipped)


def _add(writer: tantivy.IndexWriter, files: dict[str, Path]) -> dict[str, str]:
    """Add the files that can be read, and return the cause for each of the others."""
    skipped, count = {}, 0
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("files, {task.description}"), TimeElapsedColumn()
    with Progress("Indexing", *columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task("0 passages", total=len(files))
        for name, file in files.items():
            try:
                for passage in read_document(file, name):
                    writer.add_document(as_document(passage, name))
                    if (count := count + 1) % 1000 == 0:
                        progress.update(task, description=f"{count:,} passages")
            except DrkqgError as error:
                writer.delete_documents_by_term("file", name)
                skipped[name] = str(error)
            progress.update(task, advance=1, description=f"{count:,} passages")
    return skipped


def _warn_of(causes: Iterable[str]) -> None:
    for cause in causes:
        log.warning("Skipped: %s", cause)


def _stamp(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _prepare(out: Path) -> _Manifest:
    """The manifest of what `out` holds, starting afresh unless that is an index of this format."""
    if (out / MANIFEST).exists():
        if (manifest := _read_manifest(out)).version == FORMAT_VERSION and _has_tantivy(out):
            return manifest
        shutil.rmtree(out / TANTIVY, ignore_errors=True)
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DrkqgError(f"{out} holds something other than an index: choose a new or empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    _write_manifest(out, manifest := _Manifest(version=FORMAT_VERSION))
    (out / TANTIVY).mkdir()
    open_tantivy(str(out / TANTIVY))
    return manifest


def _open(folder: Path) -> tantivy.Index:
    with suppress(ValueError):
        if _has_tantivy(folder):  # Opening would otherwise make an empty one.
            return open_tantivy(str(folder / TANTIVY))
    raise DrkqgError(f"The index in {folder} is damaged: delete it and index again.")


def _has_tantivy(folder: Path) -> bool:
    return (folder / TANTIVY / "meta.json").exists()


def _read_manifest(folder: Path) -> _Manifest:
    try:
        return _Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        raise DrkqgError(f"{folder} has no readable {MANIFEST}: make an index with `drkqg index`.") from error


def _write_manifest(folder: Path, manifest: _Manifest) -> None:
    draft = folder / f"{MANIFEST}.new"
    draft.write_text(manifest.model_dump_json(), encoding="utf-8")
    draft.replace(folder / MANIFEST)
