"""A part of a page that is drawn on the server: its forms are sent to one handler, which answers with a `View`.

A handler keeps nothing between calls, and trusts nothing in a form: anyone can send any form over plain HTTP.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import gradio as gr

from drkqg.errors import DrkqgError
from drkqg.study.ratings import Verdict
from drkqg.study.records import random_id
from drkqg.study.scales import SCALES, SCORES
from drkqg.ui import render
from drkqg.ui.errors import explain

SCRIPT = Path(__file__).with_name("panel.js").read_text(encoding="utf-8")
PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}

# A form's fields, over the parameters in the page's address, over what the browser was told to remember.
# A missing one is "". `action` names the button, and is "open" when the page loads.
Form = Mapping[str, str]


@dataclass(frozen=True)
class View:
    html: str | None = None  # None leaves the panel as it is, with all that was typed in it.
    note: str = ""
    error: str = ""
    download: tuple[str, str] | None = None  # A name and a text. Gradio would serve a real file to anyone with its URL.
    remember: dict[str, str] = field(default_factory=dict)
    address: dict[str, str] = field(default_factory=dict)  # Parameters to set in the address; "" removes one.

    def value(self) -> dict[str, Any]:
        return {**asdict(self), "id": random_id()}  # The browser only notices a value that differs from the last.


def panel(elem_id: str, handler: Callable[[Form, gr.Request], View], **queueing: Any) -> gr.HTML:
    def submit(event: gr.EventData, request: gr.Request) -> dict[str, Any]:
        try:
            fields = {name: text for name, text in event.fields.items() if isinstance(text, str)}
            return handler(defaultdict(str, fields), request).value()
        except Exception as error:
            return View(error=explain(error)).value()

    component = gr.HTML(
        html_template='<div class="panel"></div>', js_on_load=SCRIPT, elem_id=elem_id, apply_default_css=False
    )
    component.submit(submit, None, component, **PRIVATE, **queueing)
    return component


def part(template: str, name: str, *arguments: Any) -> str:
    return render.macro(f"study/{template}.html", name, *arguments)


def verdict_in(form: Form, prefix: str = "") -> Verdict:
    """Read the fields that the `verdict` macro draws."""
    choices = {f"{score:g}": score for score in SCORES}
    for name, scale in SCALES.items():
        if form[prefix + name] not in choices:
            raise DrkqgError(f"Choose a score for “{scale.title}”.")
    return Verdict(
        {name: choices[form[prefix + name]] for name in SCALES},
        comment=form[prefix + "comment"].strip(),
        right_query="" if form[prefix + "no_search"] else form[prefix + "right_query"].strip() or None,
        right_response=form[prefix + "right_response"].strip() or None,
    )
