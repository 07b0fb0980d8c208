"""The database and its backup folder, kept in step. It knows how to save a record, not what any record means."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, Table, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.orm import Session

from drkqg.errors import DrkqgError
from drkqg.study.backup import Backup
from drkqg.study.records import Record, stamp_now

log = logging.getLogger(__name__)

SQLITE_FILE = "drkqg.sqlite"
BACKUP_FOLDER = "backup"
NEEDS_DURABLE_PLACE = (
    "A Space loses its disk at every restart, so ratings need a durable place: mount a Storage Bucket in the Space's "
    "settings and set DRKQG_BACKUP_DIR to its path, or set DRKQG_DATABASE to a PostgreSQL URL."
)

# One writer at a time, across threads and processes, so that what a transaction has read stays true until it commits.
WRITE_LOCK = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(hashtext('drkqg'))"}
FAILURES = (DBAPIError, PoolTimeoutError, OSError)


class Transaction(Session):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.saved: list[Record] = []

    def save(self, record: Record) -> None:
        """Add the record, or replace the one with its id."""
        earlier = self.get(type(record), record.id)
        record.stamp = max(stamp_now(), earlier.stamp + 1 if earlier else 0)  # A clock may be set back.
        self.merge(record)
        self.saved.append(record)


class Store:
    def __init__(self, data_dir: Path, database: str | None = None, backup_dir: Path | None = None) -> None:
        """Open the database, migrate it, and restore from the backup whatever it lacks."""
        self.backup = Backup(backup_dir or data_dir / BACKUP_FOLDER)
        on_space = bool(os.environ.get("SPACE_ID"))  # Where the disk is wiped at every restart.
        self.durable = not on_space or bool(database or backup_dir)
        if on_space and backup_dir and not _is_mounted(backup_dir):
            log.warning("%s is not on a mounted bucket, so it will not outlive a restart of this Space.", backup_dir)
        try:
            self.engine = _postgresql(database) if database else _sqlite(data_dir)
            with self._locked() as transaction:
                connection = transaction.connection()
                migrations = Config(attributes={"connection": connection})
                migrations.set_main_option("script_location", "drkqg.study:migrations")
                command.upgrade(migrations, "head")
                restored = sum(self.backup.reconcile(table, connection) for table in Record.metadata.sorted_tables)
        except CommandError as error:
            raise DrkqgError("The database was written by a newer DRKQG or by another program.") from error
        except FAILURES as error:
            flags = f"{'--database' if database else '--data-dir'} and --backup-dir"
            raise DrkqgError(f"The storage for ratings cannot be opened ({_cause(error)}): check {flags}.") from error
        if restored:
            log.info("Restored %d records from %s.", restored, self.backup.folder)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with _failing_plainly(), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """When the block ends without an error, what it saved is on disk, in both the backup and the database."""
        with _failing_plainly(), self._locked() as transaction:
            yield transaction
            transaction.flush()
            for record in transaction.saved:
                table = cast(Table, record.__table__)
                self.backup.write(table, {column.name: getattr(record, column.name) for column in table.columns})

    def erase_backup(self, replaced: Record) -> None:
        """Remove the file of a record that a later one has replaced."""
        with _failing_plainly():
            self.backup.erase(cast(Table, replaced.__table__), replaced.id, replaced.stamp)

    @contextmanager
    def _locked(self) -> Iterator[Transaction]:
        with Transaction(self.engine) as transaction:
            transaction.execute(text(WRITE_LOCK[self.engine.dialect.name]))
            yield transaction
            transaction.commit()


def _is_mounted(folder: Path) -> bool:
    folder = folder.resolve()
    return any(os.path.ismount(place) for place in (folder, *folder.parents[:-1]))


def _sqlite(data_dir: Path) -> Engine:
    data_dir.mkdir(parents=True, exist_ok=True)
    url = URL.create("sqlite", database=str(data_dir / SQLITE_FILE))
    engine = create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        # Readers never block the writer, a commit waits for the disk, and a revoked snapshot is overwritten.
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")

    return engine


def _postgresql(database: str) -> Engine:
    try:
        url = make_url(database)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise DrkqgError("--database takes a URL like postgresql://USER:PASSWORD@HOST/NAME.")
    url = url.set(drivername="postgresql+psycopg")
    # A server that vanishes without closing its connections would otherwise be waited for, for hours.
    patience = {"connect_timeout": 10, "tcp_user_timeout": 10_000, "keepalives_idle": 10, "keepalives_interval": 2}
    return create_engine(url, connect_args=patience, pool_pre_ping=True, hide_parameters=True)


@contextmanager
def _failing_plainly() -> Iterator[None]:
    """The cause can name hosts and paths, so it goes to the operator's log and not to a visitor."""
    try:
        yield
    except FAILURES as error:
        log.error("The storage failed: %s.", _cause(error))
        raise DrkqgError("The storage is full or cannot be reached just now; please try again.") from error


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
