"""Writes the seven-node Planetoid dataset in planetoid/. Needs NumPy and SciPy.

The files mix the dialects that the reader knows: Python 2's, as published, and Python 3's.
"""

import collections
import pickle
import struct
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix  # type: ignore[import, unused-ignore]

FOLDER = Path(__file__).parent / "fixtures" / "planetoid"
OLD_MODULES = {
    b"numpy._core.multiarray": b"numpy.core.multiarray",
    b"scipy.sparse._csr": b"scipy.sparse.csr",
}


class Python2Pickler(pickle._Pickler):
    """Writes text and bytes alike as Python 2's str."""

    def save(self, obj: object, save_persistent_id: bool = True) -> None:
        if not isinstance(obj, (str, bytes)):
            super().save(obj, save_persistent_id)  # type: ignore[misc]
            return
        raw = obj.encode() if isinstance(obj, str) else obj
        short = len(raw) < 16
        head = b"U" + bytes([len(raw)]) if short else b"T" + struct.pack("<i", len(raw))
        self.write(head + raw)  # type: ignore[attr-defined]


def write_as_python2(part: str, value: object) -> None:
    path = FOLDER / f"ind.tiny.{part}"
    with path.open("wb") as file:
        Python2Pickler(file, protocol=2).dump(value)
    content = path.read_bytes()
    for new, old in OLD_MODULES.items():
        content = content.replace(new, old)
    path.write_bytes(content)


def write(part: str, value: object, protocol: int) -> None:
    (FOLDER / f"ind.tiny.{part}").write_bytes(pickle.dumps(value, protocol))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    one_hot = np.eye(3, dtype=np.int32)
    known = np.array([[1, 0, 0, 1], [0, 2, 0, 0], [0, 0, 0, 0], [0, 0, 3, 0]], np.float32)
    # Rows [0, 4, 0, 5] and [6, 0, 0, 0]; the first is unsorted and repeats a column.
    test = csr_matrix(([2.0, 4.0, 3.0, 6.0], [3, 1, 3, 0], [0, 3, 4]), shape=(2, 4))
    graph = {0: [1, 1, 6], 1: [0], 2: [2, 3], 3: [2], 4: [0], 5: [], 6: [0]}
    write_as_python2("allx", csr_matrix(known))
    write_as_python2("ally", one_hot[[0, 1, 2, 0]])
    write_as_python2("graph", collections.defaultdict(list, graph))
    write("y", one_hot[[0, 1, 2]], protocol=4)
    write("tx", test, protocol=2)
    write("ty", np.asfortranarray(one_hot[[2, 1]]), protocol=5)
    (FOLDER / "ind.tiny.test.index").write_text("6\n4\n")


if __name__ == "__main__":
    main()
