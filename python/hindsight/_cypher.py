"""The tables behind the stores of Kùzu and LadybugDB.

Their own methods are passed over: the graph store loads every edge at once, and the feature store
crashes the process (in Kùzu 0.11.3 and LadybugDB 0.22.0).
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from hindsight._errors import InputError
from hindsight._frames import Frame, LookedUp, Table, rows_per_chunk
from hindsight._graph import Array, TableGraph
from hindsight._sources import Stores

# No property can have these names, and they tell of one kind of node.
_ENDS = ("`end 1", "`end 2")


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

    def readable(self, table: str) -> list[str]:
        """The properties that hold numbers or text; Arrow lacks some other types."""
        usable = ("INT", "UINT", "SERIAL", "FLOAT", "DOUBLE", "DECIMAL", "BOOL", "STRING")
        return [
            row["name"]
            for row in self.properties(table).to_pylist()
            if row["type"].startswith(usable) and not row["type"].startswith("INTERVAL")
        ]


class _Nodes(LookedUp):
    def __init__(self, database: _Database, table: str) -> None:
        self.name = f"the table {table}"
        self._database = database
        self._node = f"a:{_quoted(table)}"
        match = f"MATCH ({self._node})"
        self.names = database.readable(table)
        self.key = next(
            r["name"] for r in database.properties(table).to_pylist() if r["primary key"]
        )
        self.end = database.value(match, "max(offset(id(a)))") + 1
        results = ["offset(id(a))", *_properties("a", [self.key])]
        found = pa.concat_tables(database.windows(match, results, self.end, rows_per_chunk(1)))
        found = found.sort_by("r0")
        self.rows = len(found)
        # Deleted nodes leave gaps among the offsets.
        self._offsets, self.keys = np.asarray(found["r0"]), found["r1"].combine_chunks()

    def keys_at(self, offsets: pa.ChunkedArray) -> pa.Array:
        rows = np.minimum(np.searchsorted(self._offsets, np.asarray(offsets)), self.rows - 1)
        if not np.array_equal(self._offsets[rows], offsets):
            raise InputError(f"{self.name} has gained nodes while it was being read")
        return self.keys.take(rows)

    def _find(self, rows: Array, names: Sequence[str]) -> pa.Table:
        keys = self.keys.take(rows)
        found = self._database.query(
            f"LOAD FROM $wanted MATCH ({self._node} {{{_quoted(self.key)}: wanted_key}})",
            ["wanted_place", *_properties("a", names)],
            wanted=pa.table({"wanted_place": np.arange(len(keys)), "wanted_key": keys}),
        )
        if len(found) != len(keys):
            raise InputError(f"{self.name} has lost nodes while it was being read")
        return found.sort_by("r0").drop_columns("r0").rename_columns(names)


class _Edges(Table):
    rows: int

    def __init__(self, database: _Database, edge_type: tuple[str, str, str], nodes: _Nodes) -> None:
        start, relation, end = map(_quoted, edge_type)
        self.name = f"the table {edge_type[1]}"
        self._database, self._nodes = database, nodes
        self._match = f"MATCH (a:{start})-[r:{relation}]->(b:{end})"
        self._names = [*_ENDS, *database.readable(edge_type[1])]
        self.rows = database.value(self._match, "count(*)")

    def read(self, columns: Sequence[int]) -> Iterator[Frame]:
        names = [self._names[column] for column in columns] or self._names
        others = [name for name in names if name not in _ENDS]
        results = ["offset(id(a))", "offset(id(b))", *_properties("r", others)]
        one = self._database.query(self._match, results, "LIMIT 1")
        sources = max(rows_per_chunk(one.nbytes // 4) * self._nodes.end // max(self.rows, 1), 1)
        for found in self._database.windows(self._match, results, self._nodes.end, sources):
            ends = [self._nodes.keys_at(offsets) for offsets in found.columns[:2]]
            yield pa.table([*ends, *found.columns[2:]], [*_ENDS, *others]).select(names)


def from_database(source: Stores, edge_type: tuple[str, str, str]) -> TableGraph:
    database = _Database(source.graph_store)
    nodes = _Nodes(database, edge_type[0])
    nodes.fetched = source.fetch
    return TableGraph(
        nodes.name,
        {"edges": _Edges(database, edge_type, nodes), "features": nodes},
        {"id-column": [nodes.key], "source-column": [_ENDS[0]], "target-column": [_ENDS[1]]},
    )
