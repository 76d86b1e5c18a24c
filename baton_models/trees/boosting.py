"""Growing boosted trees: many fits side by side on one table, on the CPU's cores or on a GPU."""

import json
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import xgboost as xgb

from baton_models.support.machine import share
from baton_models.trees.cpu_boosting import BinnedTables, Parameters, Table

Item = TypeVar("Item")
Result = TypeVar("Result")

FITS_ON_A_GPU = 8
"""One fit leaves most of a GPU idle, since each level of a tree waits for the level above."""


@dataclass(frozen=True)
class Fit:
    """Cut after the round with the least val loss."""

    rounds: int
    val_loss: float | None
    booster: Callable[[], xgb.Booster]
    """Most fits of a search are never asked for theirs."""


@cache
def has_gpu() -> bool:
    """XGBoost falls back to the CPU if it finds no GPU that it can use, and its settings then say so."""
    with warnings.catch_warnings(action="ignore"), xgb.config_context(verbosity=0):
        try:
            booster = xgb.train({"device": "cuda", "nthread": 1}, xgb.DMatrix(np.eye(2), [0, 1], nthread=1), 1)
        except xgb.core.XGBoostError:
            return False
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"].startswith("cuda")


def device() -> str:
    return "cuda" if share().gpu and has_gpu() else "cpu"


class Grower:
    """Fits on one table, which is binned once for all of them. Use it in a `with` block.

    Each fit has one thread. That scales better than sharing out a tree, and gives the same trees with any number of
    cores. `fixed` holds the parameters that all fits have in common: `max_bin` and `device` among them.
    """

    def __init__(
        self, fixed: Parameters, train: Table, val: Table | None, max_trees: int, patience: int, name: str = "xgboost"
    ) -> None:
        self.fixed, self.max_trees, self.patience = fixed | {"nthread": 1}, max_trees, patience
        self.on_gpu, self.train, self.val, self.own = fixed["device"] != "cpu", train, val, threading.local()
        self.tables = None
        if name == "baton":
            self.tables = BinnedTables(self.fixed, self._binned(train), train, val)
        else:
            self.binned = self._binned(train)
            # Unbinned, because on a CPU XGBoost would turn the bins back into values at every round.
            self.evals = [(xgb.DMatrix(*val[:2]), "val")] if val and not self.on_gpu else []
        self.pool = ThreadPoolExecutor(FITS_ON_A_GPU if self.on_gpu else share().cores)
        self.interrupter = _Interrupter()

    def __enter__(self) -> "Grower":
        return self

    def __exit__(self, *_: object) -> None:
        self.interrupter.event.set()
        self.pool.shutdown(cancel_futures=True)

    def grow(self, point: Parameters, seed: int) -> Fit:
        return self._by_baton(self.tables, point, seed) if self.tables else self._by_xgboost(point, seed)

    def side_by_side(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`map`, for work that calls `grow`."""
        return self.pool.map(work, items)

    def _by_baton(self, tables: BinnedTables, point: Parameters, seed: int) -> Fit:
        rounds, kept, least = [], 0, None
        for trees, loss in islice(tables.rounds(point, seed), self.max_trees):
            self.interrupter.after_iteration()
            rounds.append(trees)
            if least is None or (loss is not None and loss < least):
                kept, least = len(rounds), loss
            elif len(rounds) - kept >= self.patience:
                break
        return Fit(kept, least, lambda: tables.booster(rounds[:kept], point["learning_rate"]))

    def _by_xgboost(self, point: Parameters, seed: int) -> Fit:
        binned, evals = self._own_tables() if self.on_gpu else (self.binned, self.evals)
        booster = xgb.train(
            self.fixed | point | {"seed": seed},
            binned,
            self.max_trees,
            evals=evals,
            early_stopping_rounds=self.patience if self.val else None,
            verbose_eval=False,
            callbacks=[self.interrupter],
        )
        kept = booster[: booster.best_iteration + 1] if self.val else booster
        return Fit(kept.num_boosted_rounds(), booster.best_score if self.val else None, lambda: kept)

    def _binned(self, table: Table, like: xgb.DMatrix | None = None) -> xgb.DMatrix:
        return xgb.QuantileDMatrix(*table[:2], weight=table.weights, ref=like, max_bin=self.fixed["max_bin"], nthread=1)

    def _own_tables(self) -> tuple[xgb.DMatrix, list[tuple[xgb.DMatrix, str]]]:
        """XGBoost moves a table to the GPU as it goes, without a lock, so each thread has a copy with the same bins."""
        if not hasattr(self.own, "tables"):
            binned = self._binned(self.train, like=self.binned)
            self.own.tables = binned, [(self._binned(self.val, like=binned), "val")] if self.val else []
        return self.own.tables


class _Interrupter(xgb.callback.TrainingCallback):
    """Ends the fits that are under way, so that Ctrl-C need not wait for them."""

    def __init__(self) -> None:
        self.event = threading.Event()

    def after_iteration(self, *_: Any, **__: Any) -> bool:
        if self.event.is_set():
            raise CancelledError
        return False


def to_bytes(fit: Fit) -> bytes:
    """The trees alone, with no trace of the device that grew them."""
    return bytes(fit.booster().save_raw("ubj"))


def predict(content: bytes, features: np.ndarray) -> np.ndarray:
    """Always on the CPU, so that stored trees give the same scores on every machine."""
    return xgb.Booster({"nthread": share().cores}, model_file=bytearray(content)).inplace_predict(features)
