"""Findings, and how they are written."""

import json
from dataclasses import asdict, dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

Json = dict[str, Any]

REHEARSAL = "REHEARSAL on the CPU at tiny sizes: it tests this script, and says nothing of a GPU"


class Verdict(str, Enum):
    PASSED = "passed"
    FAILED = "FAILED"
    MEASURED = "measured"
    REHEARSED = "rehearsed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Row:
    name: str
    result: str
    requirement: str
    verdict: Verdict
    figures: dict[str, float] = field(default_factory=dict)


def check(name: str, result: str, requirement: str, passed: bool, **figures: float) -> Row:
    """Something that must hold: its failure fails the command."""
    return Row(name, result, requirement, Verdict.PASSED if passed else Verdict.FAILED, figures)


def measurement(name: str, result: str, **figures: float) -> Row:
    return Row(name, result, "", Verdict.MEASURED, figures)


def skipped(name: str, reason: str) -> Row:
    return Row(name, reason, "", Verdict.SKIPPED)


def failure(name: str, reason: object, **figures: float) -> Row:
    return Row(name, f"not checked: {reason}", "", Verdict.FAILED, figures)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.1f} ms"


def table_line(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


@dataclass
class Report:
    rehearsal: bool
    setting: Json  # Hardware and software.
    rows: list[Row] = field(default_factory=list)
    step_seconds: dict[str, float] = field(default_factory=dict)

    def add(self, row: Row) -> Row:
        if self.rehearsal and row.verdict not in (Verdict.FAILED, Verdict.SKIPPED):
            row = Row(row.name, row.result, row.requirement, Verdict.REHEARSED, row.figures)
        self.rows.append(row)
        return row

    def failed(self) -> bool:
        return any(row.verdict == Verdict.FAILED for row in self.rows)

    def markdown(self) -> str:
        lines = [f"# {REHEARSAL if self.rehearsal else 'Hindsight on a GPU'}", ""]
        lines += [f"- {key}: {value}" for key, value in self.setting.items()]
        lines += ["", table_line("", "result", "requirement", "verdict"), table_line(*["---"] * 4)]
        lines += [table_line(r.name, r.result, r.requirement, r.verdict.value) for r in self.rows]
        return "\n".join(lines) + "\n"

    def json(self) -> str:
        return json.dumps(asdict(self)) + "\n"

    def save(self, folder: Path) -> None:
        """Each file is replaced whole, since the check may be killed at any moment."""
        for name, text in (("report.md", self.markdown()), ("report.json", self.json())):
            (folder / f"{name}.partial").write_text(text)
            (folder / f"{name}.partial").replace(folder / name)
