"""Training networks and running them. It knows nothing of windows or runs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from baton_models.neural import weights
from baton_models.neural.capture import CapturedTraining, side_by_side
from baton_models.neural.epochs import Network, Settings, Start, Trained, Training
from baton_models.neural.hardware import device, free_memory, tensor_cores, threads_for
from baton_models.neural.sources import Batch, Source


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
        group: list[Training[Network]] = []
        with torch.random.fork_rng([torch.cuda.current_device()] if on_gpu else []):
            if on_gpu and settings.capture:
                group = side_by_side(lambda start: CapturedTraining(build, source, loss, settings, start), waiting)
            group = group or [Training(build, source, loss, settings, waiting[0])]
            done = _run(group, val_score)
        del waiting[: len(group)], group
        if on_gpu:
            free_memory()
        yield from done


def infer(
    network: Network, source: Source, batch: int, output: Callable[[Network, Batch], Tensor] | None = None
) -> np.ndarray:
    """float32 `output(network, batch)`, by default `network(batch)`, for every example in order.

    In 32 bits on any device: 16 bits would tie many scores.
    """
    network.eval()
    with torch.no_grad(), threads_for(network), tensor_cores():
        batches = (source[numbers] for numbers in torch.arange(len(source), device=device()).split(batch))
        return np.concatenate([(output(network, one) if output else network(one)).cpu().numpy() for one in batches])


def restore(build: Callable[[], Network], content: bytes) -> Network:
    """The network that `Trained.weights` stored."""
    with torch.random.fork_rng([]):
        network = build()
    weights.load(network, weights.from_bytes(content))
    return network.to(device()).eval()


def _run(group: list[Training[Network]], val_score: Callable[[Network], float] | None) -> list[Trained[Network]]:
    """Train all to their ends, a step of each in turn."""
    first = group[0]
    for _ in tqdm(
        range(min(len(one.curve) for one in group), first.settings.epochs), unit="epoch", leave=False, disable=None
    ):
        if not (due := [one for one in group if one.due]):
            break
        with threads_for(first.network):
            for _ in zip(*(one.steps() for one in due), strict=True):
                pass
        for one in due:
            one.end_epoch(val_score)
    return [one.result() for one in group]
