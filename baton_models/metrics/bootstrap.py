"""Draws of whole contributors, and the means, intervals and paired differences that come from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import polars as pl

DRAWS = 1000
SEED = 42
TAIL = 2.5
MIN_CONTRIBUTORS = 3
MAX_UNDEFINED_SHARE = 0.1
"""Draws in which a metric is undefined are left out of its interval. Past this share, the rest are a biased few."""

_INTERVAL = {"low": pl.Float64, "high": pl.Float64, "reason": pl.String}


@dataclass(frozen=True)
class Measure:
    value: float
    """NaN where the metric is undefined."""
    draws: np.ndarray | None = None
    """Its value in each bootstrap draw; None for a figure that takes no interval, such as a count."""
    reason: str = ""
    """What it means if the value is NaN."""
    tail: float = TAIL
    """The percentage of the draws that its interval leaves out at each end."""


Measures = dict[str, Measure]


def weightings(contributors: int, draws: int = DRAWS) -> np.ndarray:
    """How often each contributor (row) counts in each weighting (column): once in the first, then as drawn."""
    once = np.ones((contributors, 1))
    if contributors < MIN_CONTRIBUTORS:
        return once
    drawn = np.random.default_rng(SEED).multinomial(contributors, np.full(contributors, 1 / contributors), draws)
    return np.ascontiguousarray(np.hstack([once, drawn.T]))


def expanded_tail(sizes: np.ndarray) -> float:
    """A smaller TAIL, so that an interval over few or unequal contributors still holds the truth 95 times in 100.

    Percentiles are too narrow as a normal interval is beside Student's. This is the expanded percentile interval, for
    as many equal contributors as would carry the same information as those of these `sizes`.
    """
    effective = max(sizes.sum() ** 2 / max((sizes**2).sum(), 1), 2)
    z, freedom = NormalDist().inv_cdf(1 - TAIL / 100), effective - 1
    student = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return 100 * NormalDist().cdf(-student * np.sqrt(effective / freedom))


def weighted(values: np.ndarray, reason: str) -> Measure:
    """A metric from its value under each weighting."""
    return Measure(float(values[0]), values[1:], reason)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return part / whole


def spread(name: str, by_contributor: np.ndarray, reason: str) -> Measures:
    """How a metric varies over the contributors for whom it is defined."""
    known = by_contributor[~np.isnan(by_contributor)]
    summaries = (("worst", np.min), ("median", np.median), ("best", np.max), ("std", np.std))
    return {
        f"contributor_{name}_{label}": Measure(float(summary(known)) if len(known) else np.nan, reason=reason)
        for label, summary in summaries
    }


def summarise(seeds: Sequence[Measures]) -> pl.DataFrame:
    """Each metric's mean and population deviation over seeds, and the interval of that mean."""
    rows = []
    for name in seeds[0]:
        mean = _mean([measures[name] for measures in seeds])
        values = np.array([measures[name].value for measures in seeds])
        rows.append((name, mean.value, np.std(values - values[0]), *_interval(mean)))
    schema = {"metric": pl.String, "value": pl.Float64, "std": pl.Float64, **_INTERVAL}
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)


def paired(first: Sequence[Measures], second: Sequence[Measures]) -> pl.DataFrame:
    """The first model's mean over seeds less the second's, draw by draw. Both were measured on the same windows."""
    rows = []
    for name in first[0]:
        a, b = (_mean([measures[name] for measures in seeds]) for seeds in (first, second))
        draws = None if a.draws is None or b.draws is None else a.draws - b.draws
        difference = Measure(a.value - b.value, draws, a.reason if np.isnan(a.value) else b.reason, a.tail)
        rows.append((name, a.value, b.value, difference.value, *_interval(difference)))
    schema = {"metric": pl.String, "a": pl.Float64, "b": pl.Float64, "difference": pl.Float64, **_INTERVAL}
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)


def _mean(seeds: Sequence[Measure]) -> Measure:
    if undefined := [measure for measure in seeds if np.isnan(measure.value)]:
        return undefined[0]
    draws = [measure.draws for measure in seeds if measure.draws is not None]
    value = float(np.mean([measure.value for measure in seeds]))
    return replace(seeds[0], value=value, draws=np.mean(draws, axis=0) if draws else None)


def _interval(measure: Measure) -> tuple[float, float, str | None]:
    if np.isnan(measure.value):
        return np.nan, np.nan, measure.reason
    if measure.draws is None:
        return np.nan, np.nan, None
    if not len(measure.draws):
        return np.nan, np.nan, f"no interval: it takes at least {MIN_CONTRIBUTORS} contributors"
    defined = measure.draws[~np.isnan(measure.draws)]
    if len(defined) < (1 - MAX_UNDEFINED_SHARE) * len(measure.draws):
        return np.nan, np.nan, "no interval: the value rests on too few of the contributors"
    low, high = np.percentile(defined, (measure.tail, 100 - measure.tail))
    return low, high, None
