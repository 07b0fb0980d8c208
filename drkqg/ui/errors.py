"""What a visitor, and the log, learn when a handler fails."""

import functools
import html
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from drkqg.errors import DrkqgError, for_the_log

log = logging.getLogger(__name__)


def explain(error: Exception) -> str:
    """One sentence for the visitor. A bug is logged too."""
    if isinstance(error, DrkqgError):
        return str(error)
    log.error("%s", for_the_log(error))
    return f"Something went wrong on the server ({type(error).__name__})."


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except gr.Error:
        raise
    except Exception as error:
        # Gradio shows the message as HTML.
        raise gr.Error(html.escape(explain(error), quote=False), print_exception=False) from None


def plain_errors(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Make a handler's failure one sentence, on the page or through the API."""
    if not inspect.isgeneratorfunction(handler):
        return _explained()(handler)

    @functools.wraps(handler)
    def stream(*arguments: Any, **keywords: Any) -> Iterator[Any]:
        with _explained():
            yield from handler(*arguments, **keywords)

    return stream
