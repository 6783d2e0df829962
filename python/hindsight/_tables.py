"""A graph from a node table and an edge table that are read in Arrow's batches."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hindsight._columns import Numbering, holds_numbers, is_text, matrix, plain
from hindsight._errors import InputError
from hindsight._graph import SPLITS, Array, EdgeChunks, FeatureChunks, Graph, rows_per_chunk
from hindsight._roles import Roles
from hindsight._sources import Columns, listed


class Table(Protocol):
    name: str
    schema: pa.Schema
    rows: int

    def batches(self, columns: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
        """All rows, in the same order each time and about `size` at once."""


def schema_of(table: Table, columns: Sequence[str]) -> pa.Schema:
    return pa.schema([table.schema.field(name) for name in columns])


def _whole(table: Table, columns: Sequence[str]) -> pa.Table:
    schema = schema_of(table, columns)
    return pa.Table.from_batches(table.batches(columns, rows_per_chunk(len(columns))), schema)


def _require_columns(table: Table, columns: Sequence[str]) -> None:
    for name in columns:
        if name not in table.schema.names:
            known = ", ".join(table.schema.names)
            raise InputError(f"{table.name} has no column '{name}'; it has {known}")


def _width(table: Table, columns: Sequence[str]) -> int:
    first = next((batch for batch in table.batches(columns, 1) if len(batch) > 0), None)
    return len(columns) if first is None else int(matrix(first, columns).shape[1])


def _labels(table: pa.Table, columns: Sequence[str]) -> tuple[Array, list[str]]:
    cells = plain(table[columns[0]])
    if len(columns) > 1 or not is_text(cells):
        return matrix(table, columns, "float64", missing=-1), []
    classes = pc.unique(cells).drop_null()
    classes = classes.filter(pc.not_equal(classes, ""))
    classes = classes.take(Numbering(classes, columns[0]).rows)
    return np.asarray(pc.index_in(cells, classes).fill_null(-1)), classes.to_pylist()


def _masks(column: pa.Array, name: str) -> dict[str, Array]:
    cells = pc.utf8_lower(column.cast(pa.large_string()))
    known = {None, "", *(word for words in SPLITS.values() for word in words)}
    for cell in pc.unique(cells).to_pylist():
        if cell not in known:
            raise InputError(f"the column '{name}' has {cell!r}; write train, val, test or nothing")
    return {
        f"{split}_mask": np.asarray(pc.is_in(cells, pa.array(SPLITS[split], cells.type)))
        for split in SPLITS
    }


class NodeTable:
    """Reads the ids, labels and splits at once, and leaves the features for `features`."""

    def __init__(self, table: Table, id_column: str | None, columns: Columns) -> None:
        if table.rows == 0:
            raise InputError(f"{table.name} has no nodes")
        numeric = [f.name for f in table.schema if holds_numbers(f.type) and f.name != id_column]
        self.roles = roles = Roles.among(table.schema.names, numeric, columns)
        self._table = table
        key = [] if id_column is None else [id_column]
        small = list(dict.fromkeys([*key, *roles.small()]))
        _require_columns(table, [*small, *roles.features])
        cells = _whole(table, small)
        ids = plain(cells[id_column]) if key else pa.array(np.arange(table.rows))
        self.numbering = Numbering(ids, id_column or "")

        arrays = {
            name: matrix(cells, [column], missing=0)[:, 0] != 0
            for name, column in roles.masks.items()
        }
        if roles.split is not None:
            arrays = _masks(plain(cells[roles.split]), roles.split)
        self.class_names: list[str] = []
        if roles.label:
            arrays["y"], self.class_names = _labels(cells, roles.label)
        if roles.id_features:
            arrays["x_ids"] = matrix(cells, roles.id_features, "int64", missing=-1)
        self.arrays = {name: values[self.numbering.rows] for name, values in arrays.items()}

    def features(self) -> FeatureChunks | None:
        columns = self.roles.features
        if not columns:
            return None
        width = _width(self._table, columns)

        def read() -> Iterator[tuple[Array, Array]]:
            first = 0
            for batch in self._table.batches(columns, rows_per_chunk(width)):
                yield self.numbering.nodes[first : first + len(batch)], matrix(batch, columns)
                first += len(batch)

        return FeatureChunks(width, read)

    def graph(self, edges: Table, ends: tuple[str, str], columns: Columns) -> Graph:
        weight = [] if columns.weight is None else [columns.weight]
        attributes = listed(columns.attributes)
        wanted = list(dict.fromkeys([*ends, *weight, *attributes]))
        _require_columns(edges, wanted)
        width = _width(edges, attributes) if attributes else 0

        def read() -> Iterator[dict[str, Array]]:
            for batch in filter(len, edges.batches(wanted, rows_per_chunk(4 + width))):
                nodes = [self.numbering.find(plain(batch[end]), end) for end in ends]
                extras = {"edge_weight": weight, "edge_attr": attributes}
                yield {"edge_index": np.stack(nodes)} | {
                    name: matrix(batch, names) for name, names in extras.items() if names
                }

        return Graph(
            self._table.name,
            self.arrays,
            self._table.rows,
            EdgeChunks(edges.rows, read, bool(weight), width),
            self.features(),
            self.numbering.names,
            self.class_names,
        )
