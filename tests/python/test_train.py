import gc
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from support import ROOT, command, losses, train

import hindsight


@pytest.mark.parametrize("recipe", ["reddit-sage", "cora-gcn"])
def test_losses_and_predictions_are_those_of_the_command_line(folder, arrays, tmp_path, recipe):
    flags = ["--recipe", ROOT / f"recipes/{recipe}.toml", "--epochs", 3, "--seed", 7]
    *epochs, summary = command("train", folder, *flags, "--out", tmp_path / "run")
    command("predict", tmp_path / "run", folder, "--out", tmp_path / "scores.npy")
    for data in (folder, arrays):
        run = hindsight.train(data, recipe=recipe, epochs=3, seed=7, verbose=False)
        assert losses(run) == [epoch["loss"] for epoch in epochs]
        assert run.metrics["test"] == summary["test"]
        assert np.array_equal(run.predict(), np.load(tmp_path / "scores.npy"))
    assert torch.equal(hindsight.open_run(tmp_path / "run").predict(arrays), run.predict())
    assert losses(hindsight.train(arrays, recipe=recipe, epochs=3, verbose=False)) != losses(run)


def test_a_dataset_is_found_by_name():
    run = train("cluster-20", epochs=1)
    assert run.predict().shape[1] == 6


def test_predictions_are_the_best_epochs_and_can_be_narrowed(arrays):
    run = train(arrays, epochs=5)
    scores, test = run.predict(), arrays["test_mask"]
    right = scores.argmax(dim=1).numpy() == arrays["y"]
    assert right[test].mean() == pytest.approx(run.metrics["test"])
    torch.testing.assert_close(run.predict(nodes=torch.tensor([9, 2, 9])), scores[[9, 2, 9]])
    torch.testing.assert_close(run.predict(nodes=test), scores[test])
    assert run.embeddings().shape == (1200, 16)
    torch.testing.assert_close(run.embeddings(nodes=[5]), run.embeddings()[5:6])
    assert run.node_ids()[:2] == ["0", "1"]
    assert run.class_names == []
    for nodes, cause in [
        ([1200], "no node 1200"),
        (["a"], "no node 'a'"),
        ([], "empty"),
        ([True], "mask of 1"),
    ]:
        with pytest.raises(hindsight.InputError, match=cause):
            run.predict(nodes=nodes)
    with pytest.raises(hindsight.InputError, match="hidden can be given only for training"):
        run.predict(hidden=3)


def test_a_callback_sees_each_checkpoint_and_can_end_a_run_that_then_resumes(arrays, tmp_path):
    seen = []

    def stop_after_two(epoch):
        seen.append(epoch["loss"])
        torch.rand(3), torch.set_num_threads(2), torch.set_grad_enabled(False)
        if epoch["epoch"] == 2:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train(arrays, out=tmp_path, after_epoch=stop_after_two)
    resumed = train(arrays, out=tmp_path, resume=True, after_epoch=stop_after_two)
    assert seen == losses(resumed) == losses(train(arrays))


def test_other_threads_run_while_it_trains(arrays):
    ticks, at_epochs, done = [0], [], threading.Event()

    def tick():
        while not done.wait(0.0002):
            ticks[0] += 1

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Only giving the GIL up lets the other thread in.
    thread = threading.Thread(target=tick)
    thread.start()
    try:
        train(arrays, hidden=256, epochs=10, after_epoch=lambda _: at_epochs.append(ticks[0]))
    finally:
        sys.setswitchinterval(usual)
        done.set()
        thread.join()
    assert at_epochs[-1] > at_epochs[0]


def test_ctrl_c_stops_an_epoch_and_leaves_the_engine_usable(arrays):
    # One epoch would take many minutes, and calls no Python.
    endless = {"method": "neighbor", "fanout": 30, "layers": 6, "batch_size": 1, "hidden": 4096}
    # A background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    epochs = []
    try:
        with pytest.raises(KeyboardInterrupt):
            train(arrays, endless, after_epoch=epochs.append)
    finally:
        timer.cancel()  # After another failure, its signal would end the whole run.
    assert epochs == []
    assert len(train(arrays).epochs) == 3


def test_the_callers_pytorch_settings_neither_matter_nor_change(arrays):
    expected = losses(train(arrays))
    threads = torch.get_num_threads()
    torch.set_default_dtype(torch.float64)
    try:
        for mode in (torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")):
            state = torch.get_rng_state()
            with mode():
                assert losses(train(arrays)) == expected
            assert torch.equal(torch.get_rng_state(), state)
        assert (torch.get_default_dtype(), torch.get_num_threads()) == (torch.float64, threads)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hiden": 3}, "no key 'hiden'; the nearest is 'hidden'"),
        ({"epochs": 0}, "epochs must be at least 1"),
        ({"lr": "quick"}, "lr.*quick"),
        ({"model": "none"}, "none"),
        ({"recipe": "absent"}, "absent"),
        ({"resume": True}, "resume needs out"),
        ({"out": ""}, "out is empty"),
    ],
)
def test_bad_options_raise_the_engines_message(arrays, options, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        train(arrays, **options)
    assert isinstance(raised.value, hindsight.InputError)


def test_other_failures(arrays, tmp_path):
    with pytest.raises(hindsight.Error, match="lower lr") as raised:
        train(arrays, lr=1e30, optimizer="sgd")
    assert not isinstance(raised.value, ValueError)
    with pytest.raises(hindsight.InputError, match=r"\\xff"):
        train(os.fsdecode(b"/\xff"))
    with pytest.raises(TypeError, match="data is a int"):
        train(3)
    with pytest.raises(hindsight.InputError, match="holds no run"):
        hindsight.open_run(tmp_path)


def test_values_of_every_kind_become_keys(arrays):
    options = {"class_weights": np.array([1, 2, 0.5]), "group_decay": {"layers.0": 0.5}}
    run = train(arrays, batch_norm=True, memory=4 << 30, dropout=None, **options)
    recipe = (run.folder / "recipe.toml").read_text()
    for line in ("class-weights = [1", "layers.0", "batch-norm = true", "4GiB"):
        assert line in recipe


def test_it_prints_only_if_asked_and_tidies_up(arrays, capfd):
    folder = train(arrays).folder
    gc.collect()
    assert not folder.exists()
    assert capfd.readouterr() == ("", "")
    train(arrays, verbose=True)
    printed = capfd.readouterr()
    assert "epoch 3/3" in printed.out
    assert "training sage" in printed.err


def test_a_plan_is_that_of_the_command_line(folder, arrays):
    [expected] = command("plan", folder, "--parts", 12)
    found = hindsight.plan(arrays, parts=12, verbose=False)
    assert found["items"]["histories"] == expected["items"]["histories"]


def test_another_pytorch_is_refused_at_import(tmp_path):
    copy = shutil.copytree(Path(hindsight.__file__).parent, tmp_path / "hindsight")
    (copy / "torch-version.txt").write_text("2.0.1+cpu")
    result = subprocess.run(
        [sys.executable, "-c", "import hindsight"], cwd=tmp_path, capture_output=True, text=True
    )
    assert f"built for PyTorch 2.0.1+cpu, but {torch.__version__} is installed" in result.stderr
