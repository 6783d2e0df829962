"""The tables behind the stores of Kùzu and LadybugDB.

Their own methods are passed over: the graph store loads every edge at once, and the feature store
crashes the process (in Kùzu 0.11.3 and LadybugDB 0.22.0).
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from hindsight._columns import matrix, plain
from hindsight._errors import InputError
from hindsight._graph import CHUNK_VALUES, Array, Graph
from hindsight._sources import Stores
from hindsight._tables import NodeTable, schema_of

# No property can have these names.
_ENDS = ("`source", "`target")


def _quoted(name: str) -> str:
    if "`" in name:  # The two databases read its escape differently.
        raise InputError(f"the name {name!r} has a backtick, so no query can hold it; rename it")
    return f"`{name}`"


def _properties(variable: str, names: Sequence[str]) -> list[str]:
    return [f"{variable}.{_quoted(name)}" for name in names]


class _Database:
    def __init__(self, graph_store: Any) -> None:  # noqa: ANN401
        connection: Callable[..., Any] = type(graph_store.connection)
        self._connect = partial(connection, graph_store.db, graph_store.num_threads)

    def _execute(self, statement: str, given: dict[str, object]) -> pa.Table:
        # A connection for each, since LadybugDB's keeps every statement that was given a table.
        with self._connect() as connection, connection.execute(statement, given) as answer:
            return answer.get_as_arrow(1 << 12)

    def query(
        self, pattern: str, results: Sequence[str], end: str = "", **given: object
    ) -> pa.Table:
        named = ", ".join(f"{result} AS r{i}" for i, result in enumerate(results))
        return self._execute(f"{pattern} RETURN {named} {end}", given)

    def value(self, pattern: str, result: str) -> int:
        return int(self.query(pattern, [result])[0][0].as_py() or 0)

    def windows(
        self, match: str, results: Sequence[str], end: int, size: int
    ) -> Iterator[pa.Table]:
        """The matches of `size` nodes `a` at a time."""
        pattern = f"{match} WHERE offset(id(a)) >= $low AND offset(id(a)) < $high"
        for low in range(0, end, size):
            yield self.query(pattern, results, low=low, high=low + size)

    def properties(self, table: str) -> pa.Table:
        literal = table.replace("\\", "\\\\").replace("'", "\\'")
        return self._execute(f"CALL table_info('{literal}') RETURN *", {})

    def schema(self, match: str, variable: str, table: str) -> pa.Schema:
        """Of the properties that hold numbers or text; Arrow lacks some other types."""
        usable = ("INT", "UINT", "SERIAL", "FLOAT", "DOUBLE", "DECIMAL", "BOOL", "STRING")
        names = [
            row["name"]
            for row in self.properties(table).to_pylist()
            if row["type"].startswith(usable) and not row["type"].startswith("INTERVAL")
        ]
        if not names:
            return pa.schema([])
        first = self.query(match, _properties(variable, names), "LIMIT 1")
        return first.rename_columns(names).schema


class _Nodes:
    def __init__(self, database: _Database, table: str) -> None:
        self.name = f"the table {table}"
        self._database = database
        self._node = f"a:{_quoted(table)}"
        match = f"MATCH ({self._node})"
        self.schema = database.schema(match, "a", table)
        self.key = next(
            r["name"] for r in database.properties(table).to_pylist() if r["primary key"]
        )
        self.end = database.value(match, "max(offset(id(a)))") + 1
        results = ["offset(id(a))", *_properties("a", [self.key])]
        found = pa.concat_tables(database.windows(match, results, self.end, CHUNK_VALUES))
        found = found.sort_by("r0")
        self.rows = len(found)
        # Deleted nodes leave gaps among the offsets.
        self._offsets, self.keys = np.asarray(found["r0"]), found["r1"].combine_chunks()

    def keys_at(self, offsets: pa.ChunkedArray) -> pa.Array:
        rows = np.minimum(np.searchsorted(self._offsets, np.asarray(offsets)), self.rows - 1)
        if not np.array_equal(self._offsets[rows], offsets):
            raise InputError(f"{self.name} has gained nodes while it was being read")
        return self.keys.take(rows)

    def lookup(self, rows: Array, columns: Sequence[str]) -> pa.Table:
        """Those at `rows`, in that order."""
        found = self._database.query(
            f"LOAD FROM $wanted MATCH ({self._node} {{{_quoted(self.key)}: wanted_key}})",
            ["wanted_place", *_properties("a", columns)],
            wanted=pa.table(
                {"wanted_place": np.arange(len(rows)), "wanted_key": self.keys.take(rows)}
            ),
        )
        if len(found) != len(rows):
            raise InputError(f"{self.name} has lost nodes while it was being read")
        return found.sort_by("r0").drop_columns("r0").rename_columns(columns)

    def batches(self, columns: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
        for first in range(0, self.rows, size):
            found = self.lookup(np.arange(first, min(first + size, self.rows)), columns)
            yield from found.combine_chunks().cast(schema_of(self, columns)).to_batches()


class _Edges:
    def __init__(self, database: _Database, edge_type: tuple[str, str, str], nodes: _Nodes) -> None:
        start, relation, end = map(_quoted, edge_type)
        self.name = f"the table {edge_type[1]}"
        self._database, self._nodes = database, nodes
        self._match = f"MATCH (a:{start})-[r:{relation}]->(b:{end})"
        ends = [pa.field(name, nodes.keys.type) for name in _ENDS]
        self.schema = pa.schema([*ends, *database.schema(self._match, "r", edge_type[1])])
        self.rows = database.value(self._match, "count(*)")

    def batches(self, columns: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
        others = [name for name in columns if name not in _ENDS]
        results = ["offset(id(a))", "offset(id(b))", *_properties("r", others)]
        sources = max(size * self._nodes.end // max(self.rows, 1), 1)
        for found in self._database.windows(self._match, results, self._nodes.end, sources):
            ends = [self._nodes.keys_at(offsets) for offsets in found.columns[:2]]
            table = pa.table([*ends, *map(plain, found.columns[2:])], [*_ENDS, *others])
            yield from table.select(columns).to_batches(size)


def from_database(source: Stores, edge_type: tuple[str, str, str]) -> Graph:
    database = _Database(source.graph_store)
    nodes = _Nodes(database, edge_type[0])
    table = NodeTable(nodes, nodes.key, source)
    graph = table.graph(_Edges(database, edge_type, nodes), _ENDS, source)
    if source.fetch and graph.features is not None:
        rows, columns = table.numbering.rows, table.roles.features
        graph.features.fetch = lambda some: matrix(nodes.lookup(rows[some], columns), columns)
    return graph
