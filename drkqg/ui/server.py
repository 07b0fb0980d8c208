"""Puts the pages together and serves them."""

import os
import shutil
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from drkqg.pipeline import Pipeline
from drkqg.retrieval.upload_reader import MAX_UPLOAD_BYTES
from drkqg.settings import Settings
from drkqg.ui.chat_page import ChatPage
from drkqg.ui.gate import Gate
from drkqg.ui.limits import Limits
from drkqg.ui.study import mount
from drkqg.ui.visitors import MAX_VISITORS, Visitors

SWEEP_SECONDS = 2
SPARE_THREADS = 40  # For all but answers, so that Stop or a rating never waits behind those.
STRAY_FILE_SECONDS = 300  # For files that were posted but never reached a handler.

NO_ANALYTICS = {
    "GRADIO_ANALYTICS_ENABLED": "False",
    # Even then, Gradio would tabulate its last 10,000 events after each one, for a page that is switched off.
    "GRADIO_ANALYTICS_MAX_EVENTS": "100",
    "GRADIO_ANALYTICS_CACHE_FREQUENCY": "1000000",
}

THEME = gr.themes.Base(
    primary_hue="teal",
    neutral_hue="slate",
    radius_size="lg",
    font=[gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "sans-serif"],
).set(
    body_background_fill="*neutral_50",
    body_text_color_subdued="*neutral_500",
    body_text_color_subdued_dark="*neutral_400",
    block_background_fill_dark="*neutral_900",
    block_border_color_dark="*neutral_800",
    button_primary_background_fill="*primary_700",
    button_primary_background_fill_hover="*primary_800",
    button_primary_background_fill_dark="*primary_700",
    button_primary_background_fill_hover_dark="*primary_600",
)


def start(pipeline: Pipeline, settings: Settings, logins: list[tuple[str, str]]) -> gr.Blocks:
    """Start serving, in the background."""
    os.environ.update(NO_ANALYTICS)
    blocks = gr.Blocks(title="DRKQG", delete_cache=(60, STRAY_FILE_SECONDS))
    visitors = Visitors(on_forget=partial(_forget_session, blocks))
    limits = Limits(settings.rate_limit, settings.queue_size)
    threading.Thread(target=_keep_sweeping, args=[visitors, settings.uploads_dir], daemon=True).start()
    mount(ChatPage(blocks, pipeline, settings, visitors, limits))
    blocks.queue(max_size=500, api_open=False, default_concurrency_limit=None)
    blocks.launch(
        server_name=settings.host,
        server_port=settings.port,
        share=settings.share,
        auth=logins or None,
        theme=THEME,
        css_paths=sorted(Path(__file__).parent.rglob("*.css")),
        footer_links=["api"],
        max_file_size=MAX_UPLOAD_BYTES,
        state_session_capacity=2 * MAX_VISITORS,
        max_threads=settings.queue_size + SPARE_THREADS,
        app_kwargs={"middleware": [Middleware(Gate, limits=limits)]},
        mcp_server=settings.mcp,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        prevent_thread_lock=True,
        quiet=True,
    )
    return blocks


def _forget_session(blocks: gr.Blocks, session: str) -> None:
    """Gradio keeps a copy of what it last sent each session, which has to go when the visitor does."""
    blocks.state_holder.session_data.pop(session, None)
    blocks.state_holder.time_last_used.pop(session, None)


def _keep_sweeping(visitors: Visitors, uploads: Path) -> None:
    while True:
        time.sleep(SWEEP_SECONDS)
        visitors.sweep()
        delete_strays(uploads)


def delete_strays(uploads: Path) -> None:
    """Gradio deletes only the files that this process received whole, not those of a broken upload or a crash."""
    with suppress(OSError):  # The next sweep tries again.
        for path in uploads.iterdir():
            if time.time() - path.stat().st_mtime > STRAY_FILE_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
