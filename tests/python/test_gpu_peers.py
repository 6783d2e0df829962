"""The peers of gpu-check compute what PyG's own layers do, on the batches that we train on."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest
import torch
from torch_geometric.nn import GINConv, SAGEConv
from torch_geometric.utils import to_undirected

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from gpu import speed, workloads
from gpu.build import Build
from gpu.context import Context
from gpu.peer.batches import make_batches
from gpu.peer.clustered import Forward, ResidentEpochs, StreamedEpochs
from gpu.peer.graph import UNLABELLED, Clusters, Graph
from gpu.peer.learner import Learner, compiled
from gpu.peer.networks import FastGinConv, FastSageConv, Sage
from gpu.peer.sampled import SampledEpochs
from gpu.peer.sampler import Sampler
from gpu.peer.sums import make_sums
from gpu.report import Verdict
from gpu.shell import ROOT, Shell

NODES, WIDTH, CLASSES, LAYERS = 60, 5, 3, 3
CPU = torch.device("cpu")

needs_compiler = pytest.mark.skipif(
    not shutil.which(os.environ.get("CXX", "g++")), reason="torch.compile needs a C++ compiler"
)
COMPILED = pytest.param(True, marks=needs_compiler, id="compiled")
EAGER = pytest.param(False, id="eager")


@pytest.fixture
def graph():
    """Node 0 is a hub, and the last node has no neighbours."""
    torch.manual_seed(0)
    edges = torch.randint(NODES - 1, (2, 150))
    edges[0, :30] = 0
    edges = to_undirected(edges[:, edges[0] != edges[1]])
    y = torch.randint(CLASSES, (NODES,)).index_fill(0, torch.arange(1, NODES, 3), UNLABELLED)
    return Graph(torch.randn(NODES, WIDTH), y, CLASSES, *edges)


@pytest.fixture
def clusters():
    order = torch.randperm(NODES, generator=torch.Generator().manual_seed(1))
    return Clusters(order, [0, 9, 20, 31, 45, NODES])


def edge_index(graph):
    return torch.stack([graph.sources, graph.targets])


def neighbors_of(graph, node):
    return set(graph.sources[graph.targets == node].tolist())


def frozen_learner():
    model = Sage(WIDTH, 8, CLASSES, LAYERS).eval()  # It has no dropout then.
    return Learner(model, lr=0, precision="fp32", device=CPU)


def scores_in_pyg(model, graph):
    x = graph.x
    for layer, ours in enumerate(model.convolutions):
        theirs = SAGEConv(ours.in_channels, ours.out_channels)
        inputs = (x.relu() if layer else x, edge_index(graph))
        x = torch.func.functional_call(theirs, dict(ours.named_parameters()), inputs)
    return x


@pytest.mark.parametrize("compile_it", [EAGER, COMPILED])
@pytest.mark.parametrize("as_csr", [True, False], ids=["csr", "scatter"])
def test_sums_and_their_gradients_equal_pyg_s(graph, clusters, as_csr, compile_it):
    gin, fast_gin = (kind(torch.nn.Identity(), eps=0.5) for kind in (GINConv, FastGinConv))
    sage, fast_sage = SAGEConv(WIDTH, WIDTH), FastSageConv(WIDTH, WIDTH)
    fast_sage.load_state_dict(sage.state_dict())

    def both(x, sums):
        return torch.cat([layer((x, sums.own(x)), sums) for layer in (fast_gin, fast_sage)], dim=1)

    batch = make_batches(graph, clusters, 2, as_csr)[1]
    own, halo = clusters.order[batch.own], clusters.order[batch.halo]
    x, rows = graph.x.requires_grad_(), batch.x.requires_grad_()
    expected = torch.cat([layer(x, edge_index(graph)) for layer in (gin, sage)], dim=1)[own]
    sums = make_sums(batch, compile_it, torch.float32)
    actual = (compiled(both) if compile_it else both)(rows, sums)
    torch.testing.assert_close(actual, expected)

    gradient = torch.randn_like(expected)
    expected.backward(gradient)
    actual.backward(gradient)
    torch.testing.assert_close(rows.grad, x.grad[torch.cat([own, halo])])


@pytest.mark.parametrize("kind", [ResidentEpochs, StreamedEpochs])
def test_under_frozen_weights_the_histories_give_the_whole_graph_s_loss(graph, clusters, kind):
    learner, batches = frozen_learner(), make_batches(graph, clusters, 2, as_csr=True)
    epochs = kind(Forward(learner, batches[0], 8, compile_it=False), batches, [8] * (LAYERS - 1))
    *_, loss = (epochs.run() for _ in range(LAYERS))  # Each epoch makes one more layer exact.
    scores = scores_in_pyg(learner.model, graph)[clusters.order].detach()
    losses = [torch.nn.functional.cross_entropy(scores[each.own], each.y) for each in batches]
    assert loss == pytest.approx(float(sum(losses)) / len(batches), rel=1e-5)


@pytest.mark.parametrize(
    ("padded", "compile_it"),
    [(False, False), (True, False), pytest.param(True, True, marks=needs_compiler)],
)
def test_draws_are_real_neighbours_without_repeats(graph, padded, compile_it):
    sampler = Sampler(graph, fanout=4, hops=LAYERS, padded=padded)
    draw = compiled(sampler.__call__) if compile_it else sampler
    seeds = torch.tensor([0, 7, NODES - 1, sampler.nobody])
    sample = draw(seeds)
    assert torch.equal(sample.nodes[: len(seeds)], seeds)
    reached = [node for node in sample.nodes.tolist() if node != sampler.nobody]
    assert len(reached) == len(set(reached))

    for node, row, weights in zip(sample.nodes, sample.drawn, sample.weights, strict=True):
        real, neighbors = row[row != sampler.nobody].tolist(), neighbors_of(graph, node)
        assert len(real) == len(set(real)) == min(sampler.fanout, len(neighbors))
        assert set(real) <= neighbors
        torch.testing.assert_close(weights, (row != sampler.nobody) / max(len(real), 1))
    inner = sample.drawn[: len(sample.places)]
    real = inner != sampler.nobody
    assert torch.equal(sample.nodes[sample.places][real], inner[real])
    assert not torch.equal(draw(seeds).drawn[0], sample.drawn[0])


def test_each_neighbour_is_as_likely_as_any_other(graph):
    neighbors, draws = sorted(neighbors_of(graph, 0)), 20_000
    sampler = Sampler(graph, fanout=len(neighbors) // 2 + 1, hops=1, padded=False)
    counts = sampler.draw(torch.zeros(draws, dtype=torch.int64)).flatten().bincount()
    chances = torch.full((len(neighbors),), sampler.fanout / len(neighbors))
    torch.testing.assert_close(counts[neighbors] / draws, chances, atol=0.02, rtol=0)


@pytest.mark.parametrize("padded", [False, True])
def test_a_sample_of_all_neighbours_gives_pyg_s_loss_and_gradients(graph, padded):
    learner = frozen_learner()
    sampler = Sampler(graph, int(graph.targets.bincount().max()), LAYERS, padded)
    epochs = SampledEpochs(learner, graph, sampler, batch_size=7, compile_it=False)
    steps = epochs.shuffled_seeds()
    assert sorted(steps[steps != sampler.nobody].tolist()) == epochs.trained.tolist()

    seeds = steps[-1][steps[-1] != sampler.nobody]
    scores = scores_in_pyg(learner.model, graph)
    expected = torch.nn.functional.cross_entropy(scores[seeds], graph.y[seeds])
    actual = epochs.loss(sampler(steps[-1]))
    torch.testing.assert_close(actual, expected)
    weights = list(learner.model.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(each, weights) for each in (actual, expected)))


@pytest.fixture
def context(tmp_path):
    """A rehearsal with the program that the package has installed."""
    variables = {"PYTHONPATH": str(ROOT / "bench")}
    shell = Shell(tmp_path / "log.txt", variables, deadline=time.monotonic() + 900)
    build = Build(Path(sys.executable).parents[1])
    return Context(shell, build, tmp_path, sys.executable, None, "", rehearsal=True, quick=True)


def test_the_peer_has_our_clusters(context):
    workload = workloads.social_workload(context)
    graph = Graph.read(context.data(workload), CPU)
    clusters = Clusters.read(workloads.clusters(context, workload), graph)
    batches = make_batches(graph, clusters, 1, as_csr=False)
    cut = sum(int((batch.edges[1] >= len(batch.y)).sum()) for batch in batches)
    ours = speed.resident_run(context, workload, "fp32").summary["edge_cut"]
    assert cut / len(graph.sources) == pytest.approx(ours)


def test_a_peer_without_a_compiler_is_named_and_the_other_is_timed(context):
    context.shell.variables["CXX"] = str(context.work / "nothing")
    [(name, make)] = speed.sampling_peer(context)
    row = make(name)
    assert row.verdict == Verdict.MEASURED
    assert row.figures["peer_seconds"] == row.figures["eager"]
    assert "NOT TIMED compiled" in row.result
    assert "compiler" in row.result
