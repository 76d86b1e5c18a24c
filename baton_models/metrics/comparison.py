"""Two models on identical windows, by paired draws of whole contributors."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from baton_models.metrics.bootstrap import Measures, paired
from baton_models.metrics.evaluation import measure_part
from baton_models.metrics.measure import measure_headline
from baton_models.support.errors import BatonError


def compare(a: Sequence[pl.DataFrame], b: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """metric, a, b, difference, low, high, reason on the test windows that both scored. Each side has a frame a seed.

    Each side's thresholds are fixed on its own val windows.
    """
    return paired(*on_common_windows(a, b))


def on_common_windows(a: Sequence[pl.DataFrame], b: Sequence[pl.DataFrame]) -> tuple[list[Measures], list[Measures]]:
    """Each side's measures, seed by seed."""
    kept = (pl.col("part") == "val") | _in_both(a, b)
    first, second = ([measure_part(scored.filter(kept), "test") for scored in side] for side in (a, b))
    return first, second


def headline_difference(a: Sequence[pl.DataFrame], b: Sequence[pl.DataFrame]) -> dict[str, Any]:
    """The first row of `compare`, without the work for the others."""
    kept = _in_both(a, b)
    sides = ([measure_headline(scored.filter(kept, part="test")) for scored in side] for side in (a, b))
    return paired(*sides).row(0, named=True)


def _in_both(a: Sequence[pl.DataFrame], b: Sequence[pl.DataFrame]) -> pl.Expr:
    tests = (side[0].filter(part="test").select("window_id", "contributor_id", "label") for side in (a, b))
    common = next(tests).join(next(tests), on="window_id")
    if common.is_empty():
        raise BatonError("the two have no test window in common")
    if unlike := [name for name in ("label", "contributor_id") if not common[name].equals(common[f"{name}_right"])]:
        raise BatonError(
            f"the two can't be paired: a window has another {unlike[0]} on each side. "
            "If they are of two versions, `baton diff` shows how those differ"
        )
    return pl.col("window_id").is_in(common["window_id"].implode())
