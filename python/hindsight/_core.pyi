from typing import overload

import numpy as np
from numpy.typing import NDArray

from hindsight._graph import Graph
from hindsight._job import Listener

version: str

def plain_text(text: bytes, /) -> str: ...

class Ranks:
    @overload
    def __init__(self, /) -> None: ...
    @overload
    def __init__(self, group_name: str, device: str, /) -> None: ...
    @property
    def first(self) -> bool: ...
    @property
    def several(self) -> bool: ...
    def broadcast(self, from_first: bytes, /) -> bytes: ...

class TrainJob:
    def __init__(
        self,
        data: bytes | Graph,
        recipe: bytes,
        out: bytes,
        resume: bool,
        keys: dict[str, bytes],
        /,
    ) -> None: ...
    def train(self, listener: Listener, ranks: Ranks, /) -> None: ...
    def plan(self, estimate: bool, listener: Listener, ranks: Ranks, /) -> None: ...

def import_data(
    data: bytes | Graph, folder: bytes, keys: dict[str, bytes], listener: Listener, /
) -> None: ...
def predict(
    run: bytes,
    data: bytes | Graph,
    keys: dict[str, bytes],
    nodes: list[str] | None,
    embeddings: bool,
    listener: Listener,
    ranks: Ranks,
    /,
) -> NDArray[np.float32]: ...
def node_ids(
    run: bytes, data: bytes | Graph, keys: dict[str, bytes], listener: Listener, /
) -> list[str]: ...
def class_names(checkpoint: bytes, /) -> list[str]: ...
