"""A network's inputs. Each stream's rows are standardised once and lie on the device, where a batch is one gather."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from baton_models.loader.features import Sequences
from baton_models.neural.hardware import device
from baton_models.neural.sources import Batch
from baton_models.neural.weights import State
from baton_models.store.grid import covered_rows
from baton_models.training import context
from baton_models.training.examples import Examples

LIMIT = 10.0
"""Standardised values are clipped here, so that one wild reading can't swamp a batch."""
SCALING_ROWS = 50_000
_BLOCK = 1 << 13


@dataclass(frozen=True)
class Stream:
    """Example i is `rows[index[i] + offsets]`: (steps, width), oldest first, NaN where missing."""

    rows: np.ndarray
    index: np.ndarray
    offsets: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))

    @classmethod
    def of(cls, sequences: Sequences) -> "Stream":
        return cls(sequences.rows, sequences.index)

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.index.shape[1], len(self.offsets)), self.rows.shape[1]


@dataclass(frozen=True)
class Reading:
    """What a network reads of a window."""

    features: dict[str, str]
    """Full names by kind."""
    context_s: float | None = None
    """With one, every stream covers it at 2 Hz. Without, signals come from the window's grid."""
    stride: int = 1
    """Every how many grid points one is read."""
    statistics: bool = False


def read_streams(examples: Examples, reading: Reading) -> dict[str, Stream]:
    """`signals` unless the run has no channel, each feature by its kind, and `statistics` if asked for."""
    streams, span_s = {}, reading.context_s
    if examples.channels:
        streams["signals"] = (
            Stream.of(context.signal_steps(examples, span_s)) if span_s else _grid(examples, reading.stride)
        )
    for kind, name in reading.features.items():
        streams[kind] = Stream.of(examples.bench.sequences(name, examples.windows, span_s))
    if examples.channels and reading.statistics:
        values = examples.statistics_over(span_s) if span_s else examples.statistics
        streams["statistics"] = Stream(values, np.arange(len(values))[:, None])
    return streams


def fit_scaling(streams: Mapping[str, Stream]) -> State:
    """Per stream, each channel's mean and deviation. One that training never saw has NaN, and so stays masked."""
    scaling = {}
    for name, stream in streams.items():
        rows = stream.rows[:: len(stream.rows) // SCALING_ROWS + 1].astype(np.float64)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            mean, deviation = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
        scaling[name] = torch.from_numpy(np.array([mean, np.where(deviation > 1e-6, deviation, 1)], np.float32))
    return scaling


class Batches:
    """Each stream as float32 (examples, steps, width), standardised, NaN where missing; and each of `targets`."""

    def __init__(self, streams: Mapping[str, Stream], scaling: State, **targets: np.ndarray) -> None:
        self.device = device()
        size = sum(2 * stream.rows.size for stream in streams.values())
        crowded = self.device.type == "cuda" and size > torch.cuda.mem_get_info()[0] / 2
        self.place = torch.device("cpu") if crowded else self.device
        self.streams = {
            name: (
                _standardised(stream.rows, scaling[name], self.place),
                torch.tensor(stream.index, device=self.place),
                torch.tensor(stream.offsets, device=self.place),
            )
            for name, stream in streams.items()
        }
        self.targets = {name: torch.tensor(values, device=self.device) for name, values in targets.items()}

    def __len__(self) -> int:
        return len(next(iter(self.streams.values()))[1])

    def __getitem__(self, numbers: Tensor) -> Batch:
        batch, own = {name: values[numbers] for name, values in self.targets.items()}, numbers.to(self.place)
        for name, (rows, index, offsets) in self.streams.items():
            batch[name] = torch.embedding(rows, index.index_select(0, own) + offsets).to(self.device).float()
        return batch


def _standardised(rows: np.ndarray, scaling: Tensor, place: torch.device) -> Tensor:
    result = torch.empty(rows.shape, dtype=torch.float16, device=place)
    mean, deviation = scaling.to(place)
    for start in range(0, len(rows), _BLOCK):
        block = torch.tensor(rows[start : start + _BLOCK], device=place).float()
        result[start : start + _BLOCK] = block.sub_(mean).div_(deviation).clamp_(-LIMIT, LIMIT)
    return result


def _grid(examples: Examples, stride: int) -> Stream:
    """The grid rows that the windows cover, each once. The last point read is the window's last."""
    points = examples.bench.info.recipe.window_points
    parts, last, start = [], np.empty((len(examples), 1), np.int64), 0
    for past in context.pasts(examples):
        rows, firsts = covered_rows(past.grid, past.ends, points)
        last[past.places, 0] = start + firsts + points - 1
        parts.append(rows)
        start += len(rows)
    return Stream(np.concatenate(parts), last, -np.arange(0, points, stride)[::-1])
