"""A training step as a CUDA graph: recorded once, then replayed with one call in place of thousands.

Each graph has a stream and random numbers of its own. So several train side by side, and none affects another.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from baton_models.neural import weights
from baton_models.neural.epochs import Network, Start, Training
from baton_models.neural.fusing import fusing
from baton_models.neural.hardware import deterministic, device, free_memory
from baton_models.neural.sources import Batch

SIDE_BY_SIDE = 5
"""The most seeds that a GPU trains at once."""


class CapturedStep:
    def __init__(self, step: Callable[[Batch], None], example: Batch) -> None:
        """`step` really runs on the example, so the caller must then restore what it changed."""
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self.batch = {name: values.clone() for name, values in example.items()}
        default = torch.cuda.default_generators[torch.cuda.current_device()]
        shared, self.generator = default.graphsafe_get_state(), default.clone_state()
        torch.cuda.synchronize()
        default.graphsafe_set_state(self.generator)
        try:
            with deterministic(), fusing(), torch.cuda.stream(self.stream), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
                warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
                step(self.batch)  # compiles the layers, and makes the optimiser's state
                with _no_waiting():
                    step(self.batch)
                # By default, another thread's use of the GPU would spoil the recording.
                with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                    step(self.batch)
        finally:
            default.graphsafe_set_state(shared)

    def __call__(self, batch: Batch) -> None:
        """Call it inside `torch.cuda.stream(self.stream)`, with a batch of the example's shapes."""
        for name, values in batch.items():
            self.batch[name].copy_(values)
        self.graph.replay()


class CapturedTraining(Training[Network]):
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


def side_by_side(begin: Callable[[Start], Training[Network]], starts: Sequence[Start]) -> list[Training[Network]]:
    """As many of the starts as leave the GPU room for two more. None, if the step can't be captured."""
    free_memory()  # also since an old graph that is collected during a recording spoils it
    before, group = torch.cuda.memory_reserved(), list[Training[Network]]()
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


@contextmanager
def _no_waiting() -> Iterator[None]:
    """Raise if an operation waits for the GPU. A recording would fail too, but leave torch's allocator broken."""
    before = torch.cuda.get_sync_debug_mode()
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
