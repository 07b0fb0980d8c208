"""Debian's MediaWiki on loopback, with SQLite, for the benchmarks and the tests."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from tenacity import Retrying, stop_after_delay, wait_fixed

from benchmarks.driver import free_port

MEDIAWIKI = Path("/usr/share/mediawiki")
SETTINGS = """
$wgServer = 'http://' . ($_SERVER['HTTP_HOST'] ?? '127.0.0.1');
$wgRightsUrl = 'https://creativecommons.org/licenses/by-sa/4.0/';
$wgRightsText = 'Creative Commons Attribution-ShareAlike';
$wgPingback = false;
$wgJobRunRate = 0;
$wgCacheDirectory = __DIR__ . '/cache';
if (!str_contains($_SERVER['REQUEST_URI'] ?? '', '/plain/')) wfLoadExtension('TextExtracts');
"""


def missing_packages() -> str:
    if (MEDIAWIKI / "api.php").exists() and shutil.which("php"):
        return ""
    return "MediaWiki is not installed: apt-get install mediawiki php-sqlite3 php-cli"


class LocalWiki:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.database = self.folder / "wiki.sqlite"
        self._settings = self.folder / "LocalSettings.php"
        self._environment = os.environ | {"MW_INSTALL_PATH": str(MEDIAWIKI), "MW_CONFIG_FILE": str(self._settings)}

    def install(self, settings: str) -> None:
        """Make a wiki that holds only its main page. `settings` is PHP."""
        self.folder.mkdir(parents=True, exist_ok=True)
        database = "--dbtype=sqlite", "--dbname=wiki", f"--dbpath={self.folder}"
        site = f"--confpath={self.folder}", "--skins=Vector", f"--pass={secrets.token_hex()}", "Local", "Admin"
        self.maintain("install.php", *database, *site)
        self._settings.write_text(self._settings.read_text() + SETTINGS + settings)

    def maintain(self, script: str, *arguments: str | Path) -> None:
        command: list[str | Path] = ["php", MEDIAWIKI / "maintenance" / script, *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)

    @contextmanager
    def serve(self) -> Iterator[str]:
        """Yield the address of its api.php. At /plain/api.php the same wiki runs without TextExtracts."""
        host = f"127.0.0.1:{free_port()}"
        router = self.folder / "router.php"
        router.write_text(f"<?php unset($_SERVER['PATH_INFO']); chdir('{MEDIAWIKI}'); require './api.php';")
        server = subprocess.Popen(["php", "-q", "-S", host, router], env=self._environment, stderr=subprocess.DEVNULL)
        try:
            address = f"http://{host}/api.php"
            Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.1))(httpx.get, f"{address}?format=json", timeout=60)
            yield address
        finally:
            server.terminate()
            server.wait()
