"""The prior: every window scores each label's share of the training windows."""

import numpy as np

from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Job, Model


def fit(job: Job) -> Fitted:
    labels = job.train.labels
    indicators = labels[:, None] == np.arange(job.train.outputs) if job.train.form == "action" else labels
    return Fitted({}, {"prior": np.atleast_1d(indicators.mean(axis=0, dtype=float)).tolist()})


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    return np.tile(fitted.chosen["prior"], (len(examples), 1))


MODEL = Model(fit, predict, seeded=False)
