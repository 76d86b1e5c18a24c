"""A run whose options have several values: each fit tries them all, and keeps the best on its own val part."""

from dataclasses import replace

import numpy as np

from baton_models.metrics.evaluation import as_predictions
from baton_models.metrics.measure import measure_headline
from baton_models.metrics.presentation import headline
from baton_models.spec import RunSpec
from baton_models.support.errors import BatonError
from baton_models.training.examples import Examples
from baton_models.training.registry import Fitted, Job, Model, find_model


def run_model(spec: RunSpec) -> Model:
    """The model as this run fits it."""
    model = find_model(spec.model)
    return replace(model, fit=_fit, predict=_predict, fit_seeds=None) if spec.tuned else model


def _fit(job: Job) -> Fitted:
    if not job.val.varied:
        raise BatonError(f"{', '.join(job.spec.tuned)} can't be chosen: the val part has fewer than two classes")
    model, metric = find_model(job.spec.model), headline(job.spec.task, job.spec.multilabel)
    best, tried = Fitted({}), list[dict]()
    for spec in job.spec.candidates:
        train, val = replace(job.train, spec=spec), replace(job.val, spec=spec)
        # No checkpoint: a seed has one, and it would not say which candidate it is of.
        fitted = model.fit(Job(spec, job.seed, train, val, once=job.once))
        scores = as_predictions(val.windows, model.predict(fitted, val.blind())).drop_nans()
        value = measure_headline(val.windows.join(scores, on="window_id"), draws=0)[metric].value
        options = {name: spec.settings[name] for name in job.spec.tuned}
        if not tried or value > max(one[f"val_{metric}"] for one in tried):
            best = Fitted(fitted.files, fitted.chosen | {"tuned": options})
        tried.append(options | {f"val_{metric}": float(np.nan_to_num(value))})
    return Fitted(best.files, best.chosen | {"tried": tried})


def _predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    spec = examples.spec.with_options(fitted.chosen["tuned"])
    return find_model(spec.model).predict(fitted, replace(examples, spec=spec))
