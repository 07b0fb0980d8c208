"""Refuses a request that is too large, too deeply nested or one upload too many, before Gradio works on it."""

import logging

from pydantic_core import from_json
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from drkqg.dialogue import MAX_MESSAGE_CHARACTERS
from drkqg.errors import DrkqgError
from drkqg.retrieval.upload_reader import MAX_UPLOAD_BYTES, UPLOAD_LIMITS
from drkqg.ui.limits import Caller, Limits, address_of

MAX_REQUEST_BYTES = 500_000
TOO_LARGE = (
    f"That is too large: a message can have {MAX_MESSAGE_CHARACTERS:,} characters, and an upload be {UPLOAD_LIMITS}."
)

log = logging.getLogger(__name__)


class Gate:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app, self.limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        is_upload = scope["path"].endswith("/gradio_api/upload")
        most = MAX_REQUEST_BYTES + is_upload * MAX_UPLOAD_BYTES
        if int(Request(scope).headers.get("content-length", 0)) > most:
            return await _refusal(413, TOO_LARGE)(scope, receive, send)
        # Starlette's limit gives no reason, but also holds for a body that does not announce its length.
        return await RequestBodyLimitMiddleware(self._upload if is_upload else self._call, most)(scope, receive, send)

    async def _upload(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self.limits.count(Caller(None, address_of((scope["client"] or [""])[0])), "uploads")
            await self.app(scope, receive, send)
        except DrkqgError as error:
            await _refusal(429, str(error))(scope, receive, send)
        except OSError as error:
            log.error("An upload could not be stored: %s.", error.strerror)
            await _refusal(507, "The server's disk is full just now; please try again.")(scope, receive, send)

    async def _call(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await Request(scope, receive).body()
            if body.lstrip().startswith((b"{", b"[")):
                from_json(body)  # Unlike Gradio's parser, this one stops at 200 levels and at broken Unicode.
        except ClientDisconnect:
            return None
        except ValueError as error:
            return await _refusal(400, f"That is not JSON that the app can read: {error}.")(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, receive_again, send)


def _refusal(status: int, reason: str) -> JSONResponse:
    return JSONResponse({"error": reason}, status)
