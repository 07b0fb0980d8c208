"""Puts the pages together and serves them."""

import os
import threading
import time
from pathlib import Path

import gradio as gr

from drkqg.pipeline import Pipeline
from drkqg.retrieval.upload import MAX_UPLOAD_BYTES
from drkqg.settings import Settings
from drkqg.ui.chat_page import ChatPage
from drkqg.ui.study import mount
from drkqg.ui.visitors import MAX_VISITORS, Visitors

SWEEP_SECONDS = 2
STRAY_FILE_SECONDS = 300  # For downloads, and for files that were posted but never reached a handler.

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


def build(pipeline: Pipeline, settings: Settings) -> gr.Blocks:
    os.environ.update(NO_ANALYTICS)
    blocks = gr.Blocks(title="DRKQG", delete_cache=(60, STRAY_FILE_SECONDS))
    # Gradio keeps a copy of what it last sent each session, which has to go when the visitor does.
    visitors = Visitors(on_forget=lambda session: blocks.state_holder.session_data.pop(session, None))
    threading.Thread(target=_keep_sweeping, args=[visitors], daemon=True).start()
    mount(ChatPage(blocks, pipeline, settings, visitors))
    return blocks.queue(max_size=200, api_open=False, default_concurrency_limit=None)


def launch(blocks: gr.Blocks, settings: Settings, logins: list[tuple[str, str]]) -> None:
    """Start serving, in the background."""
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
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        prevent_thread_lock=True,
        quiet=True,
    )


def _keep_sweeping(visitors: Visitors) -> None:
    while True:
        time.sleep(SWEEP_SECONDS)
        visitors.sweep()
