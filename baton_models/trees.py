"""The protocol's XGBoost recipe on any table of features: a grid chosen on val, then the mean of reseeded fits."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import xgboost as xgb
from tqdm import tqdm

from baton_models.examples import Examples
from baton_models.registry import Fitted, Job

Parameters = dict[str, Any]

GRID: list[Parameters] = [
    {"max_depth": depth, "learning_rate": rate, "min_child_weight": weight, "colsample_bytree": share}
    for depth, rate, weight, share in itertools.product((4, 6, 8), (0.03, 0.05), (1, 5, 20), (0.6, 0.8))
]
MAX_TREES, PATIENCE, REFITS = 2000, 50, 5

QUICK: Parameters = {
    "max_depth": 4,
    "learning_rate": 0.2,
    "min_child_weight": 1,
    "colsample_bytree": 0.6,
    "max_bin": 32,
}
QUICK_TREES, QUICK_PATIENCE, QUICK_WINDOWS = 60, 10, 20_000

UNTUNED: Parameters = {"max_depth": 4, "learning_rate": 0.05, "min_child_weight": 1, "colsample_bytree": 0.8}
UNTUNED_TREES = 100
"""For a val part that lacks two classes, on which nothing can be chosen."""


@dataclass(frozen=True)
class Problem:
    train: xgb.DMatrix
    val: xgb.DMatrix | None
    objective: Parameters
    max_trees: int
    patience: int


@dataclass(frozen=True)
class Fit:
    parameters: Parameters
    booster: xgb.Booster
    loss: float


def fit(job: Job, features: Callable[[Examples], np.ndarray]) -> Fitted:
    train, val, quick = job.train, job.val, job.spec.quick
    if quick:
        train, val = train.at_most(QUICK_WINDOWS), val.at_most(QUICK_WINDOWS)
    grid = [QUICK] if quick else GRID if val.varied else [UNTUNED]
    weights = train.class_weights()[train.labels] if train.form == "action" else None
    # Binned once for all the fits.
    binned = xgb.QuantileDMatrix(features(train), train.labels, weight=weights, max_bin=grid[0].get("max_bin"))
    problem = Problem(
        binned,
        xgb.DMatrix(features(val), val.labels) if val.varied else None,
        _objective(train),
        QUICK_TREES if quick else MAX_TREES if val.varied else UNTUNED_TREES,
        QUICK_PATIENCE if quick else PATIENCE,
    )
    fits = search(problem, grid, job.seed, 1 if quick else REFITS)
    chosen = fits[0].parameters | {
        "trees": [one.booster.num_boosted_rounds() for one in fits],
        "val_loss": fits[0].loss if val.varied else None,
        "training_windows": len(train),
    }
    return Fitted({f"fit-{i}.ubj": bytes(one.booster.save_raw("ubj")) for i, one in enumerate(fits)}, chosen)


def predict(fitted: Fitted, features: np.ndarray) -> np.ndarray:
    boosters = [
        xgb.Booster(model_file=bytearray(fitted.files[name])) for name in sorted(fitted.files) if name.endswith(".ubj")
    ]
    return np.mean([booster.inplace_predict(features) for booster in boosters], axis=0, dtype=float)


def search(problem: Problem, grid: Sequence[Parameters], seed: int, refits: int) -> list[Fit]:
    """The fit with the least val loss, and the same parameters fitted with further seeds."""
    with tqdm(total=len(grid) + refits - 1, desc="trees", unit="fit", leave=False, disable=None) as progress:

        def fit_all(jobs: Sequence[tuple[Parameters, int]]) -> list[Fit]:
            cores = pl.thread_pool_size()
            workers = max(1, min(cores, len(jobs)))
            with ThreadPoolExecutor(workers) as pool:
                fits = []
                for one in pool.map(lambda job: _boost(problem, *job, cores // workers), jobs):
                    fits.append(one)
                    progress.update()
                return fits

        best = min(fit_all([(parameters, seed) for parameters in grid]), key=lambda one: one.loss)
        return [best, *fit_all([(best.parameters, seed + 1000 * i) for i in range(1, refits)])]


def _objective(train: Examples) -> Parameters:
    if train.form == "action":
        return {"objective": "multi:softprob", "num_class": train.outputs}
    negative, positive = train.class_weights() if train.form == "binary" else (1, 1)
    return {"objective": "binary:logistic", "scale_pos_weight": float(positive / negative)}


def _boost(problem: Problem, parameters: Parameters, seed: int, threads: int) -> Fit:
    settings = problem.objective | parameters | {"seed": seed, "nthread": threads}
    if problem.val is None:
        return Fit(parameters, xgb.train(settings, problem.train, problem.max_trees), 0.0)
    evals = [(problem.val, "val")]
    booster = xgb.train(
        settings,
        problem.train,
        problem.max_trees,
        evals=evals,
        early_stopping_rounds=problem.patience,
        verbose_eval=False,
    )
    return Fit(parameters, booster[: booster.best_iteration + 1], booster.best_score)
