"""Narrows a generated graph's split. The Python that runs the check need not have NumPy."""

from pathlib import Path

ID_BYTES = 8
HEADER_BYTES = 128


def keep_training_nodes(folder: Path, count: int) -> None:
    """Keeps the first ones, which are a random choice since the generator shuffles its nodes."""
    file = folder / "train_idx.npy"
    ids = file.read_bytes()[10:].partition(b"\n")[2][: ID_BYTES * count]
    fields = {"descr": "<i8", "fortran_order": False, "shape": (len(ids) // ID_BYTES,)}
    start = b"\x93NUMPY\x01\x00" + (HEADER_BYTES - 10).to_bytes(2, "little")
    file.write_bytes((start + str(fields).encode()).ljust(HEADER_BYTES - 1) + b"\n" + ids)
