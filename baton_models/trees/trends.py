"""Video, pose and road features as trees can read them: the last row, and how it has changed lately."""

import io
from dataclasses import replace

import numpy as np

from baton_models.loader.features import Sequences
from baton_models.store.feature_tables import VIDEO_KINDS
from baton_models.training.examples import Examples
from baton_models.training.modalities import full_names, principal_axes, wanted_features
from baton_models.training.registry import Fitted

SPAN_S, RECENT_STEPS = 10, 4
_BLOCK = 4096


def fit(train: Examples) -> Fitted:
    """The full names of the run's features, and each camera's principal axes."""
    names = full_names(train, wanted_features(train.spec))
    return Fitted(fit_axes(train, names), {"features": names})


def fit_axes(train: Examples, names: dict[str, str]) -> dict[str, bytes]:
    """A file for each camera among these features."""
    files = {}
    for kind in names.keys() & VIDEO_KINDS:
        file = io.BytesIO()
        np.save(file, principal_axes(train.bench.sequences(names[kind], train.at_most(_BLOCK).windows).rows).T.copy())
        files[f"{kind}.npy"] = file.getvalue()
    return files


def blocks(fitted: Fitted, examples: Examples) -> list[np.ndarray]:
    """Per feature: its last row, and how that and the last two seconds differ from the last ten."""
    result = []
    for kind, name in fitted.chosen["features"].items():
        sequences = examples.bench.sequences(name, examples.windows, SPAN_S)
        if axes := fitted.files.get(f"{kind}.npy"):
            # Unlike a BLAS product, this gives a row the same values whichever others are there.
            sequences = replace(sequences, rows=np.einsum("rw,cw->rc", sequences.rows, np.load(io.BytesIO(axes))))
        result.append(np.concatenate([_trend(sequences, start) for start in range(0, len(sequences), _BLOCK)]))
    return result


def _trend(sequences: Sequences, start: int) -> np.ndarray:
    steps = sequences[start : start + _BLOCK]
    usual, recent = _known_mean(steps), _known_mean(steps[:, -RECENT_STEPS:])
    return np.hstack([steps[:, -1], steps[:, -1] - usual, recent - usual])


def _known_mean(steps: np.ndarray) -> np.ndarray:
    known = ~np.isnan(steps)
    with np.errstate(invalid="ignore"):
        return np.where(known, steps, 0).sum(axis=1) / known.sum(axis=1, dtype=np.float32)
