import copy
import pickle

import numpy as np
import pytest

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")
data = torch.utils.data


@pytest.fixture(scope="module")
def windows(bench):
    return bench.windows("takeover", part=None, sampling="continuous").sample(150, shuffle=True, seed=1)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("workers", "start"), [(0, None), (2, "fork"), (1, "spawn")])
def test_batches_are_the_signals_and_labels_in_order(bench, windows, workers, start):
    dataset = bench.dataset(windows)
    dataset[0]  # a worker inherits a dataset that has been used
    batches = list(
        data.DataLoader(dataset, 32, num_workers=workers, multiprocessing_context=start, timeout=60 * workers)
    )
    np.testing.assert_array_equal(torch.cat([signals for signals, _ in batches]), bench.signals(windows))
    assert torch.cat([labels for _, labels in batches]).tolist() == windows["label"].to_list()
    assert batches[0][0].dtype == batches[0][1].dtype == torch.float32


def test_a_batch_is_never_overwritten_while_any_of_it_is_held(bench, windows):
    dataset, expected = bench.dataset(windows), bench.signals(windows)
    kept = [signals[0].numpy() for signals, _ in data.DataLoader(dataset, 10)]
    for signals, _ in data.DataLoader(dataset, 10):
        signals.zero_()
    np.testing.assert_array_equal(kept, expected[::10])
    np.testing.assert_array_equal(dataset[-1][0], expected[-1])


def test_it_behaves_as_any_dataset(bench, windows):
    dataset, expected = bench.dataset(windows), bench.signals(windows)
    for wrapped in (
        data.Subset(dataset, [0, 1]),
        data.ConcatDataset([dataset, dataset]),
        copy.deepcopy(dataset),
        pickle.loads(pickle.dumps(dataset)),
    ):
        np.testing.assert_array_equal(next(iter(data.DataLoader(wrapped, 2)))[0], expected[:2])
    own_collation = data.DataLoader(dataset, 3, collate_fn=lambda samples: [signals for signals, _ in samples])
    np.testing.assert_array_equal(torch.stack(next(iter(own_collation))), expected[:3])
    assert len(list(dataset)) == len(windows)
    assert list(data.DataLoader(bench.dataset(windows.clear()), 2)) == []


def test_action_labels_suit_torchs_losses(bench):
    single = next(iter(data.DataLoader(bench.dataset(bench.windows("action")), 4)))
    multi = next(iter(data.DataLoader(bench.dataset(bench.windows("action", multilabel=True)), 4)))
    assert (single[0].shape, single[1].shape, single[1].dtype) == ((4, 250, 55), (4,), torch.int64)
    assert (multi[1].shape, multi[1].dtype) == ((4, 6), torch.float32)


def test_a_longer_context_also_reaches_a_worker_that_cannot_be_handed_a_file(bench, windows, monkeypatch):
    monkeypatch.delattr("multiprocessing.reduction.DupFd")
    dataset = pickle.loads(pickle.dumps(bench.dataset(windows[:8], context_s=20)))
    np.testing.assert_array_equal(next(iter(data.DataLoader(dataset, 8)))[0], bench.signals(windows[:8], context_s=20))
