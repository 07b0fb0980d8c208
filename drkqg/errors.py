"""The errors that users see. Each message is one sentence that names the cause and, where there is one, the fix."""


class DrkqgError(Exception):
    """A problem that the user can act on. It is shown without a traceback."""


class SourceError(DrkqgError):
    """A source could not be searched, which is not the same as finding nothing."""
