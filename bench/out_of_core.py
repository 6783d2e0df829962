"""Measures training from disk under a memory budget, beside the same training in RAM.

The table goes to standard output. The work folder keeps the graphs, out-of-core.md (rewritten after
each row) and log.txt, and needs 60 GB free. A missed goal is not a failure.
"""

import argparse
import sys
from pathlib import Path

from comparison.disk_experiments import EXPERIMENTS, Sizes
from comparison.report import Report, hardware
from comparison.runner import RunError, Runner, distinct_cores, say

METHOD = "Each figure is from one run. An epoch's time is the mean of the second and the third."


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench-disk", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, required=True, metavar="DIR", help="has hindsight")
    add("--work", type=Path, required=True, metavar="DIR", help="the work folder")
    add("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS), help="some rows")
    add("--nodes", type=int, default=2_000_000, metavar="N", help="of social; large has 5 x")
    add("--cut-also", type=Path, metavar="DATA", help="another graph for the partitioners")
    return parser.parse_args()


def main() -> int:
    flags = parse_flags()
    flags.work.mkdir(parents=True, exist_ok=True)
    runner = Runner(flags.bin.resolve(), flags.work.resolve(), distinct_cores()[:2])
    report = Report({"Hardware": hardware(), "Nodes": f"{flags.nodes:,}"}, method=METHOD)
    try:
        for name in flags.only:
            for row in EXPERIMENTS[name](runner, Sizes(flags.nodes, flags.cut_also)):
                say("  ".join(row.cells()))
                report.rows.append(row)
                (runner.work / "out-of-core.md").write_text(report.markdown(), encoding="utf-8")
    except (OSError, RunError) as error:
        say(f"error: {error}")
        return 1
    print(report.markdown().rstrip())
    return 0


if __name__ == "__main__":
    sys.exit(main())
