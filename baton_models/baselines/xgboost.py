"""Gradient-boosted trees on window statistics."""

import numpy as np

from baton_models import trees
from baton_models.examples import Examples
from baton_models.registry import Fitted, Job, Model


def fit(job: Job) -> Fitted:
    return trees.fit(job, lambda examples: examples.statistics)


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    return trees.predict(fitted, examples.statistics)


MODEL = Model(fit, predict, options=trees.OPTIONS)
