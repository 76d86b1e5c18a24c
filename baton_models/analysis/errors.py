"""Where a model fails: the events that it misses, and its false alarms."""

from collections.abc import Mapping

import polars as pl

from baton_models.analysis.alarm import Alarm, alarm_on
from baton_models.schema.recipe import TOLERANCE_S


def fold_alarms(scored: pl.DataFrame, budget: float | None) -> dict[int, Alarm]:
    """Each fold's alarm, from its own val rows. Outside a cross-validation there is fold 0 alone."""
    scored = _with_fold(scored)
    return {fold: alarm_on(scored.filter(fold=fold, part="val"), budget) for fold in scored["fold"].unique().sort()}


def find_errors(scored: pl.DataFrame, alarms: Mapping[int, Alarm]) -> pl.DataFrame:
    """Every miss and then every false alarm among these windows, the worst first, with its `kind` and `threshold`.

    A miss is an event with no window above the threshold, and is given by its highest. A false alarm is a burst of
    negative windows above it, no more than a horizon apart, and is given by its highest too.
    """
    thresholds = {fold: alarm.threshold for fold, alarm in alarms.items()}
    rows = _with_fold(scored).sort("fold", "route_id", "end_s")
    rows = rows.with_columns(threshold=pl.col("fold").replace_strict(thresholds, return_dtype=pl.Float64))
    margin = pl.col("score") - pl.col("threshold")
    begins = (pl.col("end_s").diff() > pl.col("horizon_s") + TOLERANCE_S).fill_null(True)
    bursts = rows.filter(margin > 0, label=0).with_columns(burst=begins.cum_sum().over("fold", "route_id"))
    misses = _highest(rows.filter(label=1), "event_s").filter(margin <= 0).sort(margin, "window_id")
    false = _highest(bursts, "burst").drop("burst").sort(-margin, "window_id")
    kinds = {"miss": misses, "false_alarm": false}
    return pl.concat(rows.select(pl.lit(kind).alias("kind"), pl.all()) for kind, rows in kinds.items())


def _highest(rows: pl.DataFrame, by: str) -> pl.DataFrame:
    ranked = rows.sort("score", descending=True, maintain_order=True)
    return ranked.unique(["fold", "route_id", by], keep="first", maintain_order=True)


def _with_fold(scored: pl.DataFrame) -> pl.DataFrame:
    return scored if "fold" in scored else scored.with_columns(fold=0)
