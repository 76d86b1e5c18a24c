"""The full-size models, for a few steps on a few windows: what the quick presets would hide."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from baton_models import Benchmark, RunSpec, runs
from baton_models.training.examples import run_windows
from baton_models.trees import fitting

pytest.importorskip("torch")

from baton_models.neural import loop, world_features

pytestmark = pytest.mark.slow


def few_windows(bench, spec, sampling, *parts):
    """Two windows of each class in each part."""
    windows = run_windows(bench, spec, sampling, *parts)
    return windows.filter(pl.int_range(pl.len()).shuffle(seed=0).over("part", "label") < 2)


@pytest.mark.parametrize(
    ("model", "task", "options"),
    [
        ("baton_wm", "handover", {}),
        ("late_fusion", "takeover", {}),
        ("lcat_privileged", "anticipation", {"context_s": 1}),
    ],
)
def test_it_is_fitted_stored_and_loaded(version, monkeypatch, model, task, options):
    train, driving = loop.train_seeds, world_features._driving
    monkeypatch.setattr(runs, "run_windows", few_windows)
    monkeypatch.setattr(world_features, "_driving", lambda *given: driving(*given).at_most(4))
    monkeypatch.setattr(loop, "train_seeds", lambda *given: train(*given[:4], replace(given[4], epochs=1), *given[5:]))
    monkeypatch.setattr(fitting, "FULL", replace(fitting.FULL, max_trees=3, refits=2))
    spec = RunSpec(model=model, task=task, seeds=(7,), sampling="continuous", options=options)
    runs.train(version, spec)
    [scored], stored = runs.scored_seeds(version, spec, "continuous"), runs.load_model(version, spec)
    assert sum(map(len, stored.fitted.files.values())) > 10_000_000
    np.testing.assert_array_equal(stored.predict(Benchmark(version), scored), scored["score"])
