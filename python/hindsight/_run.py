"""A trained model."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import torch

from hindsight import _core, _ranks
from hindsight._errors import InputError
from hindsight._inputs import Input, to_input, with_parts
from hindsight._job import Listener, Metrics, engine_state, to_keys
from hindsight._sources import AnyPath


@dataclass(eq=False)
class Run:
    """What `train` and `open_run` return. Its model is that of the best epoch."""

    folder: Path
    """As `hindsight train --out` writes it. A temporary one lasts as long as this object."""
    metrics: Metrics
    """The last line of `hindsight train --json`, with `best_val` and `test`, once it is over."""
    epochs: list[Metrics] = field(repr=False)
    """Its other lines."""
    _data: object = field(default=None, repr=False)
    _files: dict[str, object] = field(default_factory=dict, repr=False)
    _temporary: object = field(default=None, repr=False)

    def predict(
        self,
        data: object = None,
        *,
        nodes: Iterable[int | str] | None = None,
        group: _ranks.Group = None,
        verbose: bool = False,
        **options: object,
    ) -> torch.Tensor:
        """Class scores (logits), with a row for each node of the training graph or of `data`.

        Args:
            nodes: Only these ids, or a mask's. Only what they depend on is computed.
            group: Shares the work among its processes. All call it, and the first gets the rows.
            options: Those of `hindsight predict`, such as `memory` and `device`.
        """
        return self._rows(data, nodes, False, group, verbose, options)

    def embeddings(
        self,
        data: object = None,
        *,
        nodes: Iterable[int | str] | None = None,
        group: _ranks.Group = None,
        verbose: bool = False,
        **options: object,
    ) -> torch.Tensor:
        """As `predict`, for the rows that enter the last layer."""
        return self._rows(data, nodes, True, group, verbose, options)

    def node_ids(self, data: object = None, **options: object) -> list[str]:
        """The id of each row that `predict` gives. Tables' ids are sorted; arrays' are 0, 1, 2."""
        return _core.node_ids(os.fsencode(self.folder), *self._open(data, options), Listener(False))

    @property
    def class_names(self) -> list[str]:
        """The class of each column that `predict` gives; empty if the classes are numbers."""
        return _core.class_names(os.fsencode(self.folder / "checkpoint"))

    def _open(self, data: object, options: dict[str, object]) -> tuple[Input, dict[str, bytes]]:
        if data is None and self._data is None:
            raise InputError("a run that was opened does not have its graph; give data")
        keys = dict(options) if data is not None else self._files | options
        graph = with_parts(to_input(self._data if data is None else data), keys)
        return graph, to_keys(keys)

    def _rows(
        self,
        data: object,
        nodes: Iterable[int | str] | None,
        embeddings: bool,
        group: _ranks.Group,
        verbose: bool,
        options: dict[str, object],
    ) -> torch.Tensor:
        graph, keys = self._open(data, options)
        folder = os.fsencode(self.folder)
        all_ids = partial(_core.node_ids, folder, graph, keys, Listener(False))
        ids = None if nodes is None else _ids(nodes, all_ids)
        with _ranks.joined(group) as team, engine_state():
            listener = Listener(verbose, first=team.ranks.first)
            rows = _core.predict(folder, graph, keys, ids, embeddings, listener, team.ranks)
        return torch.from_numpy(rows)


def _ids(nodes: Iterable[int | str], all_ids: Callable[[], list[str]]) -> list[str]:
    if isinstance(nodes, str):
        raise TypeError("nodes is one string; give a list of ids")
    given = nodes.tolist() if hasattr(nodes, "tolist") else list(nodes)
    if not given or not isinstance(given[0], bool | np.bool_):
        return [str(node) for node in given]
    ids = all_ids()
    if len(given) != len(ids):
        raise InputError(f"nodes is a mask of {len(given)} entries, but there are {len(ids)} nodes")
    return list(compress(ids, given))


def run_from(folder: Path, metrics: bytes) -> Run:
    lines = [json.loads(line) for line in metrics.splitlines()]
    summary: Metrics = next((line for line in lines if "epoch" not in line), {})
    return Run(folder.absolute(), summary, [line for line in lines if "epoch" in line])


def open_run(folder: AnyPath) -> Run:
    """A run that `train` or the command line has left in `folder`."""
    try:
        return run_from(Path(folder), Path(folder, "metrics.jsonl").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} holds no run that finished an epoch: {error}") from error
