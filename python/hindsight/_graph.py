"""A graph as the engine takes it from Python; binding/given_graph.cpp reads these."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from hindsight._frames import Table

Array = NDArray[Any]


@dataclass
class FeatureChunks:
    width: int
    read: Callable[[], Iterator[tuple[Array, Array]]]
    """Starts a pass, which gives nodes and their rows in any order."""


@dataclass
class Graph:
    name: str
    val: Graph | None = field(default=None, kw_only=True)
    test: Graph | None = field(default=None, kw_only=True)


@dataclass
class ArrayGraph(Graph):
    arrays: dict[str, Array]
    """Under the names of a folder's .npy files. They are read in place."""
    num_nodes: int | None = None
    features: FeatureChunks | None = None
    amended: dict[str, Array] = field(default_factory=dict)
    """They join or replace `arrays`, but not for a run of release 0.1, which never had them."""
    unused: list[str] = field(default_factory=list)
    """What else the user's object holds."""
    scored_by_roc_auc: bool = False


@dataclass
class TableGraph(Graph):
    tables: dict[str, Table | bytes]
    """Under `edges`, `features` and `labels`. Bytes are a path."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The choices of columns, under their recipe keys."""
    source: bytes = b""
    """A folder or an edge list that has the other parts."""
