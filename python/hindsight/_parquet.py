"""Parquet files as tables."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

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


def _partition_of(inside: Path) -> dict[str, str | None]:
    """The columns that a file has by its folders, such as `split=train`."""
    pairs = (name.split("=", 1) for name in inside.parts[:-1] if "=" in name)
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


class _ParquetTable:
    def __init__(self, place: AnyPath) -> None:
        self.name = os.fsencode(place).decode(errors="backslashreplace")
        path = Path(place).resolve()
        self.files: dict[Path, dict[str, str | None]] = {} if path.is_dir() else {path: {}}
        for part in sorted(path.glob("**/*.parquet")):
            inside = part.relative_to(path)
            if part.is_file() and not any(name.startswith((".", "_")) for name in inside.parts):
                self.files[part] = _partition_of(inside)
        if not self.files:
            raise InputError(f"{self.name} has no .parquet file")
        self.rows = 0
        schemas = []
        for part, partition in self.files.items():
            with _opened(part) as file:
                own = file.schema_arrow
                self.rows += file.metadata.num_rows
            self.files[part] = {key: partition[key] for key in partition if key not in own.names}
            schemas.append(pa.schema([*own, *((key, pa.string()) for key in self.files[part])]))
            if not schemas[-1].equals(schemas[0]):
                raise InputError(f"{part} has other columns than {next(iter(self.files))}")
        self.schema = schemas[0]

    def batches(self, columns: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
        for part, partition in self.files.items():
            stored = [name for name in columns if name not in partition]
            with _opened(part) as file:
                for batch in file.iter_batches(size, columns=stored, use_threads=False):
                    cells = {name: batch[name] for name in stored}
                    for key, value in partition.items():
                        cells[key] = pa.repeat(pa.scalar(value, pa.string()), len(batch))
                    yield pa.record_batch(cells).select(columns)


def from_parquet(source: Parquet) -> Graph:
    nodes, edges = _ParquetTable(source.nodes), _ParquetTable(source.edges)
    files = [*nodes.files, *edges.files]
    changed = [file.stat().st_ctime_ns for file in files]
    graph = NodeTable(nodes, source.id, source).graph(edges, (source.source, source.target), source)
    if changed != [file.stat().st_ctime_ns for file in files]:  # From here on, the engine watches.
        raise InputError(f"{nodes.name} or {edges.name} changed while it was being read")
    graph.files = [os.fsencode(file) for file in files]
    graph.origin = ascii(source.anchored()).encode()
    return graph
