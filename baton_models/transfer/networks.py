"""The trunk, the head that pretrains it, and the head that predicts events."""

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from baton_models.neural.layers import masked
from baton_models.neural.sources import Batch
from baton_models.schema.kinematics import KINEMATICS
from baton_models.transfer.plan import BINS, EVENTS, FORECASTS, MODES
from baton_models.transfer.tracks import CHANNELS

MAX_DEVIATIONS = 10
DROPOUT = 0.3


def standardised(values: np.ndarray, training: np.ndarray) -> np.ndarray:
    """By the mean and deviation of each channel, the last axis, in `training`. What is missing stays NaN."""
    known = pl.DataFrame(training.reshape(-1, training.shape[-1]), orient="row").fill_nan(None).cast(pl.Float64)
    mean, deviation = (np.array(row.row(0), np.float32) for row in (known.mean(), known.std(ddof=0)))
    # A channel that never varied in training has nothing to teach, whatever it does later.
    return np.clip((values - mean) / np.where(deviation > 1e-6, deviation, np.inf), -MAX_DEVIATIONS, MAX_DEVIATIONS)


class Trunk(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(2 * len(KINEMATICS), width)
        self.mode = nn.Embedding(len(MODES), width)
        # Pretraining sees manual driving alone, and engaged driving should start from what it learnt.
        nn.init.zeros_(self.mode.weight)
        self.norm = nn.LayerNorm(width)
        self.gru = nn.GRU(width, width, batch_first=True)

    def forward(self, kinematics: Tensor, engaged: Tensor) -> Tensor:
        """The state after each frame."""
        return self.gru(self.norm(self.project(masked(kinematics)) + self.mode(engaged)[:, None]))[0]


class Forecaster(nn.Module):
    """It predicts what `persistence`, the share of each present value that lasts to each horizon, leaves open.

    Were that share taken as 1, a corpus of pure noise would teach the trunk to hold the present values in order to
    cancel them, and that alone can beat scratch.
    """

    def __init__(self, width: int, persistence: Tensor) -> None:
        super().__init__()
        self.persistence = nn.Buffer(persistence)
        self.trunk = Trunk(width)
        self.head = nn.Linear(width, 2 * len(FORECASTS) * len(KINEMATICS))

    def forward(self, kinematics: Tensor) -> tuple[Tensor, Tensor]:
        """After each frame, a Laplace's centre and log scale for every horizon and channel."""
        manual = torch.zeros(len(kinematics), dtype=torch.long, device=kinematics.device)
        change, log_scale = self.head(self.trunk(kinematics, manual)).unflatten(-1, (2, len(FORECASTS), -1)).unbind(2)
        return kinematics.nan_to_num()[:, :, None] * self.persistence + change, log_scale.clamp(-4, 4)


class Hazard(nn.Module):
    """The signals join after the trunk, so that all of a pretrained trunk can be loaded."""

    def __init__(self, width: int, prior: Tensor) -> None:
        super().__init__()
        self.trunk = Trunk(width)
        self.signals = nn.Linear(2 * len(CHANNELS), width)
        nn.init.zeros_(self.signals.weight)
        self.head = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Dropout(DROPOUT), nn.Linear(width, len(EVENTS) * BINS)
        )
        self.prior = nn.Buffer(prior)

    def state(self, batch: Batch) -> Tensor:
        return self.trunk(batch["kinematics"], batch["engaged"])[:, -1]

    def forward(self, batch: Batch) -> Tensor:
        """(rows, events, bins): the logit that an event falls in a bin, given that it has not come before."""
        joined = self.state(batch) + self.signals(masked(batch["signals"])) / len(CHANNELS) ** 0.5
        return self.head(joined).unflatten(-1, (len(EVENTS), BINS)) + self.prior[:, None]
