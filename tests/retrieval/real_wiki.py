"""Debian's MediaWiki on loopback, with SQLite and its own search. It tests the protocol, not Wikipedia's ranking."""

import os
import secrets
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import httpx
from tenacity import Retrying, stop_after_delay, wait_fixed

from tests.retrieval.articles import ARTICLES, REDIRECTS

MEDIAWIKI = Path("/usr/share/mediawiki")
PAGES = {
    **ARTICLES,
    **{title: f"#REDIRECT [[{target}]]" for title, target in REDIRECTS.items()},
    "Brindle": "Brindle may refer to a river or a cheese.",
}
SETTINGS = """
$wgRightsUrl = 'https://creativecommons.org/licenses/by-sa/4.0/';
$wgRightsText = 'Creative Commons Attribution-ShareAlike';
$wgPingback = false;
$wgJobRunRate = 0;
$wgCacheDirectory = __DIR__ . '/cache';
if (!str_contains($_SERVER['REQUEST_URI'] ?? '', '/plain/')) wfLoadExtension('TextExtracts');
// What Wikipedia's Disambiguator extension does, which Debian does not ship.
$wgHooks['ParserAfterParse'][] = function ($parser, &$text) {
    if (str_contains($text, 'may refer to')) $parser->getOutput()->setPageProperty('disambiguation', '');
};
"""


def missing_packages():
    if (MEDIAWIKI / "api.php").exists() and shutil.which("php"):
        return ""
    return "MediaWiki is not installed: apt-get install mediawiki php-sqlite3 php-cli"


@contextmanager
def real_wiki(folder):
    """Yield the address of its api.php. At /plain/api.php the same wiki runs without TextExtracts."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = folder / "LocalSettings.php"
    environment = os.environ | {"MW_INSTALL_PATH": str(MEDIAWIKI), "MW_CONFIG_FILE": str(settings)}

    def maintain(script, *arguments):
        command = ["php", MEDIAWIKI / "maintenance" / script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    options = {"dbtype": "sqlite", "dbpath": folder, "confpath": folder, "server": f"http://{host}", "skins": "Vector"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    maintain("install.php", *flags, f"--pass={secrets.token_hex()}", "Test", "Admin")
    settings.write_text(settings.read_text() + SETTINGS)
    maintain("importDump.php", _write_dump(folder / "pages.xml"))
    maintain("rebuildtextindex.php")

    router = folder / "router.php"
    router.write_text(f"<?php unset($_SERVER['PATH_INFO']); chdir('{MEDIAWIKI}'); require './api.php';")
    server = subprocess.Popen(["php", "-q", "-S", host, router], env=environment, stderr=subprocess.DEVNULL)
    try:
        address = f"http://{host}/api.php"
        Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.1))(httpx.get, f"{address}?format=json", timeout=60)
        yield address
    finally:
        server.terminate()
        server.wait()


def _write_dump(path):
    dump = ElementTree.Element("mediawiki", xmlns="http://www.mediawiki.org/xml/export-0.11/", version="0.11")
    for title, text in PAGES.items():
        page = ElementTree.SubElement(dump, "page")
        ElementTree.SubElement(page, "title").text = title
        ElementTree.SubElement(ElementTree.SubElement(page, "revision"), "text").text = text
    ElementTree.ElementTree(dump).write(path, encoding="utf-8")
    return path
