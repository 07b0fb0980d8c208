"""The errors that users see. Each message is one sentence that names the cause and, where there is one, the fix."""

import traceback


class DrkqgError(Exception):
    """A problem that the user can act on. It is shown without a traceback."""


class SourceError(DrkqgError):
    """A source could not be searched, which is not the same as finding nothing."""


def for_the_log(bug: Exception) -> str:
    """Its type and its place, but not its message, which may quote a visitor's."""
    return f"{type(bug).__name__} at:\n{''.join(traceback.format_tb(bug.__traceback__))}"
