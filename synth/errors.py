"""The one exception that reports a user's mistake."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message says which, why, and what would work."""
