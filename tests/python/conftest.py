import numpy as np
import pytest
from support import command


@pytest.fixture(scope="session", autouse=True)
def _surroundings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HINDSIGHT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        yield


@pytest.fixture(scope="session")
def folder(tmp_path_factory, _surroundings):
    """A generated graph as .npy files, with masks for its splits."""
    place = tmp_path_factory.mktemp("data") / "graph"
    sizes = ["--nodes", 1200, "--blocks", 6, "--classes", 3, "--features", 12, "--degree", 8]
    command("generate", "sbm", *sizes, "--label-noise", 0.05, "--out", place)
    for file in place.glob("*_*.npy"):
        if file.stem != "edge_index":
            file.unlink()
    for name, remainders in {"train": (0, 1, 2), "val": (3,), "test": (4,)}.items():
        np.save(place / f"{name}_mask.npy", np.isin(np.arange(1200) % 5, remainders))
    return place


@pytest.fixture
def arrays(folder):
    return {file.stem: np.load(file) for file in folder.glob("*.npy")}
