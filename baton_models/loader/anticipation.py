"""The anticipation task: takeover windows that end before the driver has begun to act."""

import polars as pl

from baton_models.schema.recipe import TOLERANCE_S


def anticipation_windows(takeover_windows: pl.DataFrame, buffer_s: float) -> pl.DataFrame:
    """Keep the negatives, the system-initiated positives, and the positives that end `buffer_s` before the onset."""
    onset = pl.col("override_onset_s")
    return takeover_windows.filter(onset.is_null() | (pl.col("end_s") <= onset - buffer_s + TOLERANCE_S)).with_columns(
        task=pl.lit("anticipation"), window_id=pl.col("window_id").str.replace("-T", "-A", literal=True)
    )
