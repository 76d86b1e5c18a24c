"""The one training loop: AdamW, warm-up and cosine decay, and the weights of the best epoch on val.

It knows nothing of windows or runs. Each epoch draws its randomness from the seed and its own number, so training that
resumes from a checkpoint ends with the weights that it would have had anyway.
"""

import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from baton_models.neural import weights
from baton_models.neural.capture import CapturedStep
from baton_models.support.errors import BatonError
from baton_models.support.machine import share

Network = TypeVar("Network", bound=nn.Module)
Batch = Mapping[str, Tensor]

SMALL = 300_000
"""A network with fewer parameters runs on one thread. More gain it nothing, and its weights would depend on them."""
CPU_SLICE = 128
"""A CPU takes a larger network's batch in slices. Whole, the protocol's batches would take many GB."""
SIDE_BY_SIDE = 5
"""The most seeds that a GPU trains at once."""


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
    return torch.device("cuda" if share().gpu and torch.cuda.is_available() else "cpu")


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
    return next(train_seeds(build, source, loss, val_score, settings, [Start(seed, checkpoint, save_checkpoint)]))


def train_seeds(
    build: Callable[[], Network],
    source: Source,
    loss: Callable[[Network, Batch], Tensor],
    val_score: Callable[[Network], float] | None,
    settings: Settings,
    starts: Sequence[Start],
) -> Iterator[Trained[Network]]:
    """What `train` gives for each start. Captured steps run side by side, as many as the GPU's memory holds."""
    waiting, on_gpu = list(starts), device().type == "cuda"
    while waiting:
        group: list[_Training[Network]] = []
        with torch.random.fork_rng([torch.cuda.current_device()] if on_gpu else []):
            if on_gpu and settings.capture:
                group = _side_by_side(lambda start: _CapturedTraining(build, source, loss, settings, start), waiting)
            group = group or [_Training(build, source, loss, settings, waiting[0])]
            done = _run(group, val_score)
        del waiting[: len(group)], group
        yield from done


def infer(
    network: Network, source: Source, batch: int, output: Callable[[Network, Batch], Tensor] | None = None
) -> np.ndarray:
    """float32 `output(network, batch)`, by default `network(batch)`, for every example in order.

    In 32 bits on any device: 16 bits would tie many scores.
    """
    network.eval()
    with torch.no_grad(), _threads(network), _tensor_cores():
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


class _Training(Generic[Network]):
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
        fresh: tuple[weights.State, Any] = {}, {"curve": [], "loss_scale": 2.0**16}
        self.best, record = (
            weights.unpack(start.checkpoint, self.network, self.optimiser) if start.checkpoint else fresh
        )
        self.curve, self.saved_at = record["curve"], time.monotonic()
        # Also under bfloat16: autocast runs cuDNN's GRU in float16 even then, where small gradients vanish.
        # The scale never grows, so that it is all that a checkpoint must hold of the scaler.
        self.scaler = torch.amp.GradScaler(
            device().type, record["loss_scale"], growth_interval=2**31 - 1, enabled=_half() is not None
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
        self.update(((self.source[own], len(own) / len(numbers)) for own in slices), len(numbers) / len(self.source))

    def update(self, slices: Iterable[tuple[Batch, float]], of_epoch: float) -> None:
        """One step of the optimiser. Each slice comes with its share of the batch."""
        self.optimiser.zero_grad()
        for batch, of_batch in slices:
            with torch.autocast(device().type, _half(), enabled=_half() is not None, cache_enabled=False):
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
            record = {"curve": self.curve, "loss_scale": self.scaler.get_scale()}
            self.start.save_checkpoint(weights.pack(self.network, self.best, self.optimiser, record))
            self.saved_at = time.monotonic()

    def result(self) -> Trained[Network]:
        self.optimiser.zero_grad()
        weights.load(self.network, self.best)
        return Trained(self.network.eval(), self.curve, _best_epoch(self.curve))


class _CapturedTraining(_Training[Network]):
    """Each step is one replay of a CUDA graph, on a stream of its own."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        # The whole batch where that adds few examples: runs of other sizes then reuse the compiled layers.
        steps = len(self.fractions)
        self.size = self.settings.batch if steps >= 10 else math.ceil(len(self.source) / steps)
        self.rate = torch.zeros((), device=device())
        self.optimiser.param_groups[0].update(lr=self.rate, capturable=True)
        example, scale = self.source[torch.arange(self.size, device=device())], self.scaler.get_scale()
        with weights.restored_afterwards(self.network.train(), self.optimiser):
            self.captured = CapturedStep(lambda batch: self.update([(batch, 1)], 1 / steps), example)
        self.scaler.update(scale)

    def batches(self, seed: int) -> Sequence[Tensor]:
        """A graph takes one size of batch, so the last is filled up with the first's examples."""
        self.captured.generator.manual_seed(seed)
        order = torch.randperm(len(self.source)).repeat(2)[: self.size * len(self.fractions)].to(device())
        self.order = order  # kept, so that its memory is not given away while the graph's stream reads it
        self.captured.stream.wait_stream(torch.cuda.current_stream())
        return order.split(self.size)

    def step(self, numbers: Tensor, rate: float) -> None:
        with torch.cuda.stream(self.captured.stream):
            self.rate.fill_(rate)
            self.captured(self.source[numbers])

    def end_epoch(self, val_score: Callable[[Network], float] | None) -> None:
        self.captured.stream.synchronize()
        super().end_epoch(val_score)


def _side_by_side(begin: Callable[[Start], _Training[Network]], starts: Sequence[Start]) -> list[_Training[Network]]:
    """As many of the starts as leave the GPU room for two more. None, if the step can't be captured."""
    torch.cuda.empty_cache()
    before, group = torch.cuda.memory_reserved(), list[_Training[Network]]()
    for start in starts[:SIDE_BY_SIDE]:
        if group and torch.cuda.mem_get_info()[0] < 3 * (torch.cuda.memory_reserved() - before) / len(group):
            break
        try:
            group.append(begin(start))
        except RuntimeError as error:
            if not group:
                warnings.warn(f"training is slower, since its step can't be captured: {error}", stacklevel=2)
            break
    return group


def _run(group: list[_Training[Network]], val_score: Callable[[Network], float] | None) -> list[Trained[Network]]:
    """Train all to their ends, a step of each in turn."""
    first = group[0]
    for _ in tqdm(
        range(min(len(one.curve) for one in group), first.settings.epochs), unit="epoch", leave=False, disable=None
    ):
        if not (due := [one for one in group if one.due]):
            break
        with _threads(first.network):
            for _ in zip(*(one.steps() for one in due), strict=True):
                pass
        for one in due:
            one.end_epoch(val_score)
    return [one.result() for one in group]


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


@contextmanager
def _tensor_cores() -> Iterator[None]:
    """A GPU then multiplies 32-bit matrices several times faster, to three digits."""
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before
