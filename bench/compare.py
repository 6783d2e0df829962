"""Times Hindsight beside PyTorch Geometric: in turn, on the same files and the same cores.

The table goes to standard output. The work folder keeps the graphs, results.md and results.json
(rewritten after each row) and log.txt. A missed goal is not a failure.
"""

import argparse
import json
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from comparison.defaults import defaults, earlier
from comparison.experiments import SPEED, Context, SkippedError
from comparison.ranks import rank_caches, rank_traffic, ranks
from comparison.report import Report, hardware
from comparison.runner import FAST_PEER, ROOT, RunError, Runner, distinct_cores, say
from comparison.small_batches import few_labels, small_batches
from comparison.time_to_accuracy import accuracy, sampling
from comparison.wide import wide

BY_DEFAULT = (wide, defaults, earlier)
RANKS = (ranks, rank_traffic, rank_caches)
EXPERIMENTS = {
    experiment.__name__: experiment
    for experiment in (*BY_DEFAULT, *SPEED, sampling, accuracy, small_batches, few_labels, *RANKS)
}
METHOD = (
    "Times are medians over the runs, with their range. A run's epoch time is the\n"
    "mean of its second and third. Peak memory is Hindsight's highest, with\n"
    "METIS in one run, and PyG's lowest. Where accuracy is measured, each run has\n"
    "another seed, and scores are compared by their difference. Each row of\n"
    "`wide` has one run."
)
QUICK_SHRINK = 50
USUAL_GRAPHS = ROOT.parent / "shared" / "data"  # Where the tests look, too.
USUAL_CORA = USUAL_GRAPHS / "planetoid-cora"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, got '{text}'")
    return int(text)


def experiment_names(text: str) -> list[str]:
    for name in text.split(","):
        if name not in EXPERIMENTS:
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(EXPERIMENTS)}")
    return list(dict.fromkeys(text.split(",")))


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, required=True, metavar="DIR", help="has hindsight and bench_kernels")
    add("--work", type=Path, required=True, metavar="DIR", help="the work folder; 2.5 GB")
    add(
        "--cora", type=Path, metavar="DIR", help="Planetoid's ind.cora.* files, which PyG unpickles"
    )
    add("--real-graphs", type=Path, metavar="DIR", help="has sparse-npz/ and heterophilous/")
    add("--mpirun", type=Path, metavar="FILE", help="the launcher of that build's Open MPI")
    add("--earlier", type=Path, metavar="DIR", help="has the hindsight of another build")
    add("--only", type=experiment_names, metavar="ROWS", help=f"some of {','.join(EXPERIMENTS)}")
    add("--repeats", type=positive, metavar="N", help="runs of each side: 3, or 1 with --quick")
    add("--threads", type=positive, default=2, metavar="N", help="cores for each side: 2")
    add("--quick", action="store_true", help="tiny graphs, only to see that everything runs")
    add("--json", action="store_true", help="print JSON instead of the table")
    flags = parser.parse_args()

    if flags.cora is None and USUAL_CORA.is_dir():
        flags.cora = USUAL_CORA
    if flags.real_graphs is None and USUAL_GRAPHS.is_dir():
        flags.real_graphs = USUAL_GRAPHS
    if not (flags.bin / "hindsight").is_file():
        parser.error(f"{flags.bin} has no program named hindsight; build it first")
    if flags.cora and not (flags.cora / "ind.cora.graph").is_file():
        parser.error(f"{flags.cora} has no ind.cora.graph; give the folder of Planetoid's files")
    if flags.threads > (cores := len(distinct_cores())):
        parser.error(f"{flags.threads} threads need as many cores; use --threads {cores}")
    if not Path(FAST_PEER["LD_PRELOAD"]).is_file():
        parser.error("this Python is not that of bench/peer/environment.yml; use ./run bench")
    if shutil.which("taskset") is None:
        parser.error("taskset is missing; install util-linux")
    return flags


def run_experiment(name: str, context: Context, report: Report) -> None:
    try:
        for row in EXPERIMENTS[name](context):
            say("  ".join(row.cells()))
            report.rows.append(row)
            save(report, context.runner.work)
    except SkippedError as reason:
        say(f"skipped {name}: {reason}")
        report.skipped[name] = str(reason)
    except RunError as error:
        say(f"error: {name}: {error}")
        report.failed[name] = str(error)
    save(report, context.runner.work)


def save(report: Report, folder: Path) -> None:
    (folder / "results.md").write_text(report.markdown(), encoding="utf-8")
    (folder / "results.json").write_text(json.dumps(report.json(), indent=2) + "\n")


def compare(flags: argparse.Namespace) -> Report:
    work = flags.work / "quick" if flags.quick else flags.work
    work.mkdir(parents=True, exist_ok=True)
    (work / "log.txt").write_text("")
    runner = Runner(flags.bin.resolve(), work.resolve(), distinct_cores()[: flags.threads])
    repeats = flags.repeats or (1 if flags.quick else 3)
    shrink = QUICK_SHRINK if flags.quick else 1
    context = Context(
        runner, repeats, shrink, flags.cora, flags.real_graphs, flags.mpirun, flags.earlier
    )
    report = Report(
        {
            "Hardware": hardware(),
            "Hindsight": runner.output([runner.bin / "hindsight", "info", "--json"]).strip(),
            "PyG": f"{version('torch_geometric')} on PyTorch {version('torch')}",
            "Threads": flags.threads,
            "Runs of each side": repeats,
            "Sizes": f"1/{QUICK_SHRINK}, too small to mean anything" if flags.quick else "full",
        },
        method=METHOD,
    )
    for name in flags.only or EXPERIMENTS:
        run_experiment(name, context, report)
    say(f"the results are in {work / 'results.md'} and results.json")
    return report


def main() -> int:
    flags = parse_flags()
    try:
        report = compare(flags)
    except (OSError, RunError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    print(json.dumps(report.json()) if flags.json else report.markdown().rstrip())
    return 1 if report.failed else 0


if __name__ == "__main__":
    sys.exit(main())
