"""Two models on identical windows, by paired draws of whole contributors."""

from collections.abc import Sequence

import polars as pl

from baton_models.metrics.bootstrap import paired
from baton_models.metrics.evaluation import measure_part
from baton_models.support.errors import BatonError


def compare(a: Sequence[pl.DataFrame], b: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """metric, a, b, difference, low, high, reason on the test windows that both scored. Each side has a frame a seed.

    Each side's thresholds are fixed on its own val windows.
    """
    common = a[0].filter(part="test").join(b[0].filter(part="test"), on="window_id", how="semi")["window_id"]
    if common.is_empty():
        raise BatonError("the two have no test window in common")
    kept = (pl.col("part") == "val") | pl.col("window_id").is_in(common.implode())
    return paired(*([measure_part(scored.filter(kept), "test") for scored in side] for side in (a, b)))
