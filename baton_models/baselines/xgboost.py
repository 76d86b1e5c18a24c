"""Gradient-boosted trees on window statistics."""

from collections.abc import Iterator, Sequence

import numpy as np

from baton_models.training.examples import Examples
from baton_models.training.options import statistics
from baton_models.training.registry import Fitted, Job, Model
from baton_models.training.shared import one_seed
from baton_models.trees import fitting


def fit_seeds(jobs: Sequence[Job]) -> Iterator[Fitted]:
    return fitting.fit_seeds(jobs, statistics)


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    return fitting.predict(fitted, statistics(examples))


MODEL = Model(one_seed(fit_seeds), predict, options=fitting.OPTIONS | {"context_s": None}, fit_seeds=fit_seeds)
