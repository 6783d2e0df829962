"""Arrow's columns as the engine's arrays."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hindsight import _core
from hindsight._errors import InputError
from hindsight._graph import Array


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """In one piece, without a dictionary, and with one type for all text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_string(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_large_string(column.type))


def _is_list(kind: pa.DataType) -> bool:
    tests = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(test(kind) for test in tests)


def holds_numbers(kind: pa.DataType) -> bool:
    item = kind.value_type if _is_list(kind) else kind
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(item) for test in tests)


def _numbers(column: pa.Array, name: str, kind: pa.DataType, missing: int | None) -> Array:
    if not holds_numbers(column.type):
        raise InputError(f"the column '{name}' holds {column.type}, not numbers")
    rows, width = len(column), 1
    if _is_list(column.type) and rows > 0:
        shortest, width = pc.min_max(pc.list_value_length(column)).as_py().values()
        if column.null_count > 0 or shortest != width:
            raise InputError(f"the column '{name}' needs a list of one length in every row")
    if _is_list(column.type):
        column = column.flatten()
    if column.null_count > 0 and missing is None:
        raise InputError(f"the column '{name}' has empty cells; fill them in")
    if pa.types.is_integer(kind) and not pa.types.is_integer(column.type):
        raise InputError(f"the column '{name}' holds {column.type}, not integers")
    column = column.cast(kind, safe=pa.types.is_integer(kind))
    values = column if missing is None else column.fill_null(missing)
    return np.asarray(values).reshape(rows, width)


def matrix(
    table: pa.Table | pa.RecordBatch,
    names: Sequence[str],
    kind: str = "float32",
    missing: int | None = None,
) -> Array:
    """The columns side by side. Empty cells are refused, unless they are to be `missing`."""
    to = pa.type_for_alias(kind)
    return np.hstack([_numbers(plain(table[name]), name, to, missing) for name in names])


def _text_buffers(column: pa.Array) -> tuple[Array, Array]:
    text = column.cast(pa.large_string())
    _, offsets, letters = text.buffers()
    return (
        np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1],
        np.frombuffer(letters or b"", np.uint8),
    )


class Numbering:
    """Numbers distinct ids as the engine numbers those of text files."""

    def __init__(self, ids: pa.Array, column: str) -> None:
        if ids.null_count > 0:
            raise InputError(f"the column '{column}' has empty cells; give every node an id")
        if not pa.types.is_integer(ids.type) and not is_text(ids):
            raise InputError(f"the column '{column}' holds {ids.type}; ids are integers or text")
        self._rising: Array | None = None
        if not is_text(ids) and len(ids) > 0 and pc.min(ids).as_py() >= 0:
            self._rising = np.sort(np.asarray(ids))
        self.names: _core.Names | None = None
        """None if the ids are the numbers themselves."""
        if self._rising is None or not np.array_equal(self._rising, np.arange(len(ids))):
            self.names = _core.Names(*_text_buffers(ids))
        self._kind = ids.type
        self.nodes = self.find(ids, column)
        """The node of each id that was given."""
        self.rows: Array = np.empty(len(ids), np.int32)
        """Where each node is among the ids that were given."""
        self.rows[self.nodes] = np.arange(len(ids))

    def find(self, ids: pa.Array, column: str) -> Array:
        if ids.null_count > 0:
            raise InputError(f"the column '{column}' has empty cells")
        if len(ids) == 0:
            return np.empty(0, np.int32)
        if self._rising is None and self.names is not None:
            nodes: Array = self.names.find(*_text_buffers(ids))
        else:
            nodes = self._find_integers(ids, column)
        if (nodes < 0).any():
            stray = ids[int(np.argmin(nodes))].as_py()
            raise InputError(f"the column '{column}' has {stray!r}, which is no node's id")
        return nodes

    def _find_integers(self, ids: pa.Array, column: str) -> Array:
        assert self._rising is not None
        try:
            wanted = np.asarray(ids.cast(self._kind))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"the column '{column}' does not hold node ids: {error}") from None
        places = wanted if self.names is None else np.searchsorted(self._rising, wanted)
        places = np.clip(places, 0, len(self._rising) - 1).astype(np.int32)
        return np.where(self._rising[places] == wanted, places, -1)
