"""What every call of the engine needs: its keys, its listener, and PyTorch's state kept."""

import json
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

Metrics = dict[str, Any]


def _as_flag(value: object) -> str:
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays.
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ",".join(f"{name}={_as_flag(item)}" for name, item in value.items())
    if isinstance(value, Iterable):
        return ",".join(map(_as_flag, value))
    return str(value)


def to_keys(options: Mapping[str, object]) -> dict[str, bytes]:
    """Keyword arguments as recipe keys. None leaves a key as it is."""
    return {
        name.replace("_", "-"): os.fsencode(_as_flag(value))
        for name, value in options.items()
        if value is not None
    }


class Listener:
    """Takes what the command line would print; binding/python_console.h calls it."""

    def __init__(
        self,
        verbose: bool,
        after_epoch: Callable[[Metrics], object] | None = None,
        first: bool = True,
    ) -> None:
        self.verbose = verbose and first
        self.last: Metrics = {}
        self._after_epoch = after_epoch

    def result(self, line: str, text: str) -> None:
        self.last = json.loads(line)
        if self.verbose:
            print(text, flush=True)

    def notice(self, message: str) -> None:
        if self.verbose:
            print(f"hindsight: {message}", file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=3)

    def epoch_saved(self) -> None:
        if self._after_epoch is None:
            return
        with _settings_kept():
            self._after_epoch(self.last)


@contextmanager
def _settings_kept() -> Iterator[None]:
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    try:
        with torch.set_grad_enabled(torch.is_grad_enabled()):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(dtype)


# The engine seeds PyTorch's one generator, so two jobs at once would disturb each other.
_one_job = threading.RLock()


@contextmanager
def engine_state() -> Iterator[None]:
    """Gives the engine PyTorch's defaults, and the caller their own state back."""
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    with (
        _one_job,
        _settings_kept(),
        torch.random.fork_rng(devices=list(gpus)),
        torch.autocast("cpu", enabled=False),
    ):
        torch.set_default_dtype(torch.float32)
        yield
