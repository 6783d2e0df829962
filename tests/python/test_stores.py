import pytest
import torch
from support import METHODS, losses, train
from torch_geometric.data import HeteroData

import hindsight


class CountingStore(HeteroData):
    """PyG's own implementation of both stores."""

    asked: list[int]

    def _get_tensor(self, attr):
        if attr.attr_name == "x":
            CountingStore.asked.append(len(attr.index))
        return super()._get_tensor(attr)


@pytest.fixture
def store(arrays):
    CountingStore.asked = []
    data = CountingStore()
    data["n", "to", "n"].edge_index = torch.from_numpy(arrays["edge_index"]).long()
    for name, values in arrays.items():
        if name != "edge_index":
            data["n"][name] = torch.from_numpy(values)
    return data


@METHODS
@pytest.mark.parametrize(
    "options",
    [{}, {"normalize_features": True, "feature_dtype": "bf16"}, {"standardize_features": True}],
)
def test_any_pair_of_stores_gives_the_losses_of_files(folder, store, method, options):
    expected = losses(train(folder, method, **options))
    for fetch in (False, True):
        run = train(hindsight.Stores(store, store, fetch=fetch), method, **options)
        assert losses(run) == expected


@METHODS
def test_the_cache_spares_fetches(store, method, tmp_path):
    def fetched_rows(**options):
        CountingStore.asked.clear()
        source = hindsight.Stores(store, store, fetch=True)
        train(source, method, standardize_features=False, **options)
        return sum(CountingStore.asked)

    # Before training, some rows tell what the columns hold, and whether one copies the labels.
    source = hindsight.Stores(store, store, fetch=True)
    with pytest.raises(hindsight.InputError, match="an import must stream"):
        hindsight.import_dataset(source, tmp_path / "set", verbose=False)
    at_opening = sum(CountingStore.asked)
    assert fetched_rows() <= at_opening + 1200
    assert fetched_rows(cache_size=0) > at_opening + 6 * 1200


def test_a_failed_fetch_ends_the_run_with_its_own_error(store):
    source = hindsight.Stores(store, store, fetch=True)

    def spoil(_):
        store["n"].x[:] = torch.nan

    def shorten(_):
        store["n"].x = store["n"].x[:5]

    x = store["n"].x
    for epochs in (1, 2):  # After the last, the Lipschitz estimates fetch.
        with pytest.raises(IndexError):
            train(source, cache_size=0, prefetch=2, after_epoch=shorten, epochs=epochs)
        store["n"].x = x
    with pytest.raises(hindsight.InputError, match="nan"):
        train(source, cache_size=0, after_epoch=spoil)


def test_an_edge_beyond_the_nodes_is_refused(store):
    store["n", "to", "n"].edge_index[1, 5] = 1200
    with pytest.raises(hindsight.InputError, match="names node 1200, but there are 1200 nodes"):
        train((store, store))
