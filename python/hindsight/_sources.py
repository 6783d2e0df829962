"""Descriptions of graphs that lie in tables. Nothing is read until one is used."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from hindsight._frames import Frame, Table, to_table

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def is_path(data: object) -> bool:
    return isinstance(data, str | bytes | os.PathLike)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns hold what. What is left open is found as the command line finds it."""

    features: Names | None = None
    label: Names | None = None
    """Several columns of 0 and 1 are multi-label."""
    split: str | None = None
    id_features: Names = ()
    weight: str | None = None
    """Of the edges, as are `attributes`."""
    attributes: Names = ()

    def choices(self) -> dict[str, list[str]]:
        """Those that were made, under their recipe keys."""
        given = {
            "feature-columns": self.features,
            "label-column": self.label,
            "split-column": self.split,
            "weight-column": self.weight,
            "id-features": listed(self.id_features) or None,
            "attribute-columns": listed(self.attributes) or None,
        }
        return {key: listed(names) or ["none"] for key, names in given.items() if names is not None}


@dataclass(frozen=True)
class Tables(Columns):
    """A node table and an edge table: data frames, Parquet or CSV files, or folders of those."""

    nodes: AnyPath | Frame | Table
    edges: AnyPath | Frame | Table
    _: KW_ONLY
    id: str | None = ""
    """Or None, if the rows are the nodes 0, 1, 2 and so on."""
    source: str = ""
    target: str = ""

    def __post_init__(self) -> None:
        # Here, so that all calls share what was saved of a stream.
        for part, name in {"nodes": "the node table", "edges": "the edge table"}.items():
            if not is_path(given := getattr(self, part)):
                object.__setattr__(self, part, to_table(given, name))

    def choices(self) -> dict[str, list[str]]:
        keys = {
            "id-column": "none" if self.id is None else self.id,
            "source-column": self.source,
            "target-column": self.target,
        }
        return super().choices() | {key: [name] for key, name in keys.items() if name}


Parquet = Tables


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
