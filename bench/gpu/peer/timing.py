"""Sets a peer up from its flags, warms it up, and times its epochs."""

import argparse
import gc
import json
import math
import random
import statistics
import time

import torch
import torch_geometric

from .batches import make_batches
from .clustered import Forward, ResidentEpochs, StreamedEpochs
from .graph import Clusters, Graph
from .learner import Learner
from .networks import Gin, Sage
from .sampled import SampledEpochs
from .sampler import Sampler
from .turn import Turn

Epochs = ResidentEpochs | StreamedEpochs | SampledEpochs


def set_up(flags: argparse.Namespace) -> Epochs:
    random.seed(0)
    torch.manual_seed(0)
    device = torch.device(flags.device)
    graph = Graph.read(flags.data, device)
    network = Gin if flags.model == "gin" else Sage
    model = network(graph.x.size(1), flags.hidden, graph.classes, flags.layers)
    learner = Learner(model, flags.lr, flags.precision, device)
    if flags.fanout:
        sampler = Sampler(graph, flags.fanout, flags.layers, padded=flags.compiled)
        return SampledEpochs(learner, graph, sampler, flags.batch_size, flags.compiled)
    clusters = Clusters.read(flags.clusters, graph)
    batches = make_batches(graph, clusters, flags.batch_size, as_csr=flags.sums == "csr")
    forward = Forward(learner, batches[0], flags.hidden, flags.compiled)
    kind = StreamedEpochs if flags.streamed else ResidentEpochs
    return kind(forward, batches, [flags.hidden] * (flags.layers - 1))


def time_epochs(epochs: Epochs, count: int, captured: bool) -> None:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        loss = epochs.run()
        times.append(time.perf_counter() - start)
    if not math.isfinite(loss):
        raise SystemExit("the peer's loss is not finite")
    versions = f"PyG {torch_geometric.__version__}, torch {torch.__version__}"
    line = {"seconds": statistics.median(times), "captured": captured, "loss": loss}
    print(json.dumps({**line, "versions": versions, "epoch_seconds": times}), flush=True)


def measure(flags: argparse.Namespace, turn: Turn) -> None:
    on_gpu = flags.device == "cuda"
    if on_gpu:
        torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    epochs = set_up(flags)
    torch.cuda.empty_cache()  # Other peers share the card.
    epochs.run()  # It meets every shape, so nothing is compiled later.
    gc.collect()
    gc.freeze()  # A collection would otherwise walk all that the compiler has left.
    turn.wait()
    time_epochs(epochs, flags.epochs - 1, captured=False)
    # Capturing comes last, so that its failure costs no other figure.
    if on_gpu and flags.compiled and epochs.capture():
        epochs.run()
        time_epochs(epochs, flags.epochs - 1, captured=True)
