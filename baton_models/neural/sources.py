"""What the training loop reads its batches from."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from baton_models.neural.hardware import device

Batch = Mapping[str, Tensor]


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
