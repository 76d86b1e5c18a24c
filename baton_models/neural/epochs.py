"""One seed's training, step by step: AdamW, warm-up and cosine decay, checkpoints, and the best epoch on val.

Each epoch draws its randomness from the seed and its own number, so training that resumes from a checkpoint ends with
the weights that it would have had anyway.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from baton_models.neural import weights
from baton_models.neural.hardware import (
    SMALL,
    count_parameters,
    deterministic,
    device,
    half_type,
)
from baton_models.neural.sources import Batch, Source
from baton_models.support.errors import BatonError

Network = TypeVar("Network", bound=nn.Module)

CPU_SLICE = 128
"""A CPU takes a larger network's batch in slices. Whole, the protocol's batches would take many GB."""
LOSS_SCALE = 2.0**16


@dataclass(frozen=True)
class Settings:
    """The protocol's, by default."""

    epochs: int = 30
    warm_up: int = 3
    patience: int = 7
    batch: int = 2048
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    clip: float = 1.0
    checkpoint_s: float = 30.0
    """The least time between two checkpoints."""
    capture: bool = False
    """On a GPU, replay each step as a CUDA graph and train the seeds side by side. The network and the loss must then
    do the same operations for every batch, and never read a tensor's value in Python."""


class Start(NamedTuple):
    """One seed's training: where it starts from, and where its checkpoints go."""

    seed: int
    checkpoint: bytes | None = None
    save_checkpoint: Callable[[bytes], None] | None = None


@dataclass(frozen=True)
class Trained(Generic[Network]):
    network: Network
    """With the best epoch's weights, in evaluation mode."""
    curve: list[dict[str, Any]]
    """epoch (from 1), learning_rate, train_loss and val_score."""
    best_epoch: int

    def weights(self) -> bytes:
        return weights.to_bytes(weights.state_of(self.network))

    def record(self) -> dict[str, Any]:
        """What to store beside the weights."""
        about = {"parameters": count_parameters(self.network), "device": device().type}
        return about | {"best_epoch": self.best_epoch, "curve": self.curve}


def learning_rate(settings: Settings, epochs_done: float) -> float:
    if epochs_done < settings.warm_up:
        return settings.learning_rate * epochs_done / settings.warm_up
    decayed = (epochs_done - settings.warm_up) / (settings.epochs - settings.warm_up)
    return settings.learning_rate * (1 + math.cos(math.pi * decayed)) / 2


class Training(Generic[Network]):
    """One seed's network and optimiser, and the epochs behind it."""

    def __init__(
        self,
        build: Callable[[], Network],
        source: Source,
        loss: Callable[[Network, Batch], Tensor],
        settings: Settings,
        start: Start,
    ) -> None:
        self.source, self.loss, self.settings, self.start = source, loss, settings, start
        torch.manual_seed(start.seed)
        self.network, self.total = build().to(device()), torch.zeros((), device=device())
        self.optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=settings.weight_decay, fused=True)
        fresh: tuple[weights.State, Any] = {}, {"curve": [], "loss_scale": LOSS_SCALE}
        self.best, record = (
            weights.unpack(start.checkpoint, self.network, self.optimiser) if start.checkpoint else fresh
        )
        self.curve, self.saved_at = record["curve"], time.monotonic()
        # Also under bfloat16: autocast runs cuDNN's GRU in float16 even then, where small gradients vanish.
        # The scale never grows, so that it is all that a checkpoint must hold of the scaler.
        self.scaler = torch.amp.GradScaler(
            device().type, record["loss_scale"], growth_interval=2**31 - 1, enabled=half_type() is not None
        )
        steps = math.ceil(len(source) / settings.batch)
        self.fractions = [(step + 0.5) / steps for step in range(steps)]

    @property
    def due(self) -> bool:
        done = len(self.curve)
        return done < self.settings.epochs and not (done and done - _best_epoch(self.curve) >= self.settings.patience)

    def steps(self) -> Iterator[None]:
        """The next epoch, which pauses after each step."""
        epoch = len(self.curve)
        torch.manual_seed(seed := int(np.random.SeedSequence([self.start.seed, epoch]).generate_state(1)[0]))
        self.network.train()
        self.total.zero_()
        for numbers, fraction in zip(self.batches(seed), self.fractions, strict=True):
            self.step(numbers, learning_rate(self.settings, epoch + fraction))
            yield

    def batches(self, seed: int) -> Sequence[Tensor]:
        # Of even size: a last one of a few examples would take a full step on noise.
        return torch.randperm(len(self.source)).to(device()).tensor_split(len(self.fractions))

    def step(self, numbers: Tensor, rate: float) -> None:
        self.optimiser.param_groups[0]["lr"] = rate
        sliced = device().type == "cpu" and count_parameters(self.network) >= SMALL
        slices = numbers.tensor_split(math.ceil(len(numbers) / CPU_SLICE) if sliced else 1)
        batches = ((self.source[own], len(own) / len(numbers)) for own in slices)
        with deterministic(warn_only=True):
            self.update(batches, len(numbers) / len(self.source))

    def update(self, slices: Iterable[tuple[Batch, float]], of_epoch: float) -> None:
        """One step of the optimiser. Each slice comes with its share of the batch."""
        self.optimiser.zero_grad()
        for batch, of_batch in slices:
            with torch.autocast(device().type, half_type(), enabled=half_type() is not None, cache_enabled=False):
                value = self.loss(self.network, batch) * of_batch
            self.scaler.scale(value).backward()
            self.total += value.detach() * of_epoch
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), self.settings.clip, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()

    def end_epoch(self, val_score: Callable[[Network], float] | None) -> None:
        epoch, train_loss = len(self.curve), self.total.item()
        if not math.isfinite(train_loss):
            raise BatonError(f"training diverged: the loss of epoch {epoch + 1} is {train_loss}")
        row = {"epoch": epoch + 1, "learning_rate": learning_rate(self.settings, epoch + self.fractions[-1])}
        score = float(val_score(self.network.eval())) if val_score else None
        self.curve.append(row | {"train_loss": train_loss, "val_score": score})
        if _best_epoch(self.curve) == len(self.curve):
            self.best = weights.state_of(self.network)
        if self.start.save_checkpoint and time.monotonic() - self.saved_at >= self.settings.checkpoint_s:
            # A CPU scales nothing, but a GPU may resume from its checkpoint.
            record = {"curve": self.curve, "loss_scale": self.scaler.get_scale() if half_type() else LOSS_SCALE}
            self.start.save_checkpoint(weights.pack(self.network, self.best, self.optimiser, record))
            self.saved_at = time.monotonic()

    def result(self) -> Trained[Network]:
        self.optimiser.zero_grad()
        weights.load(self.network, self.best)
        return Trained(self.network.eval(), self.curve, _best_epoch(self.curve))


def _best_epoch(curve: list[dict[str, Any]]) -> int:
    scored = [row for row in curve if row["val_score"] is not None and not math.isnan(row["val_score"])]
    return max(scored, key=lambda row: row["val_score"], default=curve[-1])["epoch"]
