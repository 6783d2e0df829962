"""Lets peers load and compile side by side, and then gives each the machine to itself."""

import fcntl
import os
import signal
from pathlib import Path


class Turn:
    """The lock ends with the process, so a peer that crashes holds up no other."""

    def __init__(self, lock: Path | None, patience: int) -> None:
        self.descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o600) if lock else None
        self.lock(fcntl.LOCK_SH)
        # One slow compilation would otherwise leave no time for the peers that are ready.
        signal.alarm(patience)

    def lock(self, operation: int) -> None:
        if self.descriptor is not None:
            fcntl.flock(self.descriptor, operation)

    def wait(self) -> None:
        """Returns once no other peer is warming up or being timed."""
        signal.alarm(0)
        self.lock(fcntl.LOCK_UN)
        self.lock(fcntl.LOCK_EX)
