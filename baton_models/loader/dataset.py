"""Windows for torch's DataLoader.

The grid rows that the windows cover are written once to a nameless scratch file, which every worker maps. So memory
grows with neither the corpus nor the workers, no worker touches Polars (which can hang after a fork), and nothing is
left on disk however the process ends.
"""

import mmap
import os
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from multiprocessing import reduction
from typing import IO, Any, overload

import numpy as np
import torch
from torch.utils.data import Dataset, default_collate
from torch.utils.data._utils.collate import default_collate_fn_map

from baton_models.store.grid import covered_rows


class Sample(tuple[torch.Tensor, torch.Tensor]):
    """(signals, label)"""


class Batch(Sequence[Sample]):
    """Samples that are stacked already. Torch's default collation takes them whole; any other sees a sequence."""

    def __init__(self, signals: torch.Tensor, labels: torch.Tensor) -> None:
        self.signals, self.labels = signals, labels

    def __len__(self) -> int:
        return len(self.labels)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Batch": ...
    def __getitem__(self, index: int | slice) -> "Sample | Batch":
        pair = self.signals[index], self.labels[index]
        return Batch(*pair) if isinstance(index, slice) else Sample(pair)


def _collate(batch: Sequence[Sample], **_: object) -> list[torch.Tensor]:
    if isinstance(batch, Batch):
        return [batch.signals, batch.labels]
    return default_collate([tuple(sample) for sample in batch])


# The way that `default_collate` documents for a type of one's own; without it every batch would be copied again.
default_collate_fn_map[Sample] = _collate


class WindowDataset(Dataset[Sample]):
    """Each item is float32 (grid points, channels) with NaN where missing, and the window's label."""

    def __init__(
        self,
        routes: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]],
        labels: np.ndarray,
        points: int,
        channels: Sequence[str],
    ) -> None:
        """`routes` gives, per route: its windows' places in the dataset, its grid, and their end rows."""
        self.channels, self.labels, self._points = list(channels), labels, points
        self._starts = np.empty(len(labels), np.int64)
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the dataset
        written = 0
        for places, grid, ends in routes:
            rows, starts = covered_rows(grid, ends, points)
            self._starts[places] = written + starts
            self._file.write(np.ascontiguousarray(rows).data)
            written += len(rows)
        self._file.flush()

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> Sample:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> Batch:
        places = np.asarray(indices, np.int64)
        signals = self._empty(len(places), self._points, len(self.channels))
        starts = torch.from_numpy(self._starts[places])
        torch.index_select(self._windows, 0, starts, out=signals.view(len(places), self._windows.shape[1]))
        return Batch(signals, torch.from_numpy(self.labels[places]))

    def _empty(self, *shape: int) -> torch.Tensor:
        """Touching fresh memory costs more than the copy. So a batch's is used again, once its last tensor is gone."""
        spare = self._spare(shape)
        try:
            memory = spare.pop()
        except IndexError:
            memory = np.empty(shape, np.float32)
        lent = memory.view()
        weakref.finalize(lent, spare.append, memory)
        return torch.from_numpy(lent)

    @cached_property
    def _spare(self) -> Callable[[tuple[int, ...]], deque[np.ndarray]]:
        """By shape. An epoch has two, its last batch's and the others', and a loop holds two batches at a time."""
        return lru_cache(2)(lambda _: deque(maxlen=2))

    @cached_property
    def _windows(self) -> torch.Tensor:
        """A view with a row for every possible window."""
        values = torch.frombuffer(mmap.mmap(self._file.fileno(), 0), dtype=torch.float32)
        return values.unfold(0, self._points * len(self.channels), len(self.channels))

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is handed the open file. Windows can't do that, so there it gets a copy of the contents."""
        state = {name: value for name, value in vars(self).items() if name not in ("_windows", "_spare")}
        if hasattr(reduction, "DupFd"):
            return state | {"_file": reduction.DupFd(self._file.fileno())}
        self._file.seek(0)
        return state | {"_file": self._file.read()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["_file"], bytes):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the dataset
            self._file.write(state["_file"])
            self._file.flush()
        else:
            self._file = os.fdopen(state["_file"].detach(), "r+b")
