"""The numbers behind the report's plots. A scored frame holds test windows with `contributor_id` and `score`."""

import numpy as np
import polars as pl

from baton_models.metrics.alarms import units
from baton_models.metrics.calibration import calibrate
from baton_models.metrics.ranking import rank

RECALL_STEPS = 400


def precision_recall(scored: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision at each threshold that gains recall. Read as steps, their area is the AUPRC."""
    ties = scored.group_by("score").agg(hits=pl.col("label").cast(pl.Int64).sum(), size=pl.len().cast(pl.Int64))
    ties = ties.sort("score", descending=True)
    hits, gains = ties["hits"].cum_sum().to_numpy(), ties["hits"].to_numpy() > 0
    recall, precision = (hits / hits[-1])[gains], (hits / ties["size"].cum_sum().to_numpy())[gains]
    # More points than pixels would only make the page heavy.
    kept = np.unique(np.linspace(0, len(recall) - 1, RECALL_STEPS).round().astype(int))
    return recall[kept], precision[kept]


def event_recall(scored: pl.DataFrame, budgets_per_hour: np.ndarray) -> np.ndarray:
    """The share of events that are caught under each budget of false alarms, with the threshold swept on these rows."""
    grouped = units(scored, scored["horizon_s"][0])
    bins = grouped.bins["score"].to_numpy()
    allowed = np.floor(budgets_per_hour * len(bins) * grouped.horizon_s / 3600 + 1e-9).astype(int)
    thresholds = np.append(bins, -np.inf)[np.minimum(allowed, len(bins))]
    return (grouped.events["score"].to_numpy() > thresholds[:, None]).mean(axis=1)


def contributor_auprc(scored: pl.DataFrame) -> np.ndarray:
    """In rising order, so that nothing tells whose each is. A contributor with windows of one class has none."""
    people, contributor = np.unique(scored["contributor_id"].to_numpy(), return_inverse=True)
    values = rank(scored["label"].to_numpy(), scored["score"].to_numpy(), contributor, np.eye(len(people))).auprc
    return np.sort(values[~np.isnan(values)])


def held_out_risks(scored: pl.DataFrame) -> pl.DataFrame:
    """The test rows of val and test windows, with `score` as a risk that is calibrated on their fold's val rows."""
    parts = []
    for own in scored.partition_by("fold") if "fold" in scored else [scored]:
        val, test = own.filter(part="val"), own.filter(part="test")
        risk = calibrate(val["label"].to_numpy(), val["score"].to_numpy())
        parts.append(test.with_columns(score=risk(test["score"].to_numpy())))
    return pl.concat(parts)


def reliability(risks: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The mean risk, and the share of positives, in each tenth of the windows by risk. Equal risks stay together."""
    tenths = risks.group_by(tenth=pl.col("score").rank("min").sub(1) * 10 // pl.len()).agg(pl.mean("score", "label"))
    risk, followed = tenths.sort("tenth")["score", "label"].to_numpy().round(9).T
    return risk, followed


def growth_needed(width: float, wanted: float) -> float:
    """By what share a version must grow, in new contributors like its own, for an interval to narrow to `wanted`.

    An interval over contributors narrows with the square root of their number.
    """
    return max(0.0, (width / wanted) ** 2 - 1)
