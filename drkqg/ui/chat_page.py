"""The chat page: its layout, how a visitor's state is drawn, and what each control does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import gradio as gr

from drkqg.dialogue import MAX_MESSAGE_CHARACTERS, check_message
from drkqg.errors import DrkqgError
from drkqg.pipeline import Pipeline
from drkqg.retrieval.upload import open_upload
from drkqg.retrieval.upload_reader import UPLOAD_LIMITS
from drkqg.settings import Settings
from drkqg.ui import render
from drkqg.ui.errors import explain, plain_errors
from drkqg.ui.limits import Caller, Limits
from drkqg.ui.visitors import IDLE_SECONDS, Draft, Upload, Visitor, Visitors

EXAMPLES = (
    "Tell me about the Moon",
    "Where was Marie Curie born?",
    "Who directed the 2021 film Dune?",
    "How tall is Mount Everest?",
)

# The tab's secret, made on its first visit. Unlike a cookie, it is never sent on another site's behalf.
_TAB_SECRET = """() => {
    try { return sessionStorage.drkqgSecret ??= crypto.getRandomValues(new Uint32Array(4)).join("-").padEnd(32, "-"); }
    catch { return ""; }  // With storage blocked, the conversation lasts until a reload.
}"""
_SCRIPT = Path(__file__).with_name("chat.js").read_text(encoding="utf-8")

Drawing = dict[Any, Any]  # New values, by component.


def _part(name: str, *arguments: Any) -> str:
    return render.macro("chat.html", name, *arguments)


def _html(value: str, elem_id: str, *classes: str) -> gr.HTML:
    return gr.HTML(value, elem_id=elem_id, elem_classes=list(classes), js_on_load=_SCRIPT, apply_default_css=False)


class ChatPage:
    """Fills `blocks`. Other features add to `turn_slot` and `conversation_slot`, and redraw with `draw`."""

    def __init__(
        self, blocks: gr.Blocks, pipeline: Pipeline, settings: Settings, visitors: Visitors, limits: Limits
    ) -> None:
        self.blocks, self.pipeline, self.settings = blocks, pipeline, settings
        self.visitors, self.limits = visitors, limits
        with blocks:
            self._lay_out()
            self._listen()

    def _lay_out(self) -> None:
        names = self.pipeline.retriever.names
        _html(_part("header"), "header")
        self.banner = _html("", "banner")
        with gr.Row(elem_id="columns"):
            with gr.Column(scale=6, min_width=320, elem_id="talk"):
                with gr.Column(elem_id="chat", elem_classes="card"):
                    self.transcript = _html("", "transcript")
                    self.message = gr.Textbox(
                        label="Message",
                        placeholder="Ask a question",
                        show_label=False,
                        container=False,
                        submit_btn="Send",
                        max_lines=5,
                        interactive=False,  # Until the page knows its visitor.
                        elem_id="message",
                    )
                _html(_part("footnote", MAX_MESSAGE_CHARACTERS, IDLE_SECONDS // 3600), "footnote")
                self.conversation_slot = gr.Column()
            with gr.Column(scale=5, min_width=300):
                self.query = _html("", "query", "card")
                self.knowledge = _html("", "knowledge", "card")
                self.turn_slot = gr.Column(elem_id="turn-slot")
                with gr.Column(elem_id="sources", elem_classes="card"):
                    _html("<h2>Sources</h2>", "sources-heading")
                    self.sources = gr.CheckboxGroup(
                        names, value=names, label="Sources", show_label=False, container=False
                    )
                    self.upload = gr.UploadButton("Add a document, or drop one here", size="md", elem_id="upload")
                    self.document = _html("", "document")
        self.selected_id = gr.Textbox(visible=False)
        self.outputs = [self.banner, self.transcript, self.query, self.knowledge, self.document, self.selected_id]

    def _listen(self) -> None:
        outputs = [*self.outputs, self.message, self.sources]

        def on(trigger: Any, handler: Callable[..., Any], inputs: Sequence[Any] = (), **options: Any) -> Any:
            private = {"api_visibility": "private", "show_progress_on": [], "trigger_mode": "multiple"}
            return trigger(plain_errors(handler), list(inputs), outputs, **private, **options)

        self.arrived = on(self.blocks.load, self._arrive, [gr.Textbox(visible=False)], js=_TAB_SECRET)
        self.blocks.unload(self._leave)
        on(self.message.submit, self._send, [self.message])
        on(self.transcript.example_select, self._send_example)
        on(self.transcript.retry, self._retry)
        on(self.query.edit, self._answer_again)
        on(self.transcript.select, self._select)
        on(self.transcript.stop, self._stop)
        on(self.transcript.undo, self._undo, [self.message])
        on(self.transcript.clear, self._clear)
        on(self.sources.input, self._choose_sources, [self.sources])
        on(self.upload.upload, self._add_document, [self.upload], concurrency_limit=2)
        on(self.document.delete, self._remove_document)
        gr.api(plain_errors(self.chat), api_name="chat")

    def draw(self, visitor: Visitor, refusal: str = "") -> Drawing:
        """`refusal` is why the document that they have just given was not taken."""
        entries, draft, selected = visitor.view()
        shown = selected or draft
        position = entries.index(selected) if selected else draft.position if draft else 0
        turn = shown.turn if shown else None
        history = [entry.turn for entry in entries[:position]]
        turn_id = selected.id if selected else ""
        several_sources = len(self.pipeline.retriever.names) > 1 or visitor.upload is not None
        return {
            self.banner: _part("banner", self.pipeline.retriever.notice),
            self.transcript: _part("transcript", entries, draft, selected, EXAMPLES),
            self.query: _part("query", turn, history, turn_id, draft is not None and not draft.ended),
            self.knowledge: _part("knowledge", turn, several_sources),
            self.document: _part("document", visitor.upload, UPLOAD_LIMITS, refusal, visitor.only == []),
            # Left alone under a draft, so that its listeners do not compete with the answer.
            self.selected_id: gr.skip() if draft and not selected else turn_id,
        }

    def chat(self, message: str, request: gr.Request) -> dict[str, Any]:
        """Answer a message. Returns the turn's record and its turn_id. Each client has a history of its own,
        but over MCP each call stands alone."""
        check_message(message)
        with self.limits.place_in_queue(Caller.of(request)):
            # Gradio relays all MCP callers through one session, which would give them one another's history.
            is_relayed = request.headers.get("x-gradio-user") == "mcp"
            visitor = self.visitors.newcomer() if is_relayed else self.visitors.of(request)
            with visitor.speaking, self.limits.answering:
                turn = self.pipeline.reply(message, visitor.turns)
                entry, number = visitor.add(turn)
        return {**turn.record(visitor.conversation_id, number), "turn_id": entry.id}

    def _answer(
        self, request: gr.Request, message: str, position: int, at_first: Drawing | None = None, **options: Any
    ) -> Iterator[Drawing]:
        """Draw each stage of the answer that will take this position in the conversation."""
        check_message(message)
        visitor = self.visitors.of(request)
        with self.limits.place_in_queue(Caller.of(request)):
            draft = visitor.begin(message, position)
            try:
                yield self.draw(visitor) | (at_first or {})
                with self.limits.answering:
                    yield from self._write(visitor, draft, options)
            except Exception as error:
                draft.ended = explain(error)
            finally:
                draft.ended = draft.ended or "Stopped."  # Reached without a cause when the page closes mid-answer.
        yield self.draw(visitor)

    def _write(self, visitor: Visitor, draft: Draft, options: dict[str, Any]) -> Iterator[Drawing]:
        history, extra = visitor.turns[: draft.position], [visitor.upload] if visitor.upload else []
        stages = self.pipeline.stream(draft.turn.user, history, only=visitor.only, extra=extra, **options)
        with closing(stages):  # type: ignore[type-var]
            for turn in stages:
                if draft.ended:
                    break
                draft.turn = turn
                if turn.status:
                    visitor.finish(draft)
                else:
                    yield self.draw(visitor)

    def _send(self, message: str, request: gr.Request) -> Iterator[Drawing]:
        yield from self._answer(request, message, len(self.visitors.of(request).entries), {self.message: ""})

    def _send_example(self, event: gr.EventData, request: gr.Request) -> Iterator[Drawing]:
        yield from self._answer(request, event.message, len(self.visitors.of(request).entries))

    def _retry(self, request: gr.Request) -> Iterator[Drawing]:
        yield from self._answer(request, *_message_at(self.visitors.of(request), ""))

    def _answer_again(self, event: gr.EventData, request: gr.Request) -> Iterator[Drawing]:
        """With the visitor's query, with "" to skip the search, or with none to force one."""
        message, position = _message_at(self.visitors.of(request), event.turn)
        query = getattr(event, "query", None)
        yield from self._answer(request, message, position, query=query, force_search=query is None)

    def _arrive(self, secret: str, request: gr.Request) -> Drawing:
        visitor = self.visitors.arrive(request, secret or "")
        visitor.stop()  # An answer that the last page load began has nowhere to go.
        chosen = self.pipeline.retriever.names if visitor.only is None else visitor.only
        return self.draw(visitor) | {self.sources: chosen, self.message: gr.update(interactive=True)}

    def _leave(self, request: gr.Request) -> None:
        self.visitors.leave(request)

    def _select(self, event: gr.EventData, request: gr.Request) -> Drawing:
        visitor = self.visitors.of(request)
        visitor.select(event.turn)
        return self.draw(visitor)

    def _stop(self, request: gr.Request) -> Drawing:
        visitor = self.visitors.of(request)
        visitor.stop()
        return self.draw(visitor)

    def _undo(self, typed: str, request: gr.Request) -> Drawing:
        visitor = self.visitors.of(request)
        taken_back = visitor.undo()
        return self.draw(visitor) | ({} if typed else {self.message: taken_back})

    def _clear(self, request: gr.Request) -> Drawing:
        visitor = self.visitors.of(request)
        visitor.stop()
        visitor.replace([])
        return self.draw(visitor)

    def _choose_sources(self, names: list[str], request: gr.Request) -> Drawing:
        visitor = self.visitors.of(request)
        visitor.only = names
        return self.draw(visitor)

    def _add_document(self, file: str, request: gr.Request) -> Iterator[Drawing]:
        visitor, path = self.visitors.of(request), Path(file)
        refusal = ""
        try:
            self.limits.count(Caller(request.session_hash, None), "uploads")  # The gate has counted the address.
            yield {self.document: _part("reading", path.name)}
            self.visitors.keep_upload(visitor, Upload(path.name, open_upload(path)))
        except Exception as error:
            refusal = explain(error)
        finally:
            path.unlink(missing_ok=True)  # Gradio serves it to anyone with its URL for as long as it exists.
        yield self.draw(visitor, refusal)

    def _remove_document(self, request: gr.Request) -> Drawing:
        visitor = self.visitors.of(request)
        visitor.upload = None
        return self.draw(visitor)


def _message_at(visitor: Visitor, turn_id: str) -> tuple[str, int]:
    """A turn's message and position. "" stands for the draft, or else the last turn."""
    entries, draft, _ = visitor.view()
    if draft and not turn_id:
        return draft.turn.user, draft.position
    if not entries:
        raise DrkqgError("This conversation has ended: send a message to start another.")
    position = visitor.index_of(turn_id) if turn_id else len(entries) - 1
    return entries[position].turn.user, position
