"""Running an encoder on a GPU.

The whole pass is recorded as one CUDA graph, so that launching it doesn't queue behind the decoders for the
interpreter. There are several graphs, so that one batch is filled and sent while another runs.
"""

from contextlib import nullcontext
from queue import SimpleQueue

import numpy as np
import torch

from baton_assets.features.extraction import Clip
from baton_assets.features.vit import Vit, pooled
from baton_models.neural.fusing import fusing

BATCH = 16
"""A batch is always run in full: one shape means the same kernels for every clip."""
GRAPHS = 3


class _Graph:
    def __init__(self, model: Vit, shape: tuple[int, ...]) -> None:
        # A graph knows the weights by their addresses alone. Without this, torch would hand their memory to others.
        self._model = model
        self._staged = torch.zeros(shape, dtype=torch.uint8).pin_memory()
        self._pixels = self._staged.to(model.embed[0].device)
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        compiled = fusing() if model.embed[0].dtype == torch.bfloat16 else nullcontext()
        with torch.no_grad(), compiled, torch.cuda.stream(self._stream):
            pooled(model, self._pixels)  # compiles, which can't be done while recording
            # By default, another thread that takes or frees GPU memory would spoil the recording.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._rows = pooled(model, self._pixels).half()

    def run(self, clips: list[Clip]) -> np.ndarray:
        np.stack([frame for clip in clips for frame in clip], out=self._staged[: len(clips)].flatten(0, 1).numpy())
        with torch.cuda.stream(self._stream):
            self._pixels.copy_(self._staged, non_blocking=True)
            self._graph.replay()
            # This waits for the stream, so the staged pixels have been sent before the next call overwrites them.
            return self._rows[: len(clips)].cpu().numpy()


class Encoder:
    """Up to BATCH clips, each of `frames` pictures of `size` (width, height), to their rows. Threads may share it."""

    def __init__(self, model: Vit, frames: int, size: tuple[int, int]) -> None:
        self._free: SimpleQueue[_Graph] = SimpleQueue()
        for _ in range(GRAPHS):
            self._free.put(_Graph(model, (BATCH, frames, size[1], size[0], 3)))

    def __call__(self, clips: list[Clip]) -> np.ndarray:
        graph = self._free.get()
        try:
            return graph.run(clips)
        finally:
            self._free.put(graph)
