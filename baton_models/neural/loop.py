"""The one training loop: AdamW, warm-up and cosine decay, and the weights of the best epoch on val.

It knows nothing of windows or runs. Each epoch draws its randomness from the seed and its own number, so training that
resumes from a checkpoint ends with the weights that it would have had anyway.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from baton_models.neural import weights
from baton_models.support.errors import BatonError

Network = TypeVar("Network", bound=nn.Module)
Batch = Mapping[str, Tensor]

SMALL = 300_000
"""A network with fewer parameters runs on one thread. More gain it nothing, and its weights would depend on them."""
CPU_SLICE = 128
"""A CPU takes a larger network's batch in slices. Whole, the protocol's batches would take many GB."""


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


class Source(Protocol):
    """Examples by their numbers. Both the numbers and the batch lie on `device()`."""

    def __len__(self) -> int: ...
    def __getitem__(self, numbers: Tensor, /) -> Batch: ...


class Tensors:
    """The plainest source: named arrays with a row for each example."""

    def __init__(self, **arrays: np.ndarray | Tensor) -> None:
        self.tensors = {name: torch.asarray(array, copy=True).to(device()) for name, array in arrays.items()}

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))

    def __getitem__(self, numbers: Tensor) -> Batch:
        return {name: tensor.index_select(0, numbers) for name, tensor in self.tensors.items()}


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


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def train(
    build: Callable[[], Network],
    source: Source,
    loss: Callable[[Network, Batch], Tensor],
    val_score: Callable[[Network], float] | None,
    settings: Settings,
    seed: int,
    checkpoint: bytes | None = None,
    save_checkpoint: Callable[[bytes], None] | None = None,
) -> Trained[Network]:
    """A higher `val_score` is better. Without one, every epoch runs and the last is kept."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        network = build().to(device())
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
        # Also under bfloat16: autocast runs cuDNN's GRU in float16 even then, where small gradients vanish.
        scaler = torch.amp.GradScaler(device().type, enabled=_half() is not None)
        best, curve = weights.unpack(checkpoint, network, optimiser) if checkpoint else ({}, [])
        saved_at = time.monotonic()
        for epoch in tqdm(range(len(curve), settings.epochs), unit="epoch", leave=False, disable=None):
            if curve and epoch - _best_epoch(curve) >= settings.patience:
                break
            torch.manual_seed(int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0]))
            with _threads(network):
                row = _epoch(network, source, loss, optimiser, scaler, settings, epoch)
            curve.append(row | {"val_score": float(val_score(network.eval())) if val_score else None})
            if _best_epoch(curve) == len(curve):
                best = weights.state_of(network)
            if save_checkpoint and time.monotonic() - saved_at >= settings.checkpoint_s:
                save_checkpoint(weights.pack(network, best, optimiser, curve))
                saved_at = time.monotonic()
    weights.load(network, best)
    return Trained(network.eval(), curve, _best_epoch(curve))


def infer(
    network: Network, source: Source, batch: int, output: Callable[[Network, Batch], Tensor] | None = None
) -> np.ndarray:
    """float32 `output(network, batch)`, by default `network(batch)`, for every example in order.

    In full precision on any device: 16 bits would tie many scores.
    """
    network.eval()
    with torch.no_grad(), _threads(network):
        batches = (source[numbers] for numbers in torch.arange(len(source), device=device()).split(batch))
        return np.concatenate([(output(network, one) if output else network(one)).cpu().numpy() for one in batches])


def restore(build: Callable[[], Network], content: bytes) -> Network:
    """The network that `Trained.weights` stored."""
    with torch.random.fork_rng([]):
        network = build()
    weights.load(network, weights.from_bytes(content))
    return network.to(device()).eval()


def learning_rate(settings: Settings, epochs_done: float) -> float:
    if epochs_done < settings.warm_up:
        return settings.learning_rate * epochs_done / settings.warm_up
    decayed = (epochs_done - settings.warm_up) / (settings.epochs - settings.warm_up)
    return settings.learning_rate * (1 + math.cos(math.pi * decayed)) / 2


def _epoch(
    network: Network,
    source: Source,
    loss: Callable[[Network, Batch], Tensor],
    optimiser: torch.optim.Optimizer,
    scaler: torch.amp.GradScaler,
    settings: Settings,
    epoch: int,
) -> dict[str, Any]:
    network.train()
    # Batches of even size: a last one of a few examples would take a full step on noise.
    batches = torch.randperm(len(source)).to(device()).tensor_split(math.ceil(len(source) / settings.batch))
    total, half = torch.zeros((), device=device()), _half()
    sliced = device().type == "cpu" and count_parameters(network) >= SMALL
    for step, numbers in enumerate(batches):
        rate = optimiser.param_groups[0]["lr"] = learning_rate(settings, epoch + (step + 0.5) / len(batches))
        optimiser.zero_grad()
        for own in numbers.tensor_split(math.ceil(len(numbers) / CPU_SLICE) if sliced else 1):
            batch = source[own]
            with torch.autocast(device().type, half, enabled=half is not None):
                value = loss(network, batch)
            scaler.scale(value * (len(own) / len(numbers))).backward()
            total += value.detach() * len(own)
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(network.parameters(), settings.clip, foreach=True)
        scaler.step(optimiser)
        scaler.update()
    if not total.isfinite():
        raise BatonError(f"training diverged: the loss of epoch {epoch + 1} is {total.item()}")
    return {"epoch": epoch + 1, "learning_rate": rate, "train_loss": total.item() / len(source)}


def _best_epoch(curve: list[dict[str, Any]]) -> int:
    scored = [row for row in curve if row["val_score"] is not None and not math.isnan(row["val_score"])]
    return max(scored, key=lambda row: row["val_score"], default=curve[-1])["epoch"]


def _half() -> torch.dtype | None:
    if device().type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


@contextmanager
def _threads(network: nn.Module) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1 if count_parameters(network) < SMALL else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
