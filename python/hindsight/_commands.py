"""The command line's commands, as functions."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from hindsight import _core, _ranks
from hindsight._errors import InputError
from hindsight._frames import is_frame
from hindsight._inputs import (
    PARTS,
    Input,
    anchored,
    anchored_path,
    to_input,
    with_parts,
    with_separate_graphs,
)
from hindsight._job import Listener, Metrics, engine_state, to_keys
from hindsight._run import Run, run_from
from hindsight._sources import AnyPath, Stores

_RECIPES = Path(__file__).with_name("recipes")
_ONLY_THE_LAST = 2**31 - 1


def _recipe_file(recipe: AnyPath | None) -> bytes:
    if recipe is None:
        return b""
    ready = _RECIPES / f"{recipe}.toml"
    return os.fsencode(ready if ready.is_file() and not Path(recipe).is_file() else recipe)


def _open(data: object, options: dict[str, object]) -> Input:
    if isinstance(data, Stores) and data.fetch and options.get("feature_store") == "ram":
        raise InputError("fetch leaves the features in their store, so feature_store cannot be ram")
    return with_separate_graphs(with_parts(to_input(data), options), options)


def _to_open_again(data: object, graph: Input) -> object:
    """Stores may change, so what was read of them is not kept."""
    is_pair_of_stores = isinstance(data, tuple) and not any(map(is_frame, data))
    return data if isinstance(data, Stores) or is_pair_of_stores else anchored(graph)


def train(
    data: object,
    *,
    recipe: AnyPath | None = None,
    out: AnyPath | None = None,
    resume: bool = False,
    after_epoch: Callable[[Metrics], object] | None = None,
    group: _ranks.Group = "auto",
    verbose: bool = True,
    **options: object,
) -> Run:
    """Trains a model to classify nodes, as `hindsight train` does.

    Args:
        data: A path, a dataset's name, a PyG `Data`, a dict of arrays, `Tables` or `Stores`.
        recipe: A TOML file of options, or the name of a ready one such as "reddit-sage".
        out: A new folder for the run. By default a temporary one.
        resume: Goes on with the run in `out`, or starts it if there is none.
        after_epoch: Gets each epoch's metrics, on every rank, once its checkpoint is written. What
            it raises ends the run.
        group: The processes that share the run, which all call this. By default those of
            `torch.distributed`, if it is set up.
        verbose: Prints notices, and a line for each epoch.
        options: Recipe keys, with underscores for hyphens: `model="sage"`, `batch_size=10`.

    Raises:
        InputError: For bad data or options.
        Error: For any other failure.
    """
    graph = _open(data, options)
    kept = _to_open_again(data, graph)
    temporary = None
    if out is None:
        if resume:
            raise InputError("resume needs out, the folder of the run")
        temporary = TemporaryDirectory(prefix="hindsight-")
        out = temporary.name
        options.setdefault("checkpoint_every", _ONLY_THE_LAST)
    if not os.fspath(out):
        raise InputError("out is empty; name a folder, or leave it out")
    folder = Path(out).absolute()
    job = _core.TrainJob(graph, _recipe_file(recipe), os.fsencode(folder), resume, to_keys(options))
    with _ranks.joined(group) as team, engine_state():
        ranks = team.ranks

        def epoch_ended(line: Metrics) -> None:
            team.restore_time_out()  # From here on, a long wait is a rank that hangs.
            if after_epoch is not None:
                after_epoch(line)

        job.train(Listener(verbose, epoch_ended, ranks.first), ranks)

    if temporary is not None and ranks.several:
        for name in ("recipe.toml", "checkpoint"):
            _ranks.copy_from_first(ranks, folder / name)
    metrics = (folder / "metrics.jsonl").read_bytes() if ranks.first else b""
    run = run_from(folder, ranks.broadcast(metrics))
    run._data = kept
    files = to_keys({key: options.get(key) for key in PARTS})
    run._files = {key: anchored_path(file) for key, file in files.items()}
    run._temporary = temporary
    return run


def plan(
    data: object,
    *,
    recipe: AnyPath | None = None,
    estimate: bool = False,
    group: _ranks.Group = "auto",
    verbose: bool = True,
    **options: object,
) -> Metrics:
    """What `train` would need on the device, in RAM and on disk, as `hindsight plan` gives it."""
    graph = _open(data, options)
    job = _core.TrainJob(graph, _recipe_file(recipe), b"", False, to_keys(options))
    with _ranks.joined(group) as team, engine_state():
        listener = Listener(verbose, first=team.ranks.first)
        job.plan(estimate, listener, team.ranks)
    return listener.last


def import_dataset(
    data: object, out: AnyPath, *, verbose: bool = True, **options: object
) -> Metrics:
    """Streams `data` into a dataset in the new folder `out`, as `hindsight import` does."""
    if not os.fspath(out):
        raise InputError("out is empty; name a folder")
    graph = _open(data, options)
    listener = Listener(verbose)
    _core.import_data(graph, os.fsencode(out), to_keys(options), listener)
    return listener.last
