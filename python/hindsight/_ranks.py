"""The processes that share a job: those of a `torch.distributed` group."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal, TypeAlias

import torch
import torch.distributed as dist

from hindsight import _core
from hindsight._errors import InputError

Group: TypeAlias = "dist.ProcessGroup | Literal['auto'] | None"

_LONGER_THAN_ANY_PREPARATION = timedelta(days=14)


@dataclass
class Team:
    ranks: _core.Ranks
    restore_time_out: Callable[[], None] = lambda: None


def _resolved(group: Group) -> "dist.ProcessGroup | None":
    if group == "auto":
        group = dist.group.WORLD if dist.is_available() and dist.is_initialized() else None
        if group is None and os.environ.get("WORLD_SIZE", "1") != "1":
            raise InputError(
                f"{os.environ['WORLD_SIZE']} processes were started, but they have no group; call "
                "torch.distributed.init_process_group first, or give group=None to let each run "
                "on its own"
            )
    if group is not None and not isinstance(group, dist.ProcessGroup):
        raise TypeError("group must be 'auto', None, or a process group that this process is in")
    return group


@contextmanager
def joined(given: Group) -> Iterator[Team]:
    """Lifts the group's time-out, since the first rank may prepare a graph for hours."""
    group = _resolved(given)
    if group is None:
        yield Team(_core.Ranks())
        return
    takes_host_memory = "cpu:" in dist.get_backend_config(group)
    device = "cpu" if takes_host_memory else f"cuda:{torch.cuda.current_device()}"
    with ExitStack() as lifted:
        backend = group._get_backend(torch.device(device))
        if hasattr(backend, "options"):  # MPI's has none, and no time-out.
            lifted.callback(group.set_timeout, backend.options._timeout)
            group.set_timeout(_LONGER_THAN_ANY_PREPARATION)
        yield Team(_core.Ranks(group.group_name, device), lifted.close)


def copy_from_first(ranks: _core.Ranks, file: Path) -> None:
    """Gives each of the other ranks the first one's `file`, under its own name for it."""
    with file.open("rb" if ranks.first else "wb") as stream:
        while piece := ranks.broadcast(stream.read(1 << 24) if ranks.first else b""):
            if not ranks.first:
                stream.write(piece)
