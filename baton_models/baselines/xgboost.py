"""Gradient-boosted trees on window statistics."""

import numpy as np

from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Job, Model
from baton_models.trees import fitting


def fit(job: Job) -> Fitted:
    return fitting.fit(job, lambda examples: examples.statistics)


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    return fitting.predict(fitted, examples.statistics)


MODEL = Model(fit, predict, options=fitting.OPTIONS)
