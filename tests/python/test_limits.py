import sys

import pytest
from support import finished, train

import hindsight

# A second thread sends itself SIGTERM for as long as the first has METIS at work.
SIGNALS_DURING_METIS = """
import signal, threading, time
import numpy as np
import hindsight

handled = []
signal.signal(signal.SIGTERM, lambda *_: handled.append(1))
random = np.random.default_rng(0)
nodes = 20_000
graph = {
    "edge_index": random.integers(nodes, size=(2, 5 * nodes)),
    "x": random.normal(size=(nodes, 4)).astype(np.float32),
    "y": random.integers(2, size=nodes),
}
done = threading.Event()

def send():
    while not done.is_set():
        signal.raise_signal(signal.SIGTERM)
        time.sleep(0.002)

sender = threading.Thread(target=send)
sender.start()
try:
    hindsight.plan(graph, parts=50, partitioner="metis", cache_partition=False, verbose=False)
finally:
    done.set()
    sender.join()
handled.clear()
for _ in range(2):
    signal.raise_signal(signal.SIGTERM)
print(len(handled))
"""


def test_sigterm_during_metis_reaches_pythons_handler():
    assert finished(sys.executable, "-c", SIGNALS_DURING_METIS).stdout == "2\n"


def test_names_in_messages_stay_text(folder, tmp_path, capsys):
    odd = tmp_path / "a\x1b[2Jb"
    with pytest.raises(hindsight.InputError, match=r"a\\x1b\[2Jb"):
        train(odd)
    assert str(hindsight.InputError("\x1b\x9b")) == r"\x1b\xc2\x9b"
    hindsight.import_dataset(folder, odd)
    printed = capsys.readouterr()
    assert r"a\x1b[2Jb" in printed.out
    assert "\x1b" not in printed.out + printed.err


def test_a_model_beyond_the_budget_is_refused_without_being_made(folder):
    with pytest.raises(hindsight.InputError, match="the least that would do"):
        train(folder, hidden=65536, layers=5, memory="4GiB")
