"""What the engine's failures are raised as."""


class Error(RuntimeError):
    """Any failure that Hindsight reports."""

    __module__ = "hindsight"


class InputError(Error, ValueError):
    """A failure that the caller can mend: bad data, or a bad option."""

    __module__ = "hindsight"
