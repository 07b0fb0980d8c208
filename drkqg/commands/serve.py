"""`drkqg serve`: the web app."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from drkqg.errors import DrkqgError
from drkqg.settings import ALL_FLAGS, Settings, takes

log = logging.getLogger(__name__)


@takes(*ALL_FLAGS)
def serve(settings: Settings) -> None:
    """Serve the chat page and its API."""
    from drkqg.study.config import read_config

    # Checked first, because the model takes seconds to load.
    if settings.study:
        read_config(settings.study)
    logins = parse_logins(settings.auth or [])
    check_address(settings.host or "127.0.0.1", settings.port or 0)
    keep_temporary_files_in(settings.data_dir / "tmp")
    pipeline = settings.open_pipeline()

    from drkqg.ui.server import build, launch

    blocks = build(pipeline, settings)
    if settings.share:
        log.warning(share_warning(has_login=bool(logins)))
    launch(blocks, settings, logins)
    print(*links(settings, str(blocks.local_url), blocks.share_url), sep="\n", flush=True)
    blocks.block_thread()


def links(settings: Settings, local: str, public: str | None) -> Iterator[str]:
    yield f"DRKQG is running at {local}"
    if public:
        yield f"Its public link is {public}"
    address = (public or local).rstrip("/")
    if settings.study:
        yield f"Raters take part at {address}/study"
    if settings.owner_secret:
        yield f"Results are at {address}/owner"


def parse_logins(logins: list[str]) -> list[tuple[str, str]]:
    pairs = [login.partition(":")[::2] for login in logins]
    if not all(user and password for user, password in pairs):
        raise DrkqgError("--auth takes USER:PASSWORD, and neither may be empty.")
    return pairs


def check_address(host: str, port: int) -> None:
    try:
        socket.create_server(
            (host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as error:
        address = f"{host}, port {port}" if port else host
        cause = str(error.strerror).partition(" (")[0].lower()
        raise DrkqgError(f"Cannot listen on {address} ({cause}): choose another --port or --host.") from None


def keep_temporary_files_in(folder: Path) -> None:
    try:
        (folder / "served").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DrkqgError(f"Cannot write in {folder.parent} ({error.strerror}): choose another --data-dir.") from None
    # An upload arrives as a temporary file, and moves to Gradio's folder in one step only within a file system.
    tempfile.tempdir = str(folder.resolve())
    os.environ["GRADIO_TEMP_DIR"] = str(folder.resolve() / "served")


def share_warning(has_login: bool) -> str:
    audience = (
        "Anyone with the link and a login" if has_login else "There is no login (see --auth): anyone with the link"
    )
    return (
        "--share opens a public link through Gradio's servers, which lasts until you stop the app, a week at most. "
        f"{audience} can chat on this machine, read passages from every source, your own documents included, "
        "take part in a study, and store ratings and shared conversations here. Reports still need the owner's secret."
    )
