"""Sharing and downloading a conversation, reading a shared one, and continuing it."""

from typing import Any

import gradio as gr

from drkqg.dialogue import Turn
from drkqg.errors import DrkqgError
from drkqg.study import shares, transcript
from drkqg.study.store import Store
from drkqg.ui.chat_page import ChatPage
from drkqg.ui.errors import plain_errors
from drkqg.ui.limits import Caller
from drkqg.ui.study.panel import PRIVATE, Form, View, panel, part
from drkqg.ui.visitors import UPLOAD, Visitor

DOWNLOADS = {"markdown": ("conversation.md", transcript.as_markdown), "json": ("conversation.json", transcript.as_json)}


class Sharing:
    def __init__(self, page: ChatPage, store: Store) -> None:
        self.page, self.store = page, store
        with page.blocks:
            with page.conversation_slot:
                self.buttons = panel("sharing", self._in_chat)
            page.arrived.then(plain_errors(self._arrive), None, [*page.outputs, self.buttons], **PRIVATE)
        with page.blocks.route("Shared conversation", "/shared"), gr.Column(elem_classes="study-page"):
            panel("shared", self._on_shared_page)

    def _arrive(self, request: gr.Request) -> dict[Any, Any]:
        """With ?continue=TOKEN, start from a copy of that snapshot. The parameter goes, so a reload keeps the copy."""
        drawing, error = {}, ""
        if token := request.query_params.get("continue"):
            visitor = self.page.visitors.of(request)
            try:
                visitor.replace(shares.shared_turns(self.store, token))
                drawing = self.page.draw(visitor)
            except DrkqgError as cause:
                error = str(cause)
        return drawing | {self.buttons: View(part("sharing", "buttons"), error=error, address={"continue": ""}).value()}

    def _in_chat(self, form: Form, request: gr.Request) -> View:
        visitor = self.page.visitors.of(request)
        match form["action"]:
            case "share":
                self.page.limits.count(Caller.of(request), "shared links")
                # Only as far as the preview went, whatever has been said since.
                key = shares.share(self.store, visitor.turns[: visitor.index_of(form["turn"]) + 1])
                token = shares.token_of(key)
                return View(part("sharing", "made", token, key), remember={f"key of {token}": key})
            case "revoke":
                shares.revoke(self.store, form["key"])
                return View(part("sharing", "buttons"), note="The link is revoked.")
            case "preview":
                turns = _turns_of(visitor)
                private = any(passage.source == UPLOAD for turn in turns for passage in turn.knowledge)
                last = visitor.entries[len(turns) - 1].id
                return View(part("sharing", "preview", turns, last, private, self.store.durable))
        return _download(form["action"], _turns_of(visitor))

    def _on_shared_page(self, form: Form, request: gr.Request) -> View:
        token = form["link"]
        key = form["key"] or form[f"key of {token}"]
        try:
            turns = shares.shared_turns(self.store, token)
        except DrkqgError as error:
            return View(part("sharing", "gone", str(error)))
        match form["action"]:
            case "open":
                return View(part("sharing", "page", turns, token, shares.token_of(key) == token))
            case "revoke":
                shares.revoke(self.store, key)
                return View(part("sharing", "gone", "The link is revoked, and its copy of the conversation is erased."))
        return _download(form["action"], turns)


def _turns_of(visitor: Visitor) -> list[Turn]:
    if not visitor.turns:
        raise DrkqgError("There is no conversation yet: send a message first.")
    return visitor.turns


def _download(kind: str, turns: list[Turn]) -> View:
    if kind not in DOWNLOADS:
        raise DrkqgError("A conversation can be downloaded as Markdown or as JSON.")
    name, write = DOWNLOADS[kind]
    return View(download=(name, write(turns)))
