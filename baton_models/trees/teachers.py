"""Scores for a student to learn from. Each comes from trees that never saw the window's route."""

import numpy as np
import polars as pl

from baton_models.support.errors import BatonError
from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Job
from baton_models.trees import fitting, trends

FOLDS = 5


def folds(windows: pl.DataFrame, seed: int) -> np.ndarray:
    """Each window's fold, which is its route's."""
    routes = windows["route_id"].rank("dense").to_numpy() - 1
    return np.random.default_rng(seed).permutation(int(routes.max()) + 1)[routes] % FOLDS


def teach(job: Job, privileged: bool = False) -> np.ndarray:
    """A probability for each training window. A privileged teacher also reads the driver's pedals and wheel."""
    train, val = (_privileged(examples) if privileged else examples for examples in (job.train, job.val))
    fold = folds(train.windows, job.seed)
    if fold.max() == 0:
        raise BatonError(f"{job.spec.model} can't be fitted: its teacher takes at least two training routes")
    reading = trends.fit(train)
    features, labels = _features(reading, train), train.labels
    tuning = (_features(reading, val), val.labels) if val.varied else None
    plan, scores = fitting.QUICK if job.spec.quick else fitting.SINGLE, np.empty(len(train))
    for number in np.unique(fold):
        own = fold == number
        fixed = fitting.objective(train) | fitting.OPTIONS
        [fit] = fitting.search(plan, fixed, (features[~own], labels[~own], None), tuning, job.seed)
        scores[own] = fit.booster.inplace_predict(features[own])
    return scores


def _features(reading: Fitted, examples: Examples) -> np.ndarray:
    """All of the student's streams: a teacher that is blind to one would teach the student to ignore it."""
    return np.hstack([examples.statistics, *trends.blocks(reading, examples)])


def _privileged(examples: Examples) -> Examples:
    """The same windows as takeover windows, which may have `leak_safe`. They never leave this module."""
    spec = examples.spec.model_copy(update={"task": "takeover", "inputs": "leak_safe", "buffer_s": None})
    return Examples(examples.bench, spec, examples.windows.with_columns(task=pl.lit("takeover")))
