"""The anticipation task: takeover windows that end before the driver has begun to act."""

import polars as pl

from baton_models.schema.recipe import TOLERANCE_S


def ends_before_onset(buffer_s: float) -> pl.Expr:
    """Holds for a window that ends `buffer_s` or more before the driver's first input, or that has no such input."""
    onset = pl.col("override_onset_s")
    return onset.is_null() | (pl.col("end_s") <= onset - buffer_s + TOLERANCE_S)


def anticipation_windows(takeover_windows: pl.DataFrame, buffer_s: float) -> pl.DataFrame:
    return takeover_windows.filter(ends_before_onset(buffer_s)).with_columns(
        task=pl.lit("anticipation"), window_id=pl.col("window_id").str.replace("-T", "-A", literal=True)
    )
