"""A training step as a CUDA graph: recorded once, then replayed with one call in place of thousands.

Each graph has a stream and random numbers of its own. So several train side by side, and none affects another.
"""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

from baton_models.neural.fusing import fusing

REHEARSALS = 2
"""Steps before the recording, in which layers are compiled and memory is set aside."""


class CapturedStep:
    def __init__(self, step: Callable[[Mapping[str, Tensor]], None], example: Mapping[str, Tensor]) -> None:
        """`step` really runs on the example, so the caller must then restore what it changed."""
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self.batch = {name: values.clone() for name, values in example.items()}
        default = torch.cuda.default_generators[torch.cuda.current_device()]
        shared, self.generator = default.graphsafe_get_state(), default.clone_state()
        torch.cuda.synchronize()
        default.graphsafe_set_state(self.generator)
        try:
            with _deterministic(), fusing(), torch.cuda.stream(self.stream), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
                for _ in range(REHEARSALS):
                    step(self.batch)
                with torch.cuda.graph(self.graph, stream=self.stream):
                    step(self.batch)
        finally:
            default.graphsafe_set_state(shared)

    def __call__(self, batch: Mapping[str, Tensor]) -> None:
        """Call it inside `torch.cuda.stream(self.stream)`, with a batch of the example's shapes."""
        for name, values in batch.items():
            self.batch[name].copy_(values)
        self.graph.replay()


@contextmanager
def _deterministic() -> Iterator[None]:
    """Only kernels that add up in a fixed order, so that a resumed fit ends with the same bytes."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    settings = torch.utils.deterministic
    before = torch.are_deterministic_algorithms_enabled(), settings.fill_uninitialized_memory  # type: ignore[attr-defined]
    torch.use_deterministic_algorithms(True)
    settings.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before[0])
        settings.fill_uninitialized_memory = before[1]  # type: ignore[attr-defined]
