"""A mix of the probabilities of `xgboost` and of `transformer` with video, weighted on val."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.metrics import average_precision_score

from baton_models.baselines import transformer, xgboost
from baton_models.tables import TRANSITION_TASKS
from baton_models.training.examples import Examples
from baton_models.training.modalities import VIDEO, wanted_features
from baton_models.training.registry import Fitted, Job, Model
from baton_models.training.shared import one_seed
from baton_models.trees import fitting

PARTS = {"tabular": xgboost.MODEL, "video": transformer.MODEL}
SHARES = np.linspace(0, 1, 21)


def fit_seeds(jobs: Sequence[Job]) -> Iterator[Fitted]:
    val, trees = jobs[0].val, list(xgboost.fit_seeds(jobs))
    for tabular, video in zip(trees, transformer.NETWORK.fit_seeds(jobs), strict=True):
        both = Fitted(tabular.files | video.files, {"tabular": tabular.chosen, "video": video.chosen})
        share = best_share(val.labels, *_scores(both, val)) if val.varied else 0.5
        yield Fitted(both.files, both.chosen | {"video_share": share})


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    return _mixed(*_scores(fitted, examples), fitted.chosen["video_share"])


def best_share(labels: np.ndarray, tabular: np.ndarray, video: np.ndarray) -> float:
    return float(max(SHARES, key=lambda share: average_precision_score(labels, _mixed(tabular, video, share))))


def _scores(fitted: Fitted, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    tabular, video = (
        model.predict(Fitted(fitted.files, fitted.chosen[name]), examples).ravel() for name, model in PARTS.items()
    )
    return tabular, video


def _mixed(tabular: np.ndarray, video: np.ndarray, share: float) -> np.ndarray:
    return (1 - share) * tabular + share * video


OPTIONS = {"features": VIDEO} | {name: fitting.OPTIONS[name] for name in ("max_bin", "search", "grower")}
MODEL = Model(
    one_seed(fit_seeds), predict, TRANSITION_TASKS, needs=wanted_features, options=OPTIONS, fit_seeds=fit_seeds
)
