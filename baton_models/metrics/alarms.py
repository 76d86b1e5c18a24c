"""Windows seen as events and negative bins, and what an alarm with a budget of false alarms would catch."""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np
import polars as pl

from baton_models.metrics.bootstrap import Measures, share, weighted
from baton_models.metrics.ranking import totals
from baton_models.schema.recipe import TOLERANCE_S

BUDGETS_PER_HOUR = (1, 2, 5, 10)
LEADS_S = (1.0, 2.0)


@dataclass(frozen=True)
class Units:
    """What event-level metrics count. Each frame has `contributor`, `fold` and `score`."""

    positives: pl.DataFrame
    """The positive windows with their `event` number and `lead_s`, the longest lead first."""
    events: pl.DataFrame
    """Each event with its `subtype`, scoring the maximum of its windows."""
    bins: pl.DataFrame
    """Each route's negatives by floor(t / h), scoring their maximum, the highest first."""
    horizon_s: float

    def changed(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> "Units":
        return Units(change(self.positives), change(self.events), change(self.bins), self.horizon_s)


def units(scored: pl.DataFrame, horizon_s: float) -> Units:
    top = (pl.col("contributor", "fold").first(), pl.col("score").max())
    scored = scored.with_columns(pl.lit(0).alias(name) for name in ("contributor", "fold") if name not in scored)
    positives = scored.filter(pl.col("label") == 1).with_columns(
        event=pl.struct("route_id", "event_s").rank("dense").cast(pl.Int64) - 1,
        lead_s=pl.col("event_s") - pl.col("end_s"),
    )
    time_bin = ((pl.col("end_s") + TOLERANCE_S) / horizon_s).floor()
    bins = scored.filter(pl.col("label") == 0).group_by("route_id", time_bin).agg(*top)
    return Units(
        positives.sort("lead_s", descending=True),
        positives.group_by("event").agg(*top, pl.col("subtype").first()),
        bins.sort("score", descending=True),
        horizon_s,
    )


def budget_thresholds(scored: Units, budget: int, weights: np.ndarray) -> np.ndarray:
    """Per weighting, the lowest threshold that no more bins exceed than the budget allows; NaN without bins."""
    contributor, scores = (scored.bins[name].to_numpy(writable=True) for name in ("contributor", "score"))
    bins = totals(np.ones(len(scores), bool), contributor, weights)
    allowed = np.floor(budget * bins * scored.horizon_s / 3600 + 1e-9)
    return np.where(bins > 0, _first_past(scores, contributor, weights, allowed), np.nan)


def alarm_threshold(val: Units, budget: float) -> float:
    """The lowest score that no more of val's bins exceed than the budget allows; NaN without bins."""
    scores = val.bins["score"].to_numpy()
    allowed = int(budget * len(scores) * val.horizon_s / 3600 + 1e-9)
    return np.nan if not len(scores) else float(scores[allowed]) if allowed < len(scores) else -np.inf


def alarm_measures(scored: Units, thresholds: np.ndarray, weights: np.ndarray, suffix: str, reason: str) -> Measures:
    """What an alarm on every window above each weighting's threshold gives. `reason` explains a NaN threshold."""
    event, contributor, scores, lead_s = (
        scored.positives[name].to_numpy(writable=True) for name in ("event", "contributor", "score", "lead_s")
    )
    least_leads_s = np.array((-np.inf, *LEADS_S)) - TOLERANCE_S
    *caught, median = _catch(event, contributor, scores, lead_s, weights, thresholds, least_leads_s)
    events = totals(np.ones(len(scored.events), bool), scored.events["contributor"].to_numpy(), weights)
    if not np.isnan(thresholds[0]):
        reason = "no event is caught" if len(scored.events) else "no event"
    names = ("event_recall", *(f"event_recall_{lead:g}s" for lead in LEADS_S))
    values = {name: share(count, events) for name, count in zip(names, caught, strict=True)} | {"median_lead_s": median}
    return {
        f"{name}_{suffix}": weighted(np.where(np.isnan(thresholds), np.nan, value), reason)
        for name, value in values.items()
    }


def alarms_per_hour(scored: Units, threshold: float, weights: np.ndarray) -> np.ndarray:
    """Alarmed bins per monitored hour, where each bin stands for one horizon of monitoring."""
    contributor, scores = scored.bins["contributor"].to_numpy(), scored.bins["score"].to_numpy()
    hours = totals(np.ones(len(scores), bool), contributor, weights) * scored.horizon_s / 3600
    return share(totals(scores > threshold, contributor, weights), np.nan * hours if np.isnan(threshold) else hours)


@numba.njit(cache=True, nogil=True)
def _first_past(scores: np.ndarray, contributor: np.ndarray, weights: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    thresholds = np.full(len(allowed), -np.inf)
    for k in range(len(allowed)):
        alarms = 0.0
        for row in range(len(scores)):
            alarms += weights[contributor[row], k]
            if alarms > allowed[k]:
                thresholds[k] = scores[row]
                break
    return thresholds


@numba.njit(cache=True, nogil=True)
def _catch(
    event: np.ndarray,
    contributor: np.ndarray,
    scores: np.ndarray,
    lead_s: np.ndarray,
    weights: np.ndarray,
    thresholds: np.ndarray,
    least_leads_s: np.ndarray,
) -> np.ndarray:
    """Per weighting: how many events are caught with at least each lead, and then the median lead."""
    result = np.zeros((len(least_leads_s) + 1, len(thresholds)))
    caught_in = np.full(len(event), -1)
    leads, running = np.empty(len(event)), np.empty(len(event))
    for k in range(len(thresholds)):
        found, total = 0, 0.0
        # The longest lead comes first, so an event is met at its earliest alarm and `leads` needs no sorting.
        for row in range(len(event)):
            if scores[row] > thresholds[k] and caught_in[event[row]] != k:
                caught_in[event[row]] = k
                total += weights[contributor[row], k]
                leads[found], running[found] = lead_s[row], total
                found += 1
                for j in range(len(least_leads_s)):
                    if lead_s[row] >= least_leads_s[j]:
                        result[j, k] = total
        result[-1, k] = np.nan
        if total > 0:
            upper = 0
            while running[upper] < total / 2:
                upper += 1
            lower = upper
            while running[lower] <= total / 2:
                lower += 1
            result[-1, k] = (leads[upper] + leads[lower]) / 2
    return result
