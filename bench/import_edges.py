"""Times `hindsight import` on an edge list, beside pandas and PyTorch Geometric.

The table goes to standard output. The work folder keeps the list and log.txt. A missed goal is not
a failure.
"""

import argparse
import json
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from comparison.report import Json, Report, Row, Side, hardware
from comparison.runner import (
    FAST_PEER,
    LEAN_PEER,
    PEER,
    Flags,
    RunError,
    Runner,
    as_arguments,
    distinct_cores,
    say,
)

METHOD = (
    "Medians of alternating runs. Hindsight's time is from its start to its exit, and includes "
    "writing and syncing the dataset. The peer's leaves out starting Python and importing "
    "libraries. The peer's memory is from one more run, whose allocator returns pages at once."
)
PEER_COMMAND = [sys.executable, PEER / "edge_csv.py"]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench-import", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, required=True, metavar="DIR", help="has hindsight")
    add("--work", type=Path, required=True, metavar="DIR", help="the work folder")
    add("--lines", type=int, default=20_000_000, metavar="N", help="among a tenth as many nodes")
    add("--runs", type=int, default=3, metavar="N", help="of each side")
    return parser.parse_args()


def edge_list(runner: Runner, lines: int) -> Path:
    file = runner.work / f"edges-{lines}.csv"
    if not file.exists():
        say(f"making {file.name}")
        partial = file.with_suffix(".partial")
        runner.output([*PEER_COMMAND, partial, f"--write={lines}"])
        partial.rename(file)
    return file


def ours(runner: Runner, file: Path, flags: Flags) -> Json:
    out = runner.work / "imported"
    shutil.rmtree(out, ignore_errors=True)
    arguments = as_arguments({"edges": file, "out": out, **flags, "json": True})
    start = time.perf_counter()
    summary = json.loads(runner.output([runner.bin / "hindsight", "import", *arguments]))
    seconds = time.perf_counter() - start
    shutil.rmtree(out)
    return {**summary, "seconds": seconds}


def measure(runner: Runner, file: Path, runs: int) -> Iterator[Row]:
    def side(name: str, results: list[Json], key: str) -> Side:
        return Side(name, [result[key] for result in results])

    lean = [json.loads(runner.output([*PEER_COMMAND, file], LEAN_PEER))]
    plain, fast = [], []
    for _ in range(runs):
        plain.append(ours(runner, file, {}))
        fast.append(json.loads(runner.output([*PEER_COMMAND, file], FAST_PEER)))
    counts = {result["edges"] for result in lean + plain + fast}
    if len(counts) > 1:
        raise RunError(f"the sides found different numbers of edges: {sorted(counts)}")

    seconds, memory = side("peer", fast, "seconds"), side("peer", lean, "peak_rss_mb")
    yield Row("time", "s", side("import", plain, "seconds"), seconds, at_most=1)
    yield Row("peak memory", "MiB", side("import", plain, "peak_rss_mb"), memory, at_most=0.25)
    cut = [ours(runner, file, {"partitioner": "streaming"})]
    yield Row("time with a streaming cut", "s", side("import", cut, "seconds"), seconds)
    yield Row("peak memory with it", "MiB", side("import", cut, "peak_rss_mb"), memory)


def main() -> int:
    flags = parse_flags()
    flags.work.mkdir(parents=True, exist_ok=True)
    runner = Runner(flags.bin.resolve(), flags.work.resolve(), distinct_cores()[:2])
    report = Report({"Hardware": hardware(), "Lines": f"{flags.lines:,}"}, method=METHOD)
    try:
        report.rows += measure(runner, edge_list(runner, flags.lines), flags.runs)
    except (OSError, RunError) as error:
        say(f"error: {error}")
        return 1
    print(report.markdown().rstrip())
    return 0


if __name__ == "__main__":
    sys.exit(main())
