"""Rating a reply in the chat, by the form under its evidence or through /rate."""

from contextlib import suppress
from typing import Any

import gradio as gr

from drkqg.errors import DrkqgError
from drkqg.study import ratings
from drkqg.study.ratings import Verdict
from drkqg.study.records import Reply, id_from
from drkqg.study.scales import SCALES
from drkqg.study.store import Store
from drkqg.ui.chat_page import ChatPage
from drkqg.ui.errors import plain_errors
from drkqg.ui.limits import Caller
from drkqg.ui.study.panel import PRIVATE, Form, View, panel, part, verdict_in
from drkqg.ui.visitors import Visitor


class ChatRating:
    def __init__(self, page: ChatPage, store: Store) -> None:
        self.page, self.store = page, store
        with page.blocks:
            with page.turn_slot:
                form = panel("rating", self._submit)
            page.selected_id.change(plain_errors(self._draw), page.selected_id, form, **PRIVATE)
            gr.api(plain_errors(self.rate), api_name="rate")

    def rate(self, turn_id: str, annotator: str, scores: dict[str, float], request: gr.Request) -> dict[str, Any]:
        """Rate a reply from /chat. scores has knowledgeable, factually_correct, consistent and engaging, each 0, 0.5
        or 1. It replaces this annotator's earlier rating of the reply, and is durable once this returns."""
        self.page.limits.count(Caller.of(request), "ratings")
        ratings.rate(self.store, self._reply(turn_id), annotator, Verdict(scores))
        return {"turn_id": turn_id, "annotator": annotator, "scores": scores}

    def _draw(self, turn_id: str, request: gr.Request) -> dict[str, Any]:
        if not turn_id:  # A form for no reply would take answers, and lose them when the reply's own form arrives.
            return View("").value()
        rater = _rater_name(self.page.visitors.of(request))
        earlier = None
        with suppress(DrkqgError):  # While the storage is away, only those who use the form need to hear of it.
            earlier = ratings.earlier_rating(self.store, turn_id, rater)
        return View(part("rating", "in_chat", SCALES, turn_id, earlier, self.store.durable)).value()

    def _submit(self, form: Form, request: gr.Request) -> View:
        self.page.limits.count(Caller.of(request), "ratings")
        visitor = self.page.visitors.of(request)
        ratings.rate(self.store, self._reply(form["turn"]), _rater_name(visitor), verdict_in(form))
        return View(note="Saved, thank you. You can still change it.")

    def _reply(self, turn_id: str) -> Reply:
        """A turn's id is unguessable and is sent only to its visitor, so whoever has it may rate the turn."""
        if stored := ratings.rated_reply(self.store, turn_id):
            return stored
        visitor = self.page.visitors.holding(turn_id)
        turns = visitor.turns[: visitor.index_of(turn_id) + 1]
        pipeline = self.page.pipeline
        source = ", ".join(pipeline.retriever.names)
        return ratings.casual_reply(turn_id, visitor.conversation_id, turns, pipeline.model_version, source)


def _rater_name(visitor: Visitor) -> str:
    return f"visitor-{id_from(visitor.conversation_id)[:12]}"
