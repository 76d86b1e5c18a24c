"""A mix of the probabilities of `xgboost` and of `transformer` with video, weighted on val."""

import numpy as np
from sklearn.metrics import average_precision_score

from baton_models.baselines import transformer, xgboost
from baton_models.tables import TRANSITION_TASKS
from baton_models.training.examples import Examples
from baton_models.training.modalities import VIDEO, wanted_features
from baton_models.training.registry import Fitted, Job, Model
from baton_models.trees import fitting

PARTS = {"tabular": xgboost.MODEL, "video": transformer.MODEL}
SHARES = np.linspace(0, 1, 21)


def fit(job: Job) -> Fitted:
    fits = {name: model.fit(job) for name, model in PARTS.items()}
    files = {name: content for one in fits.values() for name, content in one.files.items()}
    both = Fitted(files, {name: one.chosen for name, one in fits.items()})
    share = best_share(job.val.labels, *_scores(both, job.val)) if job.val.varied else 0.5
    return Fitted(files, both.chosen | {"video_share": share})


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


MODEL = Model(fit, predict, TRANSITION_TASKS, needs=wanted_features, options={"features": VIDEO, **fitting.OPTIONS})
