"""A real Dask scheduler on loopback, with one worker of two that claims a GPU."""

import pytest

from baton_assets.features import corpus
from baton_assets.features.settings import Settings

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")

GPUS = []


def take_a_gpu():
    return GPUS.pop()


def worker_and_encoder(_decodings, settings, kind):
    return distributed.get_worker().address, settings.encoder


def test_all_video_goes_to_the_workers_with_a_gpu_and_gets_one_encoder(monkeypatch):
    GPUS[:] = [False, True]
    monkeypatch.setattr(corpus, "torch_has_gpu", take_a_gpu)
    monkeypatch.setattr(corpus, "make_features", worker_and_encoder)
    monkeypatch.setattr(corpus, "wanted_decodings", lambda _: dict.fromkeys("abcdefgh"))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, protocol="tcp", **local) as two:
        monkeypatch.setenv("BATON_DASK_ADDRESS", two.scheduler_address)
        outcomes, _ = corpus.extract_features(None, "abcdefgh", Settings(), "video")
    assert outcomes == [(outcomes[0][0], "vjepa2-vitl")] * 8
