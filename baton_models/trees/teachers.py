"""Scores for a student to learn from. Each comes from trees that never saw the window's route."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from baton_models.support.errors import BatonError
from baton_models.support.machine import share
from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Job
from baton_models.training.shared import input_digest
from baton_models.trees import boosting, fitting, search, trends
from baton_models.trees.boosting import Grower
from baton_models.trees.cpu_boosting import Table

FOLDS = 5


def folds(windows: pl.DataFrame, seed: int) -> np.ndarray:
    """Each window's fold, which is its route's."""
    routes = windows["route_id"].rank("dense").to_numpy() - 1
    return np.random.default_rng(seed).permutation(int(routes.max()) + 1)[routes] % FOLDS


def teach(job: Job, privileged: bool = False) -> np.ndarray:
    """A probability for each training window. A privileged teacher also reads the driver's pedals and wheel.

    All seeds of the student share one teacher.
    """
    train, val = (_privileged(examples) if privileged else examples for examples in (job.train, job.val))
    fold = folds(train.windows, fitting.SEARCH_SEED)
    if fold.max() == 0:
        raise BatonError(f"{job.spec.model} can't be fitted: its teacher takes at least two training routes")
    reading = trends.fit(train)
    features, labels = _features(reading, train), train.labels
    tuning = Table(_features(reading, val), val.labels) if val.varied else None
    plan = fitting.QUICK if job.spec.quick else fitting.SINGLE
    fixed = fitting.objective(train) | {"max_bin": fitting.MAX_BIN, "device": fitting.device(job.spec)}

    def score(own: np.ndarray) -> np.ndarray:
        with Grower(fixed, Table(features[~own], labels[~own]), tuning, plan.max_trees, plan.patience) as grower:
            fit = grower.grow(search.points(plan.grid)[0], fitting.SEARCH_SEED)
        return boosting.predict(boosting.to_bytes(fit), features[own])

    def score_all() -> Fitted:
        scores, parts, file = np.empty(len(train)), [fold == number for number in np.unique(fold)], io.BytesIO()
        with ThreadPoolExecutor(share().cores) as pool:
            for own, values in zip(parts, pool.map(score, parts), strict=True):
                scores[own] = values
        np.save(file, scores)
        return Fitted({"scores.npy": file.getvalue()})

    stored = job.once(f"teacher-{input_digest(plan, fixed, features, labels, fold, *(tuning or ()))}", score_all)
    return np.load(io.BytesIO(stored.files["scores.npy"]))


def _features(reading: Fitted, examples: Examples) -> np.ndarray:
    """All of the student's streams: a teacher that is blind to one would teach the student to ignore it."""
    return np.hstack([examples.statistics, *trends.blocks(reading, examples)])


def _privileged(examples: Examples) -> Examples:
    """The same windows as takeover windows, which may have `leak_safe`. They never leave this module."""
    spec = examples.spec.model_copy(update={"task": "takeover", "inputs": "leak_safe", "buffer_s": None})
    return Examples(examples.bench, spec, examples.windows.with_columns(task=pl.lit("takeover")))
