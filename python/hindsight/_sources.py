"""Descriptions of graphs that lie in tables. Nothing is read until one is used."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from hindsight._errors import InputError
from hindsight._frames import Frame, Table, to_table

AnyPath = str | os.PathLike[str]
Name = str | int
Names = Name | Sequence[Name]


def _items(names: Names) -> list[Name]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def listed(names: Names) -> list[str]:
    return [str(name) for name in _items(names)]


def _as_text(names: Names, table: object, title: str) -> list[str]:
    """The engine would take an integer that is no name for a position from 1, unlike Python."""
    known = getattr(getattr(table, "schema", None), "names", None)
    if not isinstance(known, list):
        known = getattr(table, "columns", [])
    for name in _items(names):
        if not isinstance(name, str) and str(name) not in map(str, known):
            raise InputError(
                f"{title} is not known to have a column named {name}; give the column's name as a "
                "string, or as a string its number from 1"
            )
    return listed(names)


def is_path(data: object) -> bool:
    return isinstance(data, str | bytes | os.PathLike)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns hold what. What is left open is found as the command line finds it."""

    features: Names | None = None
    label: Names | None = None
    """Several columns of 0 and 1 are multi-label."""
    split: Names | None = None
    id_features: Names = ()
    weight: Name | None = None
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
    id: Name | None = ""
    """Or None, if the rows are the nodes 0, 1, 2 and so on."""
    source: Name = ""
    target: Name = ""

    def __post_init__(self) -> None:
        for part, title, arguments in (
            ("nodes", "the node table", ("id", "features", "label", "split", "id_features")),
            ("edges", "the edge table", ("source", "target", "weight", "attributes")),
        ):
            given = getattr(self, part)
            for argument in arguments:
                if not isinstance(names := getattr(self, argument), str | None):
                    object.__setattr__(self, argument, _as_text(names, given, title))
            # Here, so that all calls share what was saved of a stream.
            if not is_path(given):
                object.__setattr__(self, part, to_table(given, title))

    def choices(self) -> dict[str, list[str]]:
        keys = {
            "id-column": "none" if self.id is None else self.id,
            "source-column": self.source,
            "target-column": self.target,
        }
        return super().choices() | {key: listed(name) for key, name in keys.items() if name}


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
