"""`drkqg serve`: the web app."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from drkqg.errors import DrkqgError
from drkqg.settings import ALL_FLAGS, Settings, takes

if TYPE_CHECKING:
    from drkqg.pipeline import Pipeline

PRIVATE_NETWORKS = "127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,::1,fc00::/7"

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
    keep_temporary_files_in_data_dir(settings)
    if settings.mcp and not find_spec("mcp"):
        raise DrkqgError('--mcp needs the mcp package: pip install ".[mcp]".')
    if os.environ.get("SPACE_ID"):
        # Uvicorn then takes a visitor's address from the last entry of X-Forwarded-For that no such proxy has.
        os.environ.setdefault("FORWARDED_ALLOW_IPS", PRIVATE_NETWORKS)
    if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
        settings, pipeline = open_on_zero_gpu(settings)
    else:
        pipeline = settings.open_pipeline()

    from drkqg.ui.server import start

    if settings.share:
        log.warning(share_warning(has_login=bool(logins)))
    blocks = start(pipeline, settings, logins)
    print(*links(settings, str(blocks.local_url), blocks.share_url), sep="\n", flush=True)
    blocks.block_thread()


def open_on_zero_gpu(settings: Settings) -> tuple[Settings, "Pipeline"]:
    """A study stays on the CPU, so that no rater's replies depend on their quota."""
    import spaces  # noqa: F401  # It has to come before anything that uses CUDA.

    from drkqg.ui.zero_gpu import with_gpu

    on_cpu = replace(settings, device_map="cpu")
    pipeline = on_cpu.open_pipeline()
    wanted = not settings.study and settings.device_map != "cpu"
    pipeline.model = with_gpu(pipeline.model, settings.model, wanted=wanted)
    return on_cpu, pipeline


def links(settings: Settings, local: str, public: str | None) -> Iterator[str]:
    yield f"DRKQG is running at {local}"
    if public:
        yield f"Its public link is {public}"
    address = (public or local).rstrip("/")
    if settings.study:
        yield f"Raters take part at {address}/study"
    if settings.owner_secret:
        yield f"Results are at {address}/owner"
    if settings.mcp:
        yield f"MCP clients connect to {address}/gradio_api/mcp/"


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


def keep_temporary_files_in_data_dir(settings: Settings) -> None:
    uploads = settings.uploads_dir.resolve()
    try:
        uploads.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DrkqgError(
            f"Cannot write in {settings.data_dir} ({error.strerror}): choose another --data-dir."
        ) from None
    # An upload arrives as a temporary file, and moves to Gradio's folder in one step only within a file system.
    tempfile.tempdir = str(uploads.parent)
    os.environ["GRADIO_TEMP_DIR"] = str(uploads)


def share_warning(has_login: bool) -> str:
    audience = (
        "Anyone with the link and a login" if has_login else "There is no login (see --auth): anyone with the link"
    )
    return (
        "--share opens a public link through Gradio's servers, which lasts until you stop the app, a week at most. "
        f"{audience} can chat on this machine, read passages from every source, your own documents included, "
        "take part in a study, and store ratings and shared conversations here. Reports still need the owner's secret."
    )
