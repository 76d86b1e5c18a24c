"""1,000 bootstrap draws of contributors, beside a loop over scikit-learn."""

from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from baton_models.metrics.bootstrap import summarise, weightings
from baton_models.metrics.measure import measure as measure_scores
from benchmarks.figures import Figure, cpu_seconds
from tests.models.literal import random_scored


def measure(scratch: Path, large: bool) -> list[Figure]:
    """Baton gives every metric with its interval; the loop gives AUPRC and AUROC alone."""
    scored = random_scored(0, contributors=23, seconds=1600 if large else 250, decimals=12)
    labels, scores = scored["label"].to_numpy(), scored["score"].to_numpy()
    rows = [np.flatnonzero(scored["contributor_id"] == who) for who in sorted(set(scored["contributor_id"]))]
    looped = []

    def loop() -> None:
        for counts in weightings(len(rows))[:, 1:].T.astype(int):
            drawn = np.concatenate([rows[who] for who in np.repeat(np.arange(len(rows)), counts)])
            looped.append([metric(labels[drawn], scores[drawn]) for metric in (average_precision_score, roc_auc_score)])

    reference = cpu_seconds(loop)
    measures = measure_scores(scored, scored)
    np.testing.assert_allclose(np.column_stack([measures["auprc"].draws, measures["auroc"].draws]), looped)  # type: ignore[list-item]
    baton = cpu_seconds(lambda: summarise([measure_scores(scored, scored)]))
    path = f"1,000 bootstrap draws of every metric, {len(scored):,} windows"
    return [Figure(path, "CPU s", baton, reference, "a loop over scikit-learn's AUPRC and AUROC", "20×")]
