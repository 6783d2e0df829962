"""Parquet files as tables."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hindsight._errors import InputError
from hindsight._graph import Graph
from hindsight._sources import AnyPath, Parquet
from hindsight._tables import NodeTable


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # With a buffer, pages are read one by one, however large a row group is.
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}") from error


class _ParquetTable:
    def __init__(self, place: AnyPath) -> None:
        self.name = os.fsencode(place).decode(errors="backslashreplace")
        path = Path(place).resolve()
        self.files = sorted(path.glob("**/[!._]*.parquet")) if path.is_dir() else [path]
        if not self.files:
            raise InputError(f"{self.name} has no .parquet file")
        with _opened(self.files[0]) as file:
            self.schema = file.schema_arrow
        self.rows = 0
        for part in self.files:
            with _opened(part) as file:
                if not file.schema_arrow.equals(self.schema):
                    raise InputError(f"{part} has other columns than {self.files[0]}")
                self.rows += file.metadata.num_rows

    def batches(self, columns: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
        for part in self.files:
            with _opened(part) as file:
                for batch in file.iter_batches(size, columns=columns, use_threads=False):
                    yield batch.select(columns)


def from_parquet(source: Parquet) -> Graph:
    nodes, edges = _ParquetTable(source.nodes), _ParquetTable(source.edges)
    graph = NodeTable(nodes, source.id, source).graph(edges, (source.source, source.target), source)
    graph.files = [os.fsencode(file) for file in nodes.files + edges.files]
    places = replace(source, nodes=Path(source.nodes).resolve(), edges=Path(source.edges).resolve())
    graph.origin = ascii(places).encode()
    return graph
