"""Logistic regression on standardised window statistics. A missing statistic counts as the training mean."""

import io
import warnings

import numpy as np
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from baton_models.training import options
from baton_models.training.examples import MAX_CLASS_WEIGHT, Examples
from baton_models.training.registry import Fitted, Job, Model

ITERATIONS, QUICK_ITERATIONS = 1000, 100
QUICK_WINDOWS = 20_000
NEVER = -50.0
"""The logit of a label that training never showed."""


def fit(job: Job) -> Fitted:
    train = job.train.at_most(QUICK_WINDOWS) if job.spec.quick else job.train
    statistics, c = options.statistics(train), options.number(job.spec, "C", 1e-6, 1e6) or 1.0
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a statistic may be null throughout
        scaler = StandardScaler().fit(statistics)
    mean, scale = scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32)
    features = _standardised(statistics, mean, scale)
    weights, bias = np.zeros((train.outputs, len(mean)), np.float32), np.full(train.outputs, NEVER, np.float32)
    iterations = QUICK_ITERATIONS if job.spec.quick else ITERATIONS
    if train.form == "action":
        fitted = _regress(features, train.labels, iterations, c)
        # Between two classes scikit-learn keeps one logit: the second class's, against zero for the first.
        bias[fitted.classes_] = 0
        rows = fitted.classes_[-len(fitted.coef_) :]
        weights[rows], bias[rows] = fitted.coef_, fitted.intercept_
    else:
        for row, labels in enumerate(train.labels.reshape(len(train), -1).T):
            if labels.min() < labels.max():
                fitted = _regress(features, labels.astype(np.int64), iterations, c)
                weights[row], bias[row] = fitted.coef_[0], fitted.intercept_[0]
            elif labels[0]:
                bias[row] = -NEVER
    file = io.BytesIO()
    np.save(file, np.vstack([np.append(mean, 0), np.append(scale, 1), np.column_stack([weights, bias])]))
    return Fitted({"mean_scale_weights.npy": file.getvalue()}, {"training_windows": len(train)})


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    table = np.load(io.BytesIO(fitted.files["mean_scale_weights.npy"]))
    features = _standardised(options.statistics(examples), *table[:2, :-1].astype(np.float32))
    # Unlike a BLAS product, this gives a window the same score whichever others are scored with it.
    logits = np.einsum("nf,of->no", features, table[2:, :-1]) + table[2:, -1]
    return softmax(logits, axis=1) if examples.form == "action" else expit(logits)


def _standardised(statistics: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    features = statistics - mean
    features /= scale
    features[~np.isfinite(features)] = 0
    return features


def _regress(features: np.ndarray, labels: np.ndarray, iterations: int, c: float) -> LogisticRegression:
    classes, counts = np.unique(labels, return_counts=True)
    class_weight = dict(zip(classes, np.minimum(counts.max() / counts, MAX_CLASS_WEIGHT), strict=True))
    # One thread, so that the coefficients don't depend on the machine's cores.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(C=c, max_iter=iterations, class_weight=class_weight).fit(features, labels)


MODEL = Model(fit, predict, options={"C": 1.0, "context_s": None}, seeded=False)
