"""The metrics of a ranking, for every weighting of the contributors in one pass over the sorted scores."""

from typing import NamedTuple

import numba
import numpy as np


class Ranking(NamedTuple):
    """One value per weighting; NaN where it leaves no positive or no negative."""

    auprc: np.ndarray
    auroc: np.ndarray
    precision_at_recall_80: np.ndarray


def rank(labels: np.ndarray, scores: np.ndarray, contributor: np.ndarray, weights: np.ndarray) -> Ranking:
    order = np.argsort(-scores)
    positive = labels.astype(bool)
    positives = totals(positive, contributor, weights)
    both = (positives > 0) & (totals(~positive, contributor, weights) > 0)
    swept = _sweep(positive[order], scores[order].astype(float), contributor[order], weights, positives)
    return Ranking(*np.where(both, swept, np.nan))


def auprc(labels: np.ndarray, scores: np.ndarray) -> float:
    """With everyone counted once. Rows without a score are left out."""
    return float(_rank_once(labels, scores).auprc[0])


def auroc(labels: np.ndarray, scores: np.ndarray) -> float:
    """Likewise."""
    return float(_rank_once(labels, scores).auroc[0])


def _rank_once(labels: np.ndarray, scores: np.ndarray) -> Ranking:
    known = ~np.isnan(scores)
    return rank(labels[known], scores[known], np.zeros(known.sum(), np.int64), np.ones((1, 1)))


def totals(chosen: np.ndarray, contributor: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How many rows are chosen, under each weighting."""
    return np.bincount(contributor[chosen], minlength=len(weights)) @ weights


def best_f1_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """The score at or above which predicting a positive gives the best F1, the highest such; NaN with one class."""
    if len(np.unique(labels)) < 2:
        return np.nan
    order = np.argsort(-scores)
    ranked = scores[order]
    last_of_tie = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    hits = np.cumsum(labels[order])[last_of_tie]
    return float(ranked[last_of_tie[np.argmax(2 * hits / (last_of_tie + 1 + hits[-1]))]])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    positive: np.ndarray, scores: np.ndarray, contributor: np.ndarray, weights: np.ndarray, positives: np.ndarray
) -> np.ndarray:
    """Lower the threshold row by row. The inner loops run over the weightings, so that they vectorise."""
    count = weights.shape[1]
    result = np.zeros((3, count))
    area, pairs, best = result[0], result[1], result[2]
    hits, alarms = np.zeros(count), np.zeros(count)
    hits_above, alarms_above = np.zeros(count), np.zeros(count)
    start = 0
    while start < len(scores):
        stop, has_positive = start + 1, positive[start]
        while stop < len(scores) and scores[stop] == scores[start]:
            has_positive |= positive[stop]
            stop += 1
        # Recall moves only at a tie that holds a positive, so only there is a point of either curve needed.
        if has_positive:
            for k in range(count):
                hits_above[k], alarms_above[k] = hits[k], alarms[k]
        for row in range(start, stop):
            tally, weight = hits if positive[row] else alarms, weights[contributor[row]]
            for k in range(count):
                tally[k] += weight[k]
        if has_positive:
            for k in range(count):
                gained = hits[k] - hits_above[k]
                precision = hits[k] / max(hits[k] + alarms[k], 1.0)
                area[k] += gained * precision
                pairs[k] += gained * (alarms[k] + alarms_above[k]) / 2
                best[k] = max(best[k], precision if 5 * hits[k] >= 4 * positives[k] else 0.0)
        start = stop
    for k in range(count):
        area[k] /= positives[k]
        pairs[k] = 1 - pairs[k] / (positives[k] * alarms[k])
    return result
