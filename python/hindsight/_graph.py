"""A graph as the engine takes it from Python; binding/given_graph.cpp reads these."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight import _core

Array = NDArray[Any]

CHUNK_VALUES = 1 << 18
SPLITS = {"train": ["train"], "val": ["val", "valid", "validation"], "test": ["test"]}
"""With the ways to spell each in a table."""


def rows_per_chunk(width: int) -> int:
    return max(CHUNK_VALUES // max(width, 1), 1)


@dataclass
class EdgeChunks:
    count: int
    read: Callable[[], Iterator[dict[str, Array]]]
    """Starts a pass. Each chunk has `edge_index`, and perhaps `edge_weight` and `edge_attr`."""
    weighted: bool = False
    attribute_width: int = 0


@dataclass
class FeatureChunks:
    width: int
    read: Callable[[], Iterator[tuple[Array, Array]]]
    """Starts a pass, which gives nodes and their rows in any order."""
    fetch: Callable[[Array], Array] | None = None
    """If set, it gives each batch's rows instead, on any thread."""

    @staticmethod
    def by_node(nodes: int, width: int, rows_of: Callable[[Array], Array]) -> FeatureChunks:
        def read() -> Iterator[tuple[Array, Array]]:
            step = rows_per_chunk(width)
            for first in range(0, nodes, step):
                some = np.arange(first, min(first + step, nodes))
                yield some, rows_of(some)

        return FeatureChunks(width, read)


@dataclass
class Graph:
    name: str
    arrays: dict[str, Array]
    """Under the names of a folder's .npy files. They are read in place."""
    num_nodes: int | None = None
    edges: EdgeChunks | None = None
    features: FeatureChunks | None = None
    node_names: _core.Names | None = None
    class_names: list[str] = field(default_factory=list)
    origin: bytes = b""
    """If not empty, a prepared copy is kept under it until one of `files` changes."""
    files: list[bytes] = field(default_factory=list)
    val: Graph | None = None
    test: Graph | None = None

    def __post_init__(self) -> None:
        if self.edges is not None:
            self.arrays["edge_index"] = np.empty((2, 0), np.int64)
