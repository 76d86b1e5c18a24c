"""The protocol's XGBoost recipe on any table of features: a grid chosen on val, then the mean of reseeded fits."""

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import xgboost as xgb
from tqdm import tqdm

from baton_models.support.errors import UsageError
from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Job

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    grid: Sequence[Parameters]
    max_trees: int
    patience: int
    refits: int


def _grid(*choices: Sequence[float]) -> list[Parameters]:
    names = ("max_depth", "learning_rate", "min_child_weight", "colsample_bytree")
    return [dict(zip(names, values, strict=True)) for values in itertools.product(*choices)]


FULL = Plan(_grid((4, 6, 8), (0.03, 0.05), (1, 5, 20), (0.6, 0.8)), max_trees=2000, patience=50, refits=5)
UNTUNED = Plan(_grid((4,), (0.05,), (1,), (0.8,)), max_trees=100, patience=0, refits=5)
"""For a val part with fewer than two classes, on which nothing can be chosen."""
SINGLE = Plan(_grid((4,), (0.05,), (5,), (0.6,)), max_trees=500, patience=50, refits=1)
"""For trees that are one of many, such as a teacher's."""
QUICK = Plan(_grid((4,), (0.2,), (1,), (0.6,)), max_trees=50, patience=10, refits=1)
QUICK_WINDOWS = 20_000

OPTIONS = {"max_bin": 64}
"""Most of a fit goes into trying splits, one a bin. The protocol leaves their number open; XGBoost's default is 256."""


@dataclass(frozen=True)
class Fit:
    parameters: Parameters
    booster: xgb.Booster
    val_loss: float | None


def fit(job: Job, features: Callable[[Examples], np.ndarray]) -> Fitted:
    train, val = job.train, job.val
    if job.spec.quick:
        train, val = (examples.at_most(QUICK_WINDOWS // examples.outputs) for examples in (train, val))
    max_bin = (OPTIONS | train.options)["max_bin"]
    if not isinstance(max_bin, int) or not 2 <= max_bin <= 4096:
        raise UsageError(f"max_bin is a whole number from 2 to 4096, not {max_bin!r}")
    fits = search(
        QUICK if job.spec.quick else FULL if val.varied else UNTUNED,
        objective(train) | {"max_bin": max_bin},
        (features(train), train.labels, train.class_weights()[train.labels] if train.form == "action" else None),
        (features(val), val.labels) if val.varied else None,
        job.seed,
    )
    fitted = stored(fits)
    return Fitted(fitted.files, fitted.chosen | {"max_bin": max_bin, "training_windows": len(train)})


def stored(fits: list[Fit]) -> Fitted:
    outcome = {"trees": [one.booster.num_boosted_rounds() for one in fits], "val_loss": fits[0].val_loss}
    files = {f"fit-{i}.ubj": bytes(one.booster.save_raw("ubj")) for i, one in enumerate(fits)}
    return Fitted(files, fits[0].parameters | outcome)


def predict(fitted: Fitted, features: np.ndarray) -> np.ndarray:
    files = [fitted.files[name] for name in sorted(fitted.files) if name.endswith(".ubj")]
    scores = [xgb.Booster(model_file=bytearray(file)).inplace_predict(features) for file in files]
    return np.mean(scores, axis=0, dtype=float)


def objective(train: Examples) -> Parameters:
    if train.form == "action":
        return {"objective": "multi:softprob", "num_class": train.outputs}
    negative, positive = train.class_weights() if train.form == "binary" else (1, 1)
    return {"objective": "binary:logistic", "scale_pos_weight": float(positive / negative)}


def refit_seeds(seed: int, refits: int) -> list[int]:
    return [seed + 1000 * i for i in range(refits)]


def search(
    plan: Plan,
    fixed: Parameters,
    train: tuple[np.ndarray, np.ndarray, np.ndarray | None],
    val: tuple[np.ndarray, np.ndarray] | None,
    seed: int,
) -> list[Fit]:
    """The refits of the grid point with the least val loss. `train` is features, labels and weights.

    The features are binned once for all fits, and the grid's winner serves as the first refit. Fits run side by side
    on a thread each, which scales better than sharing out one tree, and gives the same trees on any machine.
    """
    binned = xgb.QuantileDMatrix(train[0], train[1], weight=train[2], max_bin=fixed["max_bin"], nthread=1)
    # Unbinned, because XGBoost would turn the bins back into values at every round.
    evals = [(xgb.DMatrix(*val), "val")] if val else []
    abandoned = _Abandoned()
    progress = tqdm(total=len(plan.grid) + plan.refits - 1, desc="trees", unit="fit", leave=False, disable=None)

    def boost(parameters: Parameters, seed: int) -> Fit:
        booster = xgb.train(
            fixed | parameters | {"seed": seed, "nthread": 1},
            binned,
            plan.max_trees,
            evals=evals,
            early_stopping_rounds=plan.patience if val else None,
            verbose_eval=False,
            callbacks=[abandoned],
        )
        progress.update()
        if not val:
            return Fit(parameters, booster, None)
        return Fit(parameters, booster[: booster.best_iteration + 1], booster.best_score)

    with progress, ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        try:
            # The slowest first, so that no core waits long at the end. A tie still goes to the grid's earlier point.
            fits = pool.map(boost, sorted(plan.grid, key=_slowest_first), itertools.repeat(seed))
            best = min(fits, key=lambda one: (one.val_loss or 0, plan.grid.index(one.parameters)))
            return [best, *pool.map(boost, itertools.repeat(best.parameters), refit_seeds(seed, plan.refits)[1:])]
        finally:
            abandoned.event.set()


def _slowest_first(point: Parameters) -> tuple[float, ...]:
    return -point["max_depth"], point["learning_rate"], point["min_child_weight"]


class _Abandoned(xgb.callback.TrainingCallback):
    """Ends the fits that are under way, so that Ctrl-C need not wait for them."""

    def __init__(self) -> None:
        self.event = threading.Event()

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return self.event.is_set()
