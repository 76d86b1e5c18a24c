"""Asking a fitted model for scores, and checking that each depends on its own window alone.

The list of windows gives labels away: `sampled` positives lie 0.5 s apart and negatives 2 s, and on `continuous` a run
of windows ends where an event happens. So an outside model is asked again about a few scattered windows.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from baton_models.metrics.evaluation import PredictionError, as_predictions
from baton_models.metrics.ranking import auroc
from baton_models.support.errors import BatonError
from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted
from baton_models.training.tuning import run_model

PROBED_ROUTES, PROBED_PER_CLASS = 12, 200
ROUNDING = 0.05
"""A score may move by this share of all scores' deviation, as a network's does with its batch in mixed precision."""
MAX_MOVED_SHARE = 0.02
MAX_AUROC_GAIN = 0.02


def predictions(fitted: Fitted, examples: Examples) -> pl.DataFrame:
    """`window_id` and the score columns, in the windows' order. The model sees no label."""
    model = run_model(examples.spec)
    scores = model.predict(fitted, examples.blind()) if len(examples) else np.empty((0, examples.outputs))
    try:
        table = as_predictions(examples.windows, scores)
        values = table.drop("window_id").to_numpy()
        if values.dtype.kind != "f" or not (np.isfinite(values) | (np.isnan(values) & model.abstains)).all():
            raise PredictionError("some are not finite numbers")
    except PredictionError as error:
        raise BatonError(f"{examples.spec.model} gave unusable scores: {error}") from None
    return table


def require_independent(fitted: Fitted, examples: Examples, table: pl.DataFrame) -> None:
    """Fail unless scattered windows get the scores that they have in `table`, where they were asked with the rest."""
    rows = _scattered(examples)
    if not len(rows):
        return
    every = table.drop("window_id").to_numpy()
    together = every[rows]
    apart = predictions(fitted, replace(examples, windows=examples.windows[rows])).drop("window_id").to_numpy()
    spread = np.ma.masked_invalid(every).std(axis=0).filled(0)
    moved = ~np.isclose(together, apart, rtol=1e-6, atol=ROUNDING * spread, equal_nan=True).all(axis=1)
    # A tiny change can still break ties, and so lift a coarse score's ranking.
    gain = 0.0
    if examples.form == "binary":
        gain = auroc(examples.labels[rows], together[:, 0]) - auroc(examples.labels[rows], apart[:, 0])
    if moved.mean() > MAX_MOVED_SHARE or gain > MAX_AUROC_GAIN:
        row = np.nan_to_num(np.abs(together - apart), nan=np.inf).max(axis=1).argmax()
        raise BatonError(
            f"{examples.spec.model}'s score for a window depends on which other windows it is asked about, so the run "
            f"is not stored: {table['window_id'][int(rows[row])]} got {together[row, 0]:.6g} among all, and "
            f"{apart[row, 0]:.6g} among a few. The list of windows gives labels away. Score each window by itself, "
            "without smoothing, normalising or random noise across them; for more history, read the signals before it"
        )


def _scattered(examples: Examples) -> np.ndarray:
    """At most a quarter of some routes' windows, in no order, with as many positives as that allows."""
    random = np.random.default_rng(0)
    positive = examples.labels == 1 if examples.form == "binary" else np.zeros(len(examples), bool)
    route_ids = examples.windows["route_id"]
    routes = (route_ids.filter(positive) if positive.any() else route_ids).unique().sort()
    among = route_ids.is_in(random.permutation(routes.to_list())[:PROBED_ROUTES].tolist()).to_numpy()
    classes = (random.permutation(np.flatnonzero(among & own)) for own in (positive, ~positive))
    return random.permutation(np.concatenate([rows[: min(-(-len(rows) // 4), PROBED_PER_CLASS)] for rows in classes]))
