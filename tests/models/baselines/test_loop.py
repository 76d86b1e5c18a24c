import pickle
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import MagicMock, Mock

import numpy as np
import pytest

from baton_models.support.errors import BatonError

torch = pytest.importorskip("torch")

from torch import nn

from baton_models.neural import capture, epochs, hardware, loop, weights
from baton_models.neural.hardware import device
from baton_models.neural.sources import Tensors

X = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
SOURCE = Tensors(x=X, y=X @ np.float32([1, -2, 0]))
SETTINGS = loop.Settings(epochs=6, warm_up=1, batch=16, learning_rate=0.05, checkpoint_s=0)


def build():
    return nn.Sequential(nn.Linear(3, 16), nn.Dropout(0.1), nn.Linear(16, 1), nn.Flatten(0))


def loss(network, batch):
    return nn.functional.mse_loss(network(batch["x"]), batch["y"])


def outputs(network):
    return loop.infer(network, SOURCE, 32, lambda network, batch: network(batch["x"]))


def score(network):
    return -np.square(outputs(network) - X @ [1, -2, 0]).mean()


def test_it_learns_and_the_weights_come_back():
    trained = loop.train(build, SOURCE, loss, score, SETTINGS, 1)
    assert score(trained.network) > -0.05
    assert np.array_equal(outputs(loop.restore(build, trained.weights())), outputs(trained.network))


def test_the_seed_alone_decides_and_the_caller_keeps_its_own():
    before = torch.get_rng_state()
    a, b, c = (loop.train(build, SOURCE, loss, score, SETTINGS, seed).weights() for seed in (1, 1, 2))
    assert a == b != c
    assert torch.equal(before, torch.get_rng_state())


def test_resuming_from_any_checkpoint_gives_the_same_bytes():
    saved = []
    whole = loop.train(build, SOURCE, loss, score, SETTINGS, 1, save_checkpoint=saved.append)
    assert len(saved) == 6
    for done, checkpoint in enumerate(saved, 1):
        later = []
        resumed = loop.train(build, SOURCE, loss, score, SETTINGS, 1, checkpoint, later.append)
        assert (resumed.weights(), resumed.curve, later) == (whole.weights(), whole.curve, saved[done:])


def test_it_stops_after_its_patience_with_the_best_epoch():
    scores, seen = iter([1, 3, 2, 3, 9]), []

    def scripted(network):
        seen.append(outputs(network))
        return next(scores)

    trained = loop.train(build, SOURCE, loss, scripted, replace(SETTINGS, patience=2), 1)
    assert (trained.best_epoch, len(trained.curve)) == (2, 4)
    assert np.array_equal(outputs(trained.network), seen[1])


def test_without_a_val_score_the_last_epoch_is_kept():
    assert loop.train(build, SOURCE, loss, None, replace(SETTINGS, patience=1), 1).best_epoch == 6


