"""Trains the recipe reddit-sage on Ray Train's workers, and goes on when one of them fails.

./run python examples/ray_train.py --dataset generated --storage results
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import hindsight


def dataset_for(options: dict[str, Any], scratch: Path) -> str | Path:
    if options["dataset"] != "generated":
        return str(options["dataset"])
    # The seed is fixed, so every worker makes the same graph.
    command = ["generate", "sbm", "--nodes", str(options["nodes"]), "--out", str(scratch / "graph")]
    subprocess.run([sys.executable, "-m", "hindsight", *command], check=True)
    return scratch / "graph"


def train_on_worker(options: dict[str, Any]) -> None:
    import ray.train

    rank = ray.train.get_context().get_world_rank()
    earlier = ray.train.get_checkpoint()
    # Each worker has a folder of its own, so Ray's storage is all that they must share.
    with TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        if earlier is not None:
            earlier.to_directory(str(run))

        def report(epoch: dict[str, Any]) -> None:
            metrics = {
                f"{split}_accuracy": of["accuracy"] for split, of in epoch["metrics"].items()
            }
            checkpoint = ray.train.Checkpoint.from_directory(run) if rank == 0 else None
            ray.train.report(
                {"epoch": epoch["epoch"], "loss": epoch["loss"], **metrics}, checkpoint
            )

        def after_epoch(epoch: dict[str, Any]) -> None:
            report(epoch)
            if earlier is None and epoch["epoch"] == options["fail_after"]:
                ray.train.get_all_reported_checkpoints()  # Waits until Ray has this one.
                if rank == options["workers"] - 1:
                    os._exit(1)

        finished = hindsight.train(
            dataset_for(options, Path(scratch)),
            recipe="reddit-sage",
            out=run,
            resume=True,
            after_epoch=after_epoch,
            epochs=options["epochs"],
            batch_size=options["batch_size"],
            threads=options["cpus"],
            device="cuda" if options["gpu"] else "cpu",
        )
        report(finished.epochs[-1])  # The folder now has the best weights and the report too.


@contextmanager
def private_ray(cpus: int) -> Iterator[None]:
    """A Ray on this machine's loopback, which reports nothing and asks no cloud where it is."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Read at import; it acts on Linux too.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ.setdefault("PYTHONUSERBASE", str(Path.home() / ".local"))
    import ray

    with TemporaryDirectory() as home:
        # Without this file Ray asks the clouds' metadata servers, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ["HOME"] = home
        ray.init(address="local", num_cpus=cpus, include_dashboard=False)
        try:
            yield
        finally:
            ray.shutdown()


def fit(options: argparse.Namespace) -> None:
    from ray.train import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    result = TorchTrainer(
        train_on_worker,
        train_loop_config=vars(options),
        scaling_config=ScalingConfig(
            num_workers=options.workers,
            use_gpu=options.gpu,
            resources_per_worker={"CPU": options.cpus, "GPU": int(options.gpu)},
        ),
        run_config=RunConfig(
            storage_path=options.storage,
            failure_config=FailureConfig(max_failures=3),
            checkpoint_config=CheckpointConfig(num_to_keep=2),
        ),
    ).fit()
    print("last epoch:", result.metrics)
    print("run:", result.checkpoint.path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--address", help="a running Ray, or auto; by default one is started on this machine")
    add("--storage", required=True, help="a folder or URL for checkpoints, which all workers reach")
    add("--workers", type=int, default=2)
    add("--cpus", type=int, default=1, help="cores for each worker")
    add("--gpu", action="store_true", help="a GPU for each worker; needs the CUDA build")
    add("--epochs", type=int, default=3)
    add("--batch-size", type=int, default=1024, help="seed nodes, of all workers together")
    add("--dataset", default="reddit", help="a name, a path that all workers have, or generated")
    add("--nodes", type=int, default=20_000, help="of the generated graph")
    add("--fail-after", type=int, metavar="EPOCH", help="ends a worker once, as a rehearsal")
    options = parser.parse_args()
    # Workers have another working folder.
    if "://" not in options.storage:
        options.storage = str(Path(options.storage).absolute())
    if options.dataset != "generated" and Path(options.dataset).exists():
        options.dataset = str(Path(options.dataset).absolute())

    if options.address is None:
        with private_ray(options.workers * options.cpus):
            fit(options)
    else:
        import ray

        ray.init(address=options.address)
        fit(options)


if __name__ == "__main__":
    main()
