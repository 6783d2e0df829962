"""Data frames as tables that the engine can pass over several times, in chunks."""

import json
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hindsight._errors import InputError

CHUNK_VALUES = 1 << 18
_FEWEST_ROWS = 1 << 12


def rows_per_chunk(width: int) -> int:
    return max(CHUNK_VALUES // max(width, 1), 1)


class Frame(Protocol):
    """Anything that has Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class Table:
    """binding/given_table.cpp reads these. What a column is for is the engine's matter."""

    name: str
    rows: int | None = None
    fetched = False
    """Whether the features stay here, and each batch calls `look_up`."""

    def prepare(self, scratch: bytes) -> None:
        """Comes before the first pass."""

    def read(self, columns: Sequence[int]) -> Iterator[Frame]:
        """At least one chunk, with either just `columns` or all. None stand for all."""
        raise NotImplementedError

    def _starts(self, step: int) -> range:
        return range(0, self.rows or 1, step)


class LookedUp(Table):
    """A table in a store, whose rows are asked for by their numbers."""

    names: list[str]
    rows: int

    def _find(self, rows: NDArray[Any], names: Sequence[str]) -> Any:  # noqa: ANN401
        raise NotImplementedError

    def look_up(self, rows: NDArray[Any], columns: Sequence[int]) -> Any:  # noqa: ANN401
        """PyArrow's table of `rows`, in their order. Any thread may call it."""
        return self._find(rows, [self.names[column] for column in columns] or self.names)

    def read(self, columns: Sequence[int]) -> Iterator[Frame]:
        """Chunks grow, since many passes end after a look at the first rows."""
        if self.rows == 0:
            raise InputError(f"{self.name} has no nodes")
        first, size = 0, 1
        while first < self.rows:
            chunk = self.look_up(np.arange(first, min(first + size, self.rows)), columns)
            yield chunk
            first += size
            size = min(max(first, 128), rows_per_chunk(chunk.nbytes // 4 // len(chunk)))


class _ArrowFrame(Table):
    """PyArrow's tables and Polars' frames, whose slices share their memory."""

    def __init__(self, frame: Any, name: str) -> None:  # noqa: ANN401
        self.name, self.rows, self._frame = name, len(frame), frame

    def read(self, columns: Sequence[int]) -> Iterator[Frame]:
        step = 4 * _FEWEST_ROWS
        return (self._frame.slice(first, step) for first in self._starts(step))


def _as_vector(cell: Any) -> object:  # noqa: ANN401
    """The text of a tensor would round its numbers."""
    return np.ravel(cell.tolist()) if getattr(cell, "ndim", 0) > 0 else cell


def _to_arrow(column: Any, rows: slice) -> object:  # noqa: ANN401
    import pyarrow as pa

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf" and column.dtype.isnative:
        return pa.array(column.values[rows])
    cells = column.iloc[rows]
    if cells.dtype.name == "category":  # Or else each chunk would convert them all.
        cells = cells.cat.remove_unused_categories()
    if getattr(cells.dtype, "categories", cells).dtype.name.startswith(("interval", "period")):
        return pa.array(list(map(str, cells)), pa.string(), mask=cells.isna().to_numpy())
    with suppress(pa.ArrowException, TypeError, OverflowError):
        return pa.array(cells, from_pandas=True)
    plain, missing = list(map(_as_vector, cells)), cells.isna().to_numpy()
    with suppress(pa.ArrowException, TypeError, OverflowError):
        return pa.array(plain, mask=missing)
    # Cells of several types mean what they would in the frame's CSV file.
    return pa.array([str(np.asarray(cell, object).tolist()) for cell in plain], mask=missing)


class _PandasFrame(Table):
    """Its own stream would convert the whole frame at once."""

    def __init__(self, frame: Any, name: str) -> None:  # noqa: ANN401
        self.name, self.rows, self._frame = name, len(frame), frame

    def _index_levels(self) -> dict[str, Any]:
        index = self._frame.index
        if index.names == [None] and index.equals(sys.modules["pandas"].RangeIndex(len(index))):
            return {}
        taken = {None, *self._frame.columns}
        return {
            f"__index_level_{level}__" if name in taken else str(name): (
                index.get_level_values(level).to_series()
            )
            for level, name in enumerate(index.names)
        }

    def read(self, columns: Sequence[int]) -> Iterator[Frame]:
        import pyarrow as pa

        levels = self._index_levels()
        named = [*levels.items(), *((str(name), cells) for name, cells in self._frame.items())]
        chosen = [named[column] for column in columns] or named
        metadata = {"pandas": json.dumps({"index_columns": list(levels)})}
        may_hold_lists = any(cells.dtype == object for _, cells in chosen)
        step = max(_FEWEST_ROWS, 0 if may_hold_lists else rows_per_chunk(len(chosen)))
        for first in self._starts(step):
            arrays = [_to_arrow(cells, slice(first, first + step)) for _, cells in chosen]
            yield pa.table(arrays, [name for name, _ in chosen], metadata=metadata)


class _SavedStream(Table):
    """Rows that come only once, or each time in another order, are kept in a nameless file."""

    def __init__(self, stream: Any, name: str) -> None:  # noqa: ANN401
        self.name, self._stream = name, stream
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def prepare(self, scratch: bytes) -> None:
        with self._lock:
            if self._file is not None:
                return
            if self._stream is None:
                raise InputError(f"{self.name} was read in part before; give a new stream")
            stream, self._stream = self._stream, None
            folder = Path(os.fsdecode(scratch))
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, file.close)
            self.rows = _save(stream, file, self.name)
            if self.rows == 0:
                raise InputError(
                    f"{self.name} gave no rows; if it is a stream that was read before, give a "
                    "new one, or use one Tables(...) for all calls"
                )
            self._file = file

    def read(self, columns: Sequence[int]) -> Iterator[Frame]:
        import pyarrow as pa

        assert self._file is not None
        # Opened anew, each pass has a position of its own.
        with pa.OSFile(f"/proc/self/fd/{self._file.fileno()}") as file:
            yield from pa.ipc.open_stream(file)


def _save(stream: Any, file: IO[bytes], name: str) -> int:  # noqa: ANN401
    import pyarrow as pa

    if hasattr(stream, "to_arrow_reader"):  # DuckDB's own batches have a million rows.
        stream = stream.to_arrow_reader(4 * _FEWEST_ROWS)
    rows = 0
    try:
        batches = pa.RecordBatchReader.from_stream(stream)
    except pa.ArrowInvalid as error:
        raise InputError(f"{name} is no table: {error}") from error
    with pa.ipc.new_stream(file, batches.schema) as writer:
        for batch in filter(len, batches):
            step = rows_per_chunk(batch.nbytes // 8 // len(batch))
            writer.write_table(pa.table(batch), step)
            rows += len(batch)
    file.flush()
    return rows


def is_frame(data: object) -> bool:
    return isinstance(data, Table) or hasattr(type(data), "__arrow_c_stream__") or _is_pandas(data)


def _is(data: object, package: str, *classes: str) -> bool:
    module = sys.modules.get(package)  # Nobody has its objects without importing it.
    return module is not None and isinstance(data, tuple(getattr(module, c) for c in classes))


def _is_pandas(data: object) -> bool:
    return _is(data, "pandas", "DataFrame")


def to_table(frame: object, name: str) -> Table:
    if isinstance(frame, Table):
        return frame
    if _is_pandas(frame):
        return _PandasFrame(frame, name)
    if _is(frame, "pyarrow", "Table", "RecordBatch") or _is(frame, "polars", "DataFrame"):
        return _ArrowFrame(frame, name)
    if is_frame(frame):
        return _SavedStream(frame, name)
    raise TypeError(
        f"{name} is a {type(frame).__name__}; give a path, a data frame, or another object that "
        "has __arrow_c_stream__"
    )
