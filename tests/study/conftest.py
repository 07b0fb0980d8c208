"""A real PostgreSQL on loopback, and a store on each kind of database."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from benchmarks.driver import free_port
from drkqg.study.records import random_id
from drkqg.study.store import SQLITE_FILE, Store


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
        if self.user:
            shutil.chown(folder, self.user)
        self._run("initdb", "--username=drkqg", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options=-h 127.0.0.1 -p {self.port} -k ''")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def url(self, name):
        return f"postgresql://drkqg@127.0.0.1:{self.port}/{name}"

    def recreate(self, name):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {name}")

    def _run(self, program, *arguments):
        command = [self.programs / program, f"--pgdata={self.folder / 'data'}", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgres():
    # Debian keeps the server's programs off PATH.
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(initdb).parent, Path(folder))
        server.start()
        yield server
        server.stop()


class Storage:
    """Where one test keeps its records."""

    def __init__(self, data_dir, postgres=None):
        self.data_dir, self.postgres, self.name = data_dir, postgres, f"test_{random_id()}"
        self.url = postgres and postgres.url(self.name)
        self.flags = ["--data-dir", str(data_dir), *(["--database", self.url] if postgres else [])]
        self.stores = []
        self.delete_database()

    def open(self):
        self.stores.append(Store(self.data_dir, self.url))
        return self.stores[-1]

    def close(self):
        for store in self.stores:
            store.engine.dispose()

    def delete_database(self):
        self.close()
        if self.postgres:
            self.postgres.recreate(self.name)
        for file in self.data_dir.glob(f"{SQLITE_FILE}*"):
            file.unlink()


@pytest.fixture(params=["sqlite", "postgresql"])
def storage(request, tmp_path):
    storage = Storage(tmp_path / "data", request.getfixturevalue("postgres") if request.param != "sqlite" else None)
    yield storage
    storage.close()


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "data")
    yield store
    store.engine.dispose()
