"""Self-supervised pretraining: from 2 s of a clip, predict its next second."""

import numpy as np
import polars as pl
import torch
from torch import Tensor

from baton_models.neural import loop
from baton_models.neural.sources import Batch, Tensors
from baton_models.transfer.aide import Corpus
from baton_models.transfer.networks import Forecaster, standardised
from baton_models.transfer.plan import CONTEXT, FORECASTS, HZ, Size

BATCH = 64
"""The corpus has a few thousand clips, so the protocol's batch would take one step an epoch."""


def _clips(corpus: Corpus, part: str) -> np.ndarray:
    return standardised(corpus.clips[part], corpus.clips["train"])


def _futures(clips: Tensor) -> Tensor:
    """(clips, frames of the context, horizons, channels)."""
    return torch.stack([clips[:, ahead : ahead + CONTEXT] for ahead in FORECASTS], dim=2)


def persistence(clips: Tensor) -> Tensor:
    """Per horizon and channel, the least-squares slope of the future on the present."""
    present, future = clips[:, :CONTEXT, None], _futures(clips)
    squares = torch.where(future.isnan(), 0, present**2)
    return (present * future).nansum(dim=(0, 1)) / squares.nansum(dim=(0, 1)).clamp(min=1)


def laplace_loss(network: Forecaster, batch: Batch) -> Tensor:
    """Every frame of the context makes a forecast, so a clip teaches twenty times what its last alone would."""
    clips = batch["clips"]
    centre, log_scale = network(clips[:, :CONTEXT])
    future = _futures(clips)
    known = ~future.isnan()
    losses = (future.nan_to_num() - centre).abs() * (-log_scale).exp() + log_scale + np.log(2)
    return (losses * known).sum() / known.sum().clamp(min=1)


def pretrain(corpus: Corpus, size: Size, seed: int) -> loop.Trained[Forecaster]:
    train, val = (Tensors(clips=_clips(corpus, part)) for part in ("train", "val"))

    def val_score(network: Forecaster) -> float:
        return -loop.infer(network, val, len(val), lambda network, batch: laplace_loss(network, batch)[None]).item()

    settings = loop.Settings(size.pretraining_epochs, batch=BATCH, learning_rate=size.learning_rate)
    lasting = persistence(train.tensors["clips"])
    return loop.train(lambda: Forecaster(size.width, lasting), train, laplace_loss, val_score, settings, seed)


def forecast_errors(network: Forecaster, corpus: Corpus) -> pl.DataFrame:
    """Per horizon, the MAE on the test clips in standard deviations, beside two forecasts that learn nothing."""
    clips = _clips(corpus, "test")
    last, future = clips[:, None, CONTEXT - 1], clips[:, [CONTEXT - 1 + ahead for ahead in FORECASTS]]
    source = Tensors(clips=clips[:, :CONTEXT])
    training = pl.DataFrame(_clips(corpus, "train").reshape(-1, clips.shape[-1]), orient="row").fill_nan(None)
    forecasts = {
        "trunk": loop.infer(network, source, 1024, lambda network, batch: network(batch["clips"])[0][:, -1]),
        "copy_last": last,
        "constant": training.median().to_numpy(),
    }
    known = ~np.isnan(future + last)
    with np.errstate(invalid="ignore"):
        errors = {
            name: np.where(known, np.abs(future - forecast), 0).sum(axis=(0, 2), dtype=float) / known.sum(axis=(0, 2))
            for name, forecast in forecasts.items()
        }
    return pl.DataFrame({"horizon_s": np.array(FORECASTS) / HZ, **errors}, nan_to_null=True)
