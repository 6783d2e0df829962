"""What the engine's failures are raised as."""

from hindsight import _core


class Error(RuntimeError):
    """Any failure that Hindsight reports."""

    __module__ = "hindsight"

    def __init__(self, message: object = "") -> None:
        # A name in the message must not control the terminal that shows it.
        super().__init__(_core.plain_text(str(message).encode(errors="backslashreplace")))


class InputError(Error, ValueError):
    """A failure that the caller can mend: bad data, or a bad option."""

    __module__ = "hindsight"
