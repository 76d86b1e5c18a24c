from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from baton_models import Benchmark, runs
from baton_models.store.feature_tables import to_frame
from baton_models.support.files import read_table, write_table
from baton_models.training.shared import once
from tests.models.baselines.planted import examples, job

torch = pytest.importorskip("torch")

from baton_models.neural import loop, world, world_features
from baton_models.neural.hardware import device

pytestmark = pytest.mark.slow


def test_the_world_model_beats_copying_the_last_clip_and_notices_a_surprise(version, monkeypatch):
    """One pair of values circles, which copying lags behind. The third repeats a signal's value of 1 s earlier."""
    monkeypatch.setattr(world_features, "QUICK", loop.Settings(epochs=8, warm_up=1, batch=32, learning_rate=1e-2))
    bench, rng = Benchmark(version), np.random.default_rng(0)
    surprised = bench.windows("takeover")["route_id"][0]
    for route_id in bench.routes["route_id"]:
        time_s = np.arange(4, 430) / 2
        angle = time_s + rng.uniform(0, 7)
        speed = read_table(bench.folder.file("grid", route_id))["vEgo"].to_numpy()[(50 * time_s).astype(int) - 62]
        values = np.column_stack([np.sin(angle), np.cos(angle), speed / 6]) + rng.normal(0, 0.05, (len(time_s), 3))
        values[time_s == 44] += 5 * (route_id == surprised)
        write_table(bench.folder.file("features/video_road", route_id), to_frame("video_road", time_s, values))
    one = job(bench, "latent_wm")
    fit, test = world_features.fit(one, {"video_road": "video_road"}), examples(bench, one.spec, "test")
    network, source = world_features.restore(fit, test)
    batch = source[torch.arange(len(source), device=device())]
    clips, (mean, _) = batch["video_road"], network(batch)["video_road"]
    model, copying = ((world.outcomes(clips) - guess).abs().nanmean((0, 1)) for guess in (mean, clips[:, :, None]))
    assert (model[:, :2] < 0.5 * copying[:, :2]).all()
    assert model[1, 2] < 0.7 * copying[1, 2]

    wrong = world_features.describe(fit, test)[:, -2 * len(world.AHEAD)]
    assert test.windows.select("route_id", "end_s").row(int(np.nanargmax(wrong))) in [
        (surprised, 44),
        (surprised, 44.5),
    ]


def test_a_stored_world_model_serves_every_run_that_would_fit_the_same(version, monkeypatch, small_steps):
    monkeypatch.setattr(world_features, "QUICK", replace(world_features.QUICK, epochs=1))
    monkeypatch.setattr(world_features, "QUICK_SEQUENCES", 100)
    bench, cameras = Benchmark(version), {name: name for name in ("video_road", "video_cabin")}
    other = replace(job(bench, "baton_wm", "handover"), seed=7, once=partial(once, bench.folder, nullcontext))
    fresh = world_features.fit(job(bench, "baton_wm", "handover"), cameras)
    runs.train(version, job(bench, "latent_wm").spec)
    monkeypatch.setattr(loop, "train", lambda *_: 1 / 0)
    assert world_features.fit(other, cameras).files == fresh.files

    with pytest.raises(ZeroDivisionError):
        world_features.fit(replace(job(bench, "latent_wm", "anticipation"), once=other.once), cameras)
    file = bench.folder.file("features/video_road", bench.windows("action", "val")["route_id"][0])
    write_table(file, read_table(file).reverse().with_columns(read_table(file)["time_s"]))
    with pytest.raises(ZeroDivisionError):
        world_features.fit(other, cameras)
