"""The metrics of the handover, takeover and anticipation tasks.

A scored frame holds windows with three more columns: `score`, `contributor`, which is a row of the weights, and `fold`,
which is 0 outside a cross-validation. Each fold has its own model, so its thresholds come from its own val part.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from baton_models.metrics.alarms import (
    BUDGETS_PER_HOUR,
    Units,
    alarm_measures,
    alarm_threshold,
    alarms_per_hour,
    budget_thresholds,
    units,
)
from baton_models.metrics.bootstrap import Measure, Measures, share, spread, weighted
from baton_models.metrics.calibration import calibrate, calibration_measures
from baton_models.metrics.ranking import best_f1_threshold, rank, totals
from baton_models.tables import SUBTYPES

Margin = Callable[[pl.DataFrame], pl.DataFrame]


def transition_measures(scored: pl.DataFrame, val: pl.DataFrame | None, weights: np.ndarray) -> Measures:
    """Every metric of `scored`. Thresholds are fixed on `val`, and the metrics that need one are NaN without it."""
    labels, scores, contributor = (scored[name].to_numpy() for name in ("label", "score", "contributor"))
    positive, horizon_s = labels == 1, scored["horizon_s"][0] if len(scored) else 1.0
    lacking = _lacking(scored)
    vals = {
        fold: (scored.clear() if val is None else val).filter(fold=fold) for fold in set(scored["fold"].unique()) or {0}
    }
    lacks = (_lacking(own, " in a fold's val" if len(vals) > 1 else " in val") for own in vals.values())
    val_lacking = "no val predictions to fix a threshold on" if val is None else next(filter(None, lacks), "")
    thresholds = {
        fold: best_f1_threshold(own["label"].to_numpy(), own["score"].to_numpy()) for fold, own in vals.items()
    }
    margin, threshold = _margin(thresholds)
    called = margin(scored)["score"].to_numpy() >= threshold
    risks = np.full(len(scored), np.nan)
    for fold, own in vals.items():
        rows = scored["fold"].to_numpy() == fold
        risks[rows] = calibrate(own["label"].to_numpy(), own["score"].to_numpy())(scores[rows])

    def count(chosen: np.ndarray) -> np.ndarray:
        return totals(chosen, contributor, weights)

    ranking, positives = rank(labels, scores, contributor, weights), count(positive)
    f1 = share(2 * count(positive & called), positives + count(called))
    by_contributor = rank(labels, scores, contributor, np.eye(len(weights))).auprc
    grouped = units(scored, horizon_s)
    return {
        "auprc": weighted(ranking.auprc, lacking),
        "event_auprc": weighted(_event_auprc(grouped.events, grouped.bins, weights), lacking),
        "auroc": weighted(ranking.auroc, lacking),
        "f1": weighted(np.where((positives > 0) & ~np.isnan(threshold), f1, np.nan), val_lacking or lacking),
        "precision_at_recall_80": weighted(ranking.precision_at_recall_80, lacking),
        "base_rate": weighted(share(positives, positives + count(~positive)), lacking),
        **calibration_measures(labels, risks, contributor, weights, val_lacking or lacking),
        "f1_threshold": Measure(
            next(iter(thresholds.values())) if len(vals) == 1 else np.nan, reason=val_lacking or "each fold has its own"
        ),
        **_budgets(grouped, {fold: units(own, horizon_s) for fold, own in vals.items()}, weights, lacking, val_lacking),
        **_subtypes(grouped, margin, threshold, weights, lacking, val_lacking),
        **spread("auprc", by_contributor, lacking or "no contributor has both positive and negative windows"),
        "positives": Measure(positive.sum()),
        "events": Measure(len(grouped.events)),
    }


def _margin(thresholds: dict[int, float]) -> tuple[Margin, float]:
    """Folds have different thresholds, so scores are compared as margins over their own fold's.

    Gives the function that turns scores into margins, and the margins' threshold: 0, or NaN if a fold has none.
    """
    own = pl.col("fold").replace_strict(thresholds, return_dtype=pl.Float64)
    threshold = np.nan if np.isnan([*thresholds.values()]).any() else 0.0
    return lambda frame: frame.with_columns(pl.col("score") - own), threshold


def _lacking(scored: pl.DataFrame, where: str = "") -> str:
    labels = set(scored["label"].unique())
    what = "positive window" if labels == {0} else "negative window" if labels == {1} else "window"
    return "" if len(labels) == 2 else f"no {what}{where}"


def _event_auprc(events: pl.DataFrame, bins: pl.DataFrame, weights: np.ndarray) -> np.ndarray:
    scores, contributor = (np.concatenate([events[name], bins[name]]) for name in ("score", "contributor"))
    return rank(np.arange(len(scores)) < len(events), scores, contributor, weights).auprc


def _budgets(scored: Units, vals: dict[int, Units], weights: np.ndarray, lacking: str, val_lacking: str) -> Measures:
    measures: Measures = {}
    for budget in BUDGETS_PER_HOUR:
        name = f"at_{budget}_per_h"
        measures |= alarm_measures(scored, budget_thresholds(scored, budget, weights), weights, name, lacking)
        margin, fixed = _margin({fold: alarm_threshold(val, budget) for fold, val in vals.items()})
        margins = scored.changed(margin)
        measures |= alarm_measures(margins, np.full(weights.shape[1], fixed), weights, f"{name}_val", val_lacking)
        rate = alarms_per_hour(margins, fixed, weights)
        measures[f"alarms_{name}_val"] = weighted(rate, val_lacking if np.isnan(fixed) else lacking)
    return measures


def _subtypes(
    scored: Units, margin: Margin, threshold: float, weights: np.ndarray, lacking: str, val_lacking: str
) -> Measures:
    measures: Measures = {}
    for subtype in SUBTYPES:
        events = scored.events.filter(pl.col("subtype") == subtype)
        contributor, scores = events["contributor"].to_numpy(), margin(events)["score"].to_numpy()
        caught, missed = (totals(chosen, contributor, weights) for chosen in (scores >= threshold, scores < threshold))
        absent = "" if len(events) else f"no event of subtype {subtype}"
        # A NaN threshold neither catches nor misses, which leaves the recall undefined.
        measures[f"recall_{subtype}"] = weighted(share(caught, caught + missed), absent or val_lacking)
        measures[f"event_auprc_{subtype}"] = weighted(_event_auprc(events, scored.bins, weights), absent or lacking)
    return measures
