"""What this machine has."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from .report import Json
from .shell import Shell, StepError


@dataclass(frozen=True)
class Gpu:
    name: str
    memory: str
    driver: str
    capability: str


def list_gpus(shell: Shell) -> list[Gpu]:
    query = "--query-gpu=name,memory.total,driver_version,compute_cap"
    try:
        lines = shell.output(["nvidia-smi", query, "--format=csv,noheader"]).splitlines()
    except StepError:
        return []
    return [Gpu(*line.rsplit(", ", 3)) for line in lines if line.count(", ") >= 3]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def side_by_side() -> int:
    """How many runs of two threads may share the machine."""
    return max(1, min(cores() // 2, 8))


def proc_field(file: str, key: str) -> str:
    found = re.search(rf"^{key}\s*: *(.*)$", Path("/proc", file).read_text(), re.MULTILINE)
    return found[1] if found else ""


def memory_gib(key: str) -> int:
    return int(proc_field("meminfo", key).split()[0]) >> 20


def describe(gpus: list[Gpu]) -> Json:
    return {
        "gpu": "; ".join(f"{g.name}, {g.memory}, driver {g.driver}" for g in gpus) or "none",
        "cpu": proc_field("cpuinfo", "model name") or platform.machine(),
        "cores": cores(),
        "ram_gib": memory_gib("MemTotal"),
        "system": platform.platform(),
    }
