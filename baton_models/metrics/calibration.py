"""From scores on any scale to risks: the share of val windows with such a score that were positive."""

from dataclasses import dataclass

import numba
import numpy as np

from baton_models.metrics.bootstrap import Measures, share, weighted

BINS = 10


@dataclass(frozen=True)
class Calibration:
    scores: np.ndarray
    risks: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.scores, self.risks) if len(self.scores) else np.full(len(scores), np.nan)


def calibrate(labels: np.ndarray, scores: np.ndarray) -> Calibration:
    """Isotonic regression. With labels of one class, every risk is NaN.

    A positive is added at the lowest score and a negative at the highest, so that few windows never claim certainty.
    """
    if len(np.unique(labels)) < 2:
        return Calibration(np.empty(0), np.empty(0))
    distinct, place, counts = np.unique(np.r_[scores, scores.min(), scores.max()], False, True, True)
    ends, risks = _pool(np.bincount(place, np.r_[labels, 1, 0]), counts.astype(float))
    corners = np.unique(np.r_[0, ends[:-1], ends - 1])
    return Calibration(distinct[corners], risks[np.searchsorted(ends, corners, side="right")])


def risk_bins(risks: np.ndarray) -> np.ndarray:
    return np.minimum(risks * BINS, BINS - 1).astype(np.int64)


def calibration_measures(
    labels: np.ndarray, risks: np.ndarray, contributor: np.ndarray, weights: np.ndarray, reason: str
) -> Measures:
    if np.isnan(risks).any():
        return dict.fromkeys(("brier", "ece"), weighted(np.full(weights.shape[1], np.nan), reason))
    errors, people = risks - labels, len(weights)
    windows = np.bincount(contributor, minlength=people) @ weights
    by_bin = np.bincount(risk_bins(risks) * people + contributor, errors, BINS * people).reshape(BINS, people)
    return {
        "brier": weighted(share(np.bincount(contributor, errors**2, people) @ weights, windows), reason),
        "ece": weighted(share(np.abs(by_bin @ weights).sum(axis=0), windows), reason),
    }


# SciPy has this, but the loader installs without SciPy.
@numba.njit(cache=True, nogil=True)
def _pool(positives: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge neighbours, in place, until the share of positives only rises. Gives each block's end and share."""
    ends, blocks = np.empty(len(counts), np.int64), 0
    for row in range(len(counts)):
        hits, size = positives[row], counts[row]
        while blocks and positives[blocks - 1] * size >= hits * counts[blocks - 1]:
            blocks -= 1
            hits, size = hits + positives[blocks], size + counts[blocks]
        positives[blocks], counts[blocks], ends[blocks] = hits, size, row + 1
        blocks += 1
    return ends[:blocks], positives[:blocks] / counts[:blocks]
