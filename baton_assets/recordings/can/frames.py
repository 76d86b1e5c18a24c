"""Raw CAN frames as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

BROKEN = 255
"""The size of a frame that couldn't be read. It has no payload."""


@dataclass(frozen=True)
class Frames:
    time: np.ndarray
    """int64 nanoseconds, for each packet: the frames that were logged together."""
    count: np.ndarray
    """int64, each packet's number of frames."""
    digest: np.ndarray
    """int64, a hash of each packet's frames."""
    address: np.ndarray
    """uint32, for each frame."""
    bus: np.ndarray
    size: np.ndarray
    """uint8, the payload's bytes."""
    payload: np.ndarray
    """int64, the payloads one after another, each padded with zeros to whole words."""

    def __len__(self) -> int:
        return len(self.address)

    @property
    def words(self) -> np.ndarray:
        return np.where(self.size == BROKEN, 0, (self.size.astype(np.int64) + 7) >> 3)

    @property
    def keys(self) -> np.ndarray:
        """Equal for two copies of one packet."""
        return self.time + self.digest * 1000003

    def take(self, packets: np.ndarray) -> "Frames":
        frames, words = _spans(self.count, packets), self.words
        parts = (self.address[frames], self.bus[frames], self.size[frames], self.payload[_spans(words, frames)])
        return Frames(self.time[packets], self.count[packets], self.digest[packets], *parts)

    def in_order(self) -> "Frames":
        """Sorted by time, without a packet's second copy. Different packets of one instant all stay."""
        if (self.time[1:] > self.time[:-1]).all():
            return self
        packets = np.sort(np.unique(self.keys, return_index=True)[1])
        return self.take(packets[np.argsort(self.time[packets], kind="stable")])


def _spans(lengths: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The places of the chosen spans' items, where spans of these lengths lie one after another."""
    starts, kept = (np.cumsum(lengths) - lengths)[chosen], lengths[chosen]
    return np.repeat(starts - (np.cumsum(kept) - kept), kept) + np.arange(kept.sum())


NO_FRAMES = Frames(*(np.empty(0, dtype) for dtype in ("i8", "i8", "i8", "u4", "u1", "u1", "i8")))


def joined(parts: Sequence[Frames]) -> Frames:
    if len(parts) < 2:
        return parts[0] if parts else NO_FRAMES
    return Frames(*(np.concatenate([getattr(part, name) for part in parts]) for name in vars(NO_FRAMES)))


def from_columns(time: np.ndarray, address: np.ndarray, bus: np.ndarray, size: np.ndarray, data: np.ndarray) -> Frames:
    """Frames that have a time each. `data` has a row of bytes for each, zero beyond its size."""
    padded = np.zeros((len(data), -(-data.shape[1] // 8) * 8), np.uint8)
    padded[:, : data.shape[1]] = data
    words = padded.view(np.int64)
    payload = words[np.arange(words.shape[1]) * 8 < size[:, None]]
    # A frame's place goes into its hash: a bus can carry the same frame twice within one tick of the clock.
    digest = (words.sum(axis=1) * 1000003 + address + (bus.astype(np.int64) << 32)) * 1000003 + np.arange(len(time))
    columns = address.astype(np.uint32), bus.astype(np.uint8), size.astype(np.uint8)
    return Frames(time, np.ones(len(time), np.int64), digest, *columns, payload).in_order()
