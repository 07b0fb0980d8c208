"""The backup folder: one small file for each saved record, never rewritten, which is what a mounted bucket suits."""

import json
import os
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, select

from drkqg.errors import DrkqgError

VERSION = 1
FILE_NAME = re.compile(r"([0-9a-f]+)-(\d+)\.json")
RESTORE_BATCH = 500


class Backup:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, table: Table, row: Mapping[Any, Any]) -> None:
        """The file appears whole or not at all."""
        path = self._path(table, row["id"], row["stamp"])
        partial = path.with_suffix(".partial")
        with partial.open("w", encoding="utf-8") as file:
            file.write(json.dumps({"version": VERSION, "record": dict(row)}))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)

    def erase(self, table: Table, record_id: str, stamp: int) -> None:
        self._path(table, record_id, stamp).unlink(missing_ok=True)

    def reconcile(self, table: Table, connection: Connection) -> int:
        """Give the folder and the table each what only the other has, and count the records restored.

        This fills an empty database, and also completes a save that was killed between its file and its commit.
        """
        (self.folder / table.name).mkdir(parents=True, exist_ok=True)
        filed = self._latest_stamps(table)
        stored: dict[str, int] = dict(connection.execute(select(table.c.id, table.c.stamp)).all())
        for record_id, stamp in stored.items():
            if stamp > filed.get(record_id, 0):
                self.write(table, connection.execute(table.select().where(table.c.id == record_id)).mappings().one())

        missing = [record_id for record_id, stamp in filed.items() if stamp > stored.get(record_id, 0)]
        pending = iter(missing)
        while batch := list(islice(pending, RESTORE_BATCH)):
            connection.execute(table.delete().where(table.c.id.in_(batch)))
            connection.execute(table.insert(), [self._read(table, record_id, filed[record_id]) for record_id in batch])
        return len(missing)

    def _path(self, table: Table, record_id: str, stamp: int) -> Path:
        return self.folder / table.name / f"{record_id}-{stamp}.json"

    def _latest_stamps(self, table: Table) -> dict[str, int]:
        latest: dict[str, int] = {}
        for entry in os.scandir(self.folder / table.name):
            if name := FILE_NAME.fullmatch(entry.name):
                latest[name[1]] = max(int(name[2]), latest.get(name[1], 0))
        return latest

    def _read(self, table: Table, record_id: str, stamp: int) -> dict[str, Any]:
        path = self._path(table, record_id, stamp)
        try:
            content = json.loads(path.read_bytes())
            if content["version"] > VERSION:
                raise DrkqgError(f"The backup file {path} was written by a newer DRKQG; upgrade to restore it.")
            return {column.name: content["record"][column.name] for column in table.columns}
        except (ValueError, KeyError, TypeError) as error:
            raise DrkqgError(f"The backup file {path} is damaged; move it away to restore the others.") from error
