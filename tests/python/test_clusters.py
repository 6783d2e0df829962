import json
import re
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, finished, losses

import hindsight

ISOLATED = ROOT / "tools/loopback_only.sh"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_torchrun(folder, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    launcher += ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    finished(ISOLATED, *launcher, Path(__file__).with_name("rank_program.py"), folder, tmp_path)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    for found in (first, second):
        assert "call torch.distributed.init_process_group" in found["without_group"]
        assert found["same_sockets"]
        assert found["group_still_works"]
        assert found["summary"]["ranks"] == 2
        assert found["gas"] == first["gas"] == found["patient"]
        assert found["time_out"] == 2
        assert found["alone"] == first["alone"]
        assert found["fetched"] == found["sampled"]
        assert found["sampled"] == pytest.approx(found["sampled_alone"], rel=1e-4)
    np.testing.assert_allclose(first["shared"], first["alone"], atol=1e-4)
    assert second["shared"] == []


def test_ray_resumes_after_a_worker_fails(tmp_path):
    def run_example(name, *flags):
        flags += ("--dataset", "generated", "--nodes", 3000, "--epochs", 4, "--batch-size", 256)
        script = ROOT / "examples/ray_train.py"
        result = finished(ISOLATED, sys.executable, script, "--storage", tmp_path / name, *flags)
        return result, hindsight.open_run(re.search("^run: (.*)", result.stdout, re.M)[1])

    _, straight = run_example("straight")
    result, resumed = run_example("failing", "--fail-after", 2)
    assert "resuming after epoch 2" in result.stdout + result.stderr
    assert len(resumed.epochs) == 4
    assert resumed.metrics["test"] == straight.metrics["test"]
    assert losses(resumed) == losses(straight)
    assert resumed.epochs[-1]["exchanged_bytes"] > 0
    for split in ("train", "val", "test"):
        assert f"'{split}_accuracy': {resumed.epochs[-1][split]}" in result.stdout
