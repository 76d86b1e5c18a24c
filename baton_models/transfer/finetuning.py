"""Fitting the hazard model. The two arms differ in nothing but the trunk's first weights."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from baton_models.neural import loop
from baton_models.neural.hardware import device
from baton_models.neural.sources import Batch, Tensors
from baton_models.neural.weights import State
from baton_models.tables import PARTS
from baton_models.transfer.hazards import base_hazard, nll
from baton_models.transfer.networks import Hazard, standardised
from baton_models.transfer.plan import BINS, CONTEXT, EVENTS, Size
from baton_models.transfer.rows import Rows

INFERENCE_BATCH = 2048
MIN_STEPS = 12
"""In an epoch. With few rows in one large batch, scratch would hardly be trained, and any head start would win."""


@dataclass(frozen=True)
class Inputs:
    """The rows' kinematics and signals, standardised on the training part."""

    kinematics: Tensor
    signals: Tensor

    @classmethod
    def of(cls, rows: Rows) -> "Inputs":
        kinematics = standardised(rows.kinematics, rows.kinematics[rows.frame_parts == PARTS.index("train")])
        signals = standardised(rows.signals, rows.signals[rows.part("train")["row"].to_numpy()])
        return cls(*(torch.from_numpy(values).to(device()) for values in (kinematics, signals)))


class Source:
    """Some of the rows, as the training loop takes them. Each frame is stored once."""

    def __init__(self, inputs: Inputs, table: pl.DataFrame) -> None:
        self.inputs, self.back = inputs, torch.arange(1 - CONTEXT, 1, device=device())
        self.rows = Tensors(
            row=table["row"].cast(pl.Int64).to_numpy(),
            frame=table["frame"].to_numpy(),
            engaged=(table["mode"] == "engaged").cast(pl.Int64).to_numpy(),
            wait=table.select(EVENTS).to_numpy(order="c"),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, numbers: Tensor) -> Batch:
        batch = self.rows[numbers]
        kinematics = self.inputs.kinematics[batch["frame"][:, None] + self.back]
        return {**batch, "kinematics": kinematics, "signals": self.inputs.signals[batch["row"]]}


def hazard_loss(network: Hazard, batch: Batch) -> Tensor:
    bins, wait = torch.arange(BINS, device=device()), batch["wait"][..., None]
    losses = binary_cross_entropy_with_logits(network(batch), (bins == wait).float(), reduction="none")
    return (losses * (bins <= wait)).sum(dim=(1, 2)).mean()


def finetune(rows: Rows, inputs: Inputs, trunk: State | None, size: Size, seed: int) -> loop.Trained[Hazard]:
    train, val = (rows.part(name, size.max_rows) for name in ("train", "val"))
    prior = torch.tensor([base_hazard(train[event].to_numpy()) for event in EVENTS], dtype=torch.float32)
    val_source, val_wait = Source(inputs, val), val.select(EVENTS).to_numpy()

    def build() -> Hazard:
        network = Hazard(size.width, prior)
        if trunk is not None:
            network.trunk.load_state_dict(trunk)
        return network

    def val_score(network: Hazard) -> float:
        return -nll(predict(network, val_source), val_wait).sum(axis=1).mean()

    batch = min(size.batch, math.ceil(len(train) / MIN_STEPS))
    settings = loop.Settings(size.epochs, max(size.epochs // 10, 1), batch=batch, learning_rate=size.learning_rate)
    return loop.train(build, Source(inputs, train), hazard_loss, val_score, settings, seed)


def predict(network: Hazard, source: Source) -> np.ndarray:
    return loop.infer(network, source, INFERENCE_BATCH)


def frozen_states(network: Hazard, source: Source) -> np.ndarray:
    return loop.infer(network, source, INFERENCE_BATCH, Hazard.state)