def test_the_rate_warms_up_for_three_epochs_and_decays_by_a_cosine():
    rates = [epochs.learning_rate(loop.Settings(), epoch) for epoch in (0, 1.5, 3, 16.5, 30)]
    assert rates == pytest.approx([0, 5e-4, 1e-3, 5e-4, 0])


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU takes a batch whole")
def test_a_batch_in_slices_takes_the_same_step(monkeypatch):
    sizes = []

    def trained():
        def noted(network, batch):
            sizes.append(len(batch["x"]))
            return loss(network, batch)

        return loop.train(lambda: nn.Sequential(nn.Linear(3, 1), nn.Flatten(0)), SOURCE, noted, None, SETTINGS, 1)

    whole, least = trained(), min(sizes)
    monkeypatch.setattr(epochs, "SMALL", 0)
    monkeypatch.setattr(epochs, "CPU_SLICE", 4)
    sliced = trained()
    assert sizes[-1] <= 4 < least
    assert sliced.curve[0] == pytest.approx(whole.curve[0])
    np.testing.assert_allclose(outputs(sliced.network), outputs(whole.network), atol=1e-5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it is about a CPU's checkpoint")
def test_a_gpu_that_resumes_a_cpus_checkpoint_scales_its_loss(monkeypatch):
    saved = []
    loop.train(build, SOURCE, loss, None, replace(SETTINGS, epochs=1), 1, None, saved.append)
    monkeypatch.setattr(epochs, "half_type", lambda: torch.bfloat16)
    resumed = epochs.Training(build, SOURCE, loss, SETTINGS, loop.Start(1, saved[0]))
    assert resumed.scaler.get_scale() == 2**16
    [trained] = loop._run([resumed], score)
    assert score(trained.network) > -0.05


def test_a_step_on_a_gpu_takes_repeatable_kernels_even_uncaptured(monkeypatch):
    seen = set()

    def noted(network, batch):
        seen.add(torch.are_deterministic_algorithms_enabled())
        return loss(network, batch)

    monkeypatch.setattr(hardware, "device", lambda: torch.device("cuda"))
    monkeypatch.setattr(epochs, "half_type", lambda: None)
    loop.train(build, SOURCE, noted, None, replace(SETTINGS, epochs=1), 1)
    assert seen == {True} and not torch.are_deterministic_algorithms_enabled()


def test_a_pickle_is_not_loaded():
    with pytest.raises(BatonError, match="damaged"):
        loop.restore(build, pickle.dumps(build().state_dict()))


def test_a_loss_that_is_no_number_is_an_error():
    with pytest.raises(BatonError, match="diverged"):
        loop.train(build, SOURCE, lambda network, batch: loss(network, batch) * np.nan, None, SETTINGS, 1)


@pytest.mark.parametrize("captured", [False, True])
def test_seeds_that_train_together_end_as_each_would_alone(captured):
    """On a GPU, captured steps put them side by side."""
    settings, saved = replace(SETTINGS, capture=captured), []
    alone = [loop.train(build, SOURCE, loss, score, settings, seed, None, saved.append).weights() for seed in (1, 2)]
    together = loop.train_seeds(build, SOURCE, loss, score, settings, [loop.Start(1, saved[2]), loop.Start(2)])
    assert [one.weights() for one in together] == alone


def test_rehearsed_steps_are_undone_in_place():
    network = build().to(device())
    optimiser = torch.optim.AdamW(network.parameters())

    def step():
        loss(network, SOURCE.tensors).backward()
        optimiser.step()

    def tensors():
        return [*network.parameters(), *(value for state in optimiser.state.values() for value in state.values())]

    with weights.restored_afterwards(network, optimiser):
        step()
    assert not any(value.any() for value in tensors()[4:])
    step()
    before = [(value.data_ptr(), value.tolist()) for value in tensors()]
    with weights.restored_afterwards(network, optimiser):
        step()
    assert [(value.data_ptr(), value.tolist()) for value in tensors()] == before


@pytest.mark.skipif(torch.cuda.is_available(), reason="the tests above then capture real graphs")
def test_the_captured_loop_learns_and_resumes_exactly_with_a_stand_in_for_the_graph(monkeypatch):
    """The stand-in rehearses as a graph does, and has random numbers of its own, but runs each step as written."""

    class StandIn:
        def __init__(self, step, example):
            self.step, self.shape, self.stream, self.generator = step, example["x"].shape, Mock(), torch.Generator()
            step(example)

        def __call__(self, batch):
            assert batch["x"].shape == self.shape
            torch.set_rng_state(self.generator.get_state())
            self.step(batch)
            self.generator.set_state(torch.get_rng_state())

    def trained(*starts):
        return loop._run([capture.CapturedTraining(build, SOURCE, loss, SETTINGS, start) for start in starts], score)

    monkeypatch.setattr(capture, "CapturedStep", StandIn)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", Mock())
    saved = []
    [alone] = trained(loop.Start(1, None, saved.append))
    other, resumed = trained(loop.Start(2), loop.Start(1, saved[2]))
    assert score(alone.network) > -0.05
    assert other.weights() != alone.weights() == resumed.weights() and alone.curve == resumed.curve


def test_a_step_that_waits_for_the_gpu_fails_before_anything_is_recorded(monkeypatch):
    cuda, recorded = MagicMock(spec=torch.cuda), []
    cuda.get_sync_debug_mode.return_value = 0

    def waiting(_):
        if cuda.set_sync_debug_mode.call_args == (("error",),):
            raise RuntimeError("called a synchronizing CUDA operation")

    monkeypatch.setattr(capture, "torch", Mock(cuda=cuda))
    with pytest.raises(RuntimeError, match="synchronizing"):
        capture.CapturedStep(waiting, SOURCE.tensors)
    cuda.graph.assert_not_called()
    cuda.set_sync_debug_mode.assert_called_with(0)
    capture.CapturedStep(lambda _: recorded.append(cuda.graph.called), SOURCE.tensors)
    assert recorded == [False, False, True]
