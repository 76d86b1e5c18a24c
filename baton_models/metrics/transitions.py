"""The metrics of the handover, takeover and anticipation tasks.

A scored frame holds windows with two more columns: `score`, and `contributor`, which is a row of the weights.
"""

import numpy as np
import polars as pl

from baton_models.metrics.alarms import (
    BUDGETS_PER_HOUR,
    Units,
    alarm_measures,
    alarms_per_hour,
    budget_thresholds,
    units,
)
from baton_models.metrics.bootstrap import Measure, Measures, share, spread, weighted
from baton_models.metrics.ranking import best_f1_threshold, rank, totals
from baton_models.tables import SUBTYPES


def transition_measures(scored: pl.DataFrame, val: pl.DataFrame | None, weights: np.ndarray) -> Measures:
    """Every metric of `scored`. Thresholds are fixed on `val`, and the metrics that need one are NaN without it."""
    labels, scores, contributor = (scored[name].to_numpy() for name in ("label", "score", "contributor"))
    positive, horizon_s = labels == 1, scored["horizon_s"][0] if len(scored) else 1.0
    lacking = _lacking(scored)
    val_lacking = "no val predictions to fix a threshold on" if val is None else _lacking(val, " in val")
    val = scored.clear() if val is None else val
    threshold = best_f1_threshold(val["label"].to_numpy(), val["score"].to_numpy())

    def count(chosen: np.ndarray) -> np.ndarray:
        return totals(chosen, contributor, weights)

    ranking, positives = rank(labels, scores, contributor, weights), count(positive)
    f1 = share(2 * count(positive & (scores >= threshold)), positives + count(scores >= threshold))
    by_contributor = rank(labels, scores, contributor, np.eye(len(weights))).auprc
    grouped = units(scored, horizon_s)
    return {
        "auprc": weighted(ranking.auprc, lacking),
        "event_auprc": weighted(_event_auprc(grouped.events, grouped.bins, weights), lacking),
        "auroc": weighted(ranking.auroc, lacking),
        "f1": weighted(np.where((positives > 0) & ~np.isnan(threshold), f1, np.nan), val_lacking or lacking),
        "precision_at_recall_80": weighted(ranking.precision_at_recall_80, lacking),
        "base_rate": weighted(share(positives, positives + count(~positive)), lacking),
        "f1_threshold": Measure(threshold, reason=val_lacking),
        **_budgets(grouped, units(val, horizon_s), weights, lacking, val_lacking),
        **_subtypes(grouped, threshold, weights, lacking, val_lacking),
        **spread("auprc", by_contributor, lacking or "no contributor has both positive and negative windows"),
        "positives": Measure(positive.sum()),
        "events": Measure(len(grouped.events)),
    }


def _lacking(scored: pl.DataFrame, where: str = "") -> str:
    labels = set(scored["label"].unique())
    what = "positive window" if labels == {0} else "negative window" if labels == {1} else "window"
    return "" if len(labels) == 2 else f"no {what}{where}"


def _event_auprc(events: pl.DataFrame, bins: pl.DataFrame, weights: np.ndarray) -> np.ndarray:
    scores, contributor = (np.concatenate([events[name], bins[name]]) for name in ("score", "contributor"))
    return rank(np.arange(len(scores)) < len(events), scores, contributor, weights).auprc


def _budgets(scored: Units, val: Units, weights: np.ndarray, lacking: str, val_lacking: str) -> Measures:
    measures: Measures = {}
    val_once = np.ones((val.bins["contributor"].to_numpy().max(initial=0) + 1, 1))
    for budget in BUDGETS_PER_HOUR:
        name = f"at_{budget}_per_h"
        measures |= alarm_measures(scored, budget_thresholds(scored, budget, weights), weights, name, lacking)
        fixed = budget_thresholds(val, budget, val_once)[0]
        measures |= alarm_measures(scored, np.full(weights.shape[1], fixed), weights, f"{name}_val", val_lacking)
        rate = alarms_per_hour(scored, fixed, weights)
        measures[f"alarms_{name}_val"] = weighted(rate, val_lacking if np.isnan(fixed) else lacking)
    return measures


def _subtypes(scored: Units, threshold: float, weights: np.ndarray, lacking: str, val_lacking: str) -> Measures:
    measures: Measures = {}
    for subtype in SUBTYPES:
        events = scored.events.filter(pl.col("subtype") == subtype)
        contributor, scores = events["contributor"].to_numpy(), events["score"].to_numpy()
        caught, missed = (totals(chosen, contributor, weights) for chosen in (scores >= threshold, scores < threshold))
        absent = "" if len(events) else f"no event of subtype {subtype}"
        # A NaN threshold neither catches nor misses, which leaves the recall undefined.
        measures[f"recall_{subtype}"] = weighted(share(caught, caught + missed), absent or val_lacking)
        measures[f"event_auprc_{subtype}"] = weighted(_event_auprc(events, scored.bins, weights), absent or lacking)
    return measures
