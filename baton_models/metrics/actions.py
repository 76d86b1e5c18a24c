"""The metrics of the action task, in its single-label and multi-label forms."""

import numpy as np

from baton_models.metrics.bootstrap import Measure, Measures, share, spread, weighted
from baton_models.metrics.ranking import rank
from baton_models.tables import ACTIONS, RULES


def action_measures(labels: np.ndarray, scores: np.ndarray, contributor: np.ndarray, weights: np.ndarray) -> Measures:
    """`labels` are places in ACTIONS. The prediction is the action that scores highest, the first of a tie."""
    confusion = np.zeros((len(weights), len(ACTIONS), len(ACTIONS)))
    np.add.at(confusion, (contributor, labels, scores.argmax(axis=1)), 1)
    drawn = np.tensordot(weights.T, confusion, axes=1)
    f1 = _f1(drawn)
    return {
        "macro_f1": weighted(_macro(f1), "no window"),
        "accuracy": weighted(share(np.trace(drawn, axis1=1, axis2=2), drawn.sum(axis=(1, 2))), "no window"),
        **{
            f"f1_{action}": weighted(f1[:, i], f"{action} is neither a label nor a prediction")
            for i, action in enumerate(ACTIONS)
        },
        **spread("macro_f1", _macro(_f1(confusion)), "no window"),
        **{
            f"confusion_{label}_as_{predicted}": Measure(drawn[0, i, j])
            for i, label in enumerate(ACTIONS)
            for j, predicted in enumerate(ACTIONS)
        },
    }


def multilabel_measures(
    labels: np.ndarray, scores: np.ndarray, contributor: np.ndarray, weights: np.ndarray
) -> Measures:
    """`labels` and `scores` have a column for each of RULES."""

    def precisions(weights: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [rank(labels[:, i], scores[:, i], contributor, weights).auprc for i in range(len(RULES))]
        )

    drawn = precisions(weights)
    reason = "every rule holds in all windows or in none" if len(labels) else "no window"
    return {
        "macro_ap": weighted(_macro(drawn), reason),
        **{
            f"ap_{rule}": weighted(drawn[:, i], f"{rule} holds in all windows or in none")
            for i, rule in enumerate(RULES)
        },
        **spread("macro_ap", _macro(precisions(np.eye(len(weights)))), reason),
    }


def _f1(confusion: np.ndarray) -> np.ndarray:
    return share(2 * np.diagonal(confusion, axis1=1, axis2=2), confusion.sum(axis=1) + confusion.sum(axis=2))


def _macro(by_class: np.ndarray) -> np.ndarray:
    """The mean over the classes for which the metric is defined."""
    return share(np.nansum(by_class, axis=1), (~np.isnan(by_class)).sum(axis=1))
