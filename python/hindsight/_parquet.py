"""Parquet files through PyArrow, so that no second Arrow library is loaded beside it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hindsight._errors import InputError
from hindsight._frames import Frame, Table, rows_per_chunk


class ParquetFile(Table):
    """The engine opens one for each Parquet file that it meets."""

    def __init__(self, path: bytes) -> None:
        self.name = path.decode(errors="backslashreplace")
        self._path = os.fsencode(Path(os.fsdecode(path)).absolute())
        with self._opened() as file:
            self.rows = file.metadata.num_rows

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        # With a buffer, pages are read one by one, however large a row group is.
        pages = {"buffer_size": 1 << 16, "pre_buffer": False, "page_checksum_verification": True}
        try:
            with pa.OSFile(self._path) as stored, pq.ParquetFile(stored, **pages) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"cannot read {self.name} as Parquet: {error}") from error

    def read(self, columns: Sequence[int]) -> Iterator[Frame]:
        with self._opened() as file:
            schema = file.schema_arrow
            names = schema.names
            # PyArrow chooses columns by name, and takes a dot for the way into a nested one.
            if len(set(names)) < len(names) or any("." in name for name in names):
                columns = []
            chosen = [names[column] for column in columns] or None
            # The first chunk spares a look at the columns alone the reading of any row.
            yield pa.RecordBatchReader.from_batches(schema, [])
            if not self.rows:
                return
            group = file.metadata.row_group(0)
            counts = (group.column(leaf).num_values for leaf in range(group.num_columns))
            values = max(sum(counts), group.total_byte_size // 8)
            # Each column of each chunk has a cost of its own, so a wide table gets larger chunks.
            size = rows_per_chunk(values // max(group.num_rows, 1)) * (1 + len(names) // 256)
            for batch in file.iter_batches(size, columns=chosen, use_threads=False):
                batch.validate(full=True)  # A damaged file may point outside its arrays.
                yield batch
