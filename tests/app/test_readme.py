"""The README's commands run as they are written, and the docs' links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.driver import APP, Server, share_fast_cache
from benchmarks.plain_client import PlainClient

ROOT = APP.parent
BLOCKS = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
COMMANDS = [shlex.split(line, comments=True) for kind, code in BLOCKS if kind == "sh" for line in code.splitlines()]
PROGRAMS = Path(sys.executable).parent


@pytest.mark.parametrize("command", [each for each in COMMANDS if each != ["make", "test"]], ids=" ".join)
def test_a_command(command, tmp_path):
    """`make test` is what runs this."""
    if command[0] != "make":
        (program, *arguments) = command
        dry_run = ["--dry-run"] if arguments[0] == "deploy" else []
        assert program == ".venv/bin/drkqg"
        assert subprocess.run([sys.executable, "-m", "drkqg", *arguments, *dry_run], cwd=ROOT).returncode == 0
        return
    # Make is asked what it would run, so that the app is this test's own child, with nothing installed anew.
    plan = [*command, "--silent", "--dry-run", "--old-file=.venv/installed", f"BIN={PROGRAMS}"]
    words = shlex.split(subprocess.run(plan, cwd=ROOT, check=True, capture_output=True, text=True).stdout)
    server = Server(tmp_path, command=words, cwd=ROOT, env={"DRKQG_SOURCE": "sample"})
    server.flags = ["--port", str(server.port), "--data-dir", str(server.data_dir), "--model", "echo"]
    with server:
        assert PlainClient(server.url).api("chat", "Where was Marie Curie born?")["status"] == "answered"


def test_the_python_example(tmp_path):
    share_fast_cache(tmp_path / "drkqg-data")
    (code,) = (code for kind, code in BLOCKS if kind == "python")
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    assert b"Warsaw" in subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True).stdout


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path
