"""The comparison's results, as a Markdown table and as JSON."""

import math
import os
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


@dataclass(frozen=True)
class Side:
    """One figure, with a sample from each run."""

    name: str
    samples: list[float]
    summary: Callable[[list[float]], float] = statistics.median

    @property
    def value(self) -> float:
        return self.summary(self.samples)

    def cell(self, unit: str) -> str:
        spread = f" ({rounded(min(self.samples))} to {rounded(max(self.samples))})"
        return f"{self.name}: {rounded(self.value)} {unit}{spread if len(self.samples) > 1 else ''}"

    def json(self) -> Json:
        """JSON has no infinity, which is the time to a score that was never reached."""
        value, *samples = (x if math.isfinite(x) else None for x in (self.value, *self.samples))
        return {"name": self.name, "value": value, "samples": samples}


@dataclass(frozen=True)
class Row:
    """The ratio of `a` to `b`, and the bounds that it should keep, if there are any."""

    title: str
    unit: str
    a: Side
    b: Side
    at_least: float | None = None
    at_most: float | None = None
    # Scores are compared by their difference, and `a` may be `within` so much below `b`.
    as_difference: bool = False
    within: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.a.value / self.b.value if self.b.value else None

    @property
    def met(self) -> bool | None:
        if self.within is not None:
            return self.a.value >= self.b.value - self.within
        if self.at_least is None and self.at_most is None:
            return None
        if self.ratio is None:
            return False
        return (self.at_least or -math.inf) <= self.ratio <= (self.at_most or math.inf)

    def cells(self) -> list[str]:
        goal = ""
        if self.met is not None:
            least = self.at_least if self.within is None else -self.within
            bounds = (("≥", least), ("≤", self.at_most))
            bound = " and ".join(f"{sign} {value:g}" for sign, value in bounds if value is not None)
            goal = f"{bound}, {'met' if self.met else 'missed'}"
        sides = [side.cell(self.unit) for side in (self.a, self.b)]
        if self.as_difference or self.within is not None:
            return [self.title, *sides, f"{self.a.value - self.b.value:+.2f} points", goal]
        ratio = "undefined" if self.ratio is None else f"{self.ratio:.2f}"
        return [self.title, *sides, ratio, goal]

    def json(self) -> Json:
        sides = {"a": self.a.json(), "b": self.b.json()}
        return {**vars(self), **sides, "ratio": self.ratio, "met": self.met}


@dataclass
class Report:
    setting: Json  # The hardware, the software and the size of the run.
    rows: list[Row] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    method: str = ""

    def markdown(self) -> str:
        table = [["measure", "A", "B", "A / B", "goal"], ["---"] * 5]
        table += [row.cells() for row in self.rows]
        return "\n".join(
            [
                *(f"| {' | '.join(cells)} |" for cells in table),
                "",
                self.method,
                "",
                *(f"- {name}: {value}" for name, value in self.setting.items()),
                *(f"- Skipped {name}: {reason}" for name, reason in self.skipped.items()),
                *(f"- Failed {name}: {reason}" for name, reason in self.failed.items()),
                "",
            ]
        )

    def json(self) -> Json:
        return {**vars(self), "rows": [row.json() for row in self.rows]}


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    family = f" (family {cpu['cpu family']}, model {cpu['model']})" if "cpu family" in cpu else ""
    return f"{cpu.get('model name', 'unknown')}{family}, {os.cpu_count()} CPUs, {memory:.0f} GiB"
