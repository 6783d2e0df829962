"""Descriptions of graphs that lie in tables. Nothing is read until one is used."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns hold what. A column of numbers may have a list of them in each row."""

    features: Names | None = None
    """By default `x`, or else every column of numbers that has no other use."""
    label: Names | None = None
    """Numbers or text; by default `label` or `y`. Several columns of 0 and 1 are multi-label."""
    split: str | None = None
    """Of `train`, `val` and `test`. By default `split`, or else `train_mask` and the like."""
    id_features: Names = ()
    weight: str | None = None
    """Of the edges, as are `attributes`."""
    attributes: Names = ()


@dataclass(frozen=True)
class Parquet(Columns):
    """A node table and an edge table, each a Parquet file or a folder of them."""

    nodes: AnyPath
    edges: AnyPath
    _: KW_ONLY
    id: str | None = "id"
    """Of integers or text; or None, if the rows are the nodes 0, 1, 2 and so on."""
    source: str = "source"
    target: str = "target"

    def anchored(self) -> "Parquet":
        """The same, from any working folder."""
        return replace(self, nodes=Path(self.nodes).resolve(), edges=Path(self.edges).resolve())


@dataclass(frozen=True)
class Stores(Columns):
    """PyTorch Geometric's `FeatureStore` and `GraphStore`, as a graph database provides them."""

    feature_store: Any
    graph_store: Any
    _: KW_ONLY
    edge_type: tuple[str, str, str] | None = None
    """Needed if there are several. Both its ends are the nodes to classify."""
    fetch: bool = False
    """Leaves the features in the store, and fetches each batch's through the row cache."""
