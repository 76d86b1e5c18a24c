"""What follows from hazards, and the heuristic that gives them from the current state alone.

Hazards are logits (…, BINS). A `wait` is the event's bin, or BINS if it does not come.
"""

import numpy as np
import polars as pl
from scipy.special import log_expit, logit
from sklearn.linear_model import LogisticRegression

from baton_models.transfer.plan import BINS, CELLS, EVENTS
from baton_models.transfer.rows import at_risk


def risk(hazards: np.ndarray) -> np.ndarray:
    """The probability that the event falls in any bin."""
    return -np.expm1(log_expit(-hazards.astype(float)).sum(axis=-1))


def nll(hazards: np.ndarray, wait: np.ndarray) -> np.ndarray:
    """Each row's negative log likelihood; 0 where it is not at risk."""
    bins, wait, hazards = np.arange(BINS), wait[..., None], hazards.astype(float)
    return -(log_expit(-hazards) * (bins < wait) + log_expit(hazards) * (bins == wait)).sum(axis=-1)


def base_hazard(wait: np.ndarray) -> float:
    """Events over bins at risk, with one more bin of either kind so that it is finite."""
    wait = wait[wait >= 0].astype(int)
    return logit(((wait < BINS).sum() + 1) / (np.minimum(wait + 1, BINS).sum() + 2))


def heuristic(train: pl.DataFrame, scored: pl.DataFrame) -> np.ndarray:
    """(rows, events, bins). Per cell, a logistic curve in how near the hand or head now is to the event's threshold."""
    hazards = np.zeros((len(scored), len(EVENTS), BINS))
    for mode, event in CELLS:
        fitted, own = at_risk(train, mode, event), (scored["mode"] == mode).to_numpy()
        wait, came = fitted["wait"].to_numpy(), fitted["label"].to_numpy()
        slope, intercept = 0.0, base_hazard(wait)
        if came.any() and wait.any():
            # Each row is `wait` bins without the event, and perhaps one with it.
            nearness = np.tile(fitted[f"{event}_nearness"].to_numpy().astype(float), 2)[:, None]
            curve = LogisticRegression().fit(nearness, np.repeat([0, 1], len(wait)), np.concatenate([wait, came]))
            slope, intercept = curve.coef_.item(), curve.intercept_.item()
        now = np.nan_to_num(scored[f"{event}_nearness"].to_numpy()[own])
        hazards[own, EVENTS.index(event)] = (intercept + slope * now)[:, None]
    return hazards
