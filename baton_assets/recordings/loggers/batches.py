"""What a logger's reader yields, and the reading of a text file a few MiB at a time."""

import codecs
import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from baton_assets.recordings import limits
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import CutOff, unpacked_blocks

HIGHEST_ADDRESS = 2**29 - 1
"""Higher ones are the controller's error reports."""
_BLOCK_BYTES = 4 * limits.MIB


class Batch(NamedTuple):
    """Some data frames, in the order written."""

    time: np.ndarray
    """int64 nanoseconds on the logger's clock."""
    channel: np.ndarray
    """The logger's input, from 0 to 255."""
    address: np.ndarray
    size: np.ndarray
    data: np.ndarray
    """uint8, a row for each frame, zero beyond its size."""
    skipped: int = 0
    """Lines or records that hold no data frame."""


def text_blocks(file: SourceFile, needs_line_end: bool = False) -> Iterator[str]:
    """Whole lines. `needs_line_end` is for a format whose lines don't show by themselves that they were cut short."""
    decoder, rest = None, ""
    for block in unpacked_blocks(file, limits.CAN_FILE_BYTES, _BLOCK_BYTES):
        decoder = decoder or codecs.getincrementaldecoder(json.detect_encoding(block))("replace")
        text, _, rest = (rest + decoder.decode(block)).replace("\r", "\n").rpartition("\n")
        if len(rest) >= _BLOCK_BYTES:
            raise RecordingError(f"{file.label}: refused: a line is over the limit of {limits.size_text(_BLOCK_BYTES)}")
        yield text
    if rest.strip():
        if needs_line_end:
            raise CutOff
        yield rest


def lines_of(text: str) -> pl.Series:
    """The lines that aren't empty, stripped."""
    lines = pl.Series("line", [text]).str.split("\n").explode().str.strip_chars()
    return lines.filter(lines != "")


def from_hex(frames: pl.DataFrame, lines: int) -> Batch:
    """A batch from the columns time, channel, address, size and digits (hex). An incomplete row is skipped."""
    frames = frames.filter(
        pl.col("time") >= 0,
        pl.col("channel").is_between(0, 255),
        pl.col("address").is_between(0, HIGHEST_ADDRESS),
        pl.col("size").is_between(0, 64),
        pl.col("digits").str.len_bytes() == 2 * pl.col("size"),
        ~pl.col("digits").str.contains("[^[:xdigit:]]"),
    )
    time, channel, address, size = (
        frames[name].cast(pl.Int64).to_numpy() for name in ("time", "channel", "address", "size")
    )
    width = int(size.max(initial=1))
    data = np.frombuffer(bytes.fromhex(frames["digits"].str.pad_end(2 * width, "0").str.join().item()), np.uint8)
    return Batch(time, channel, address, size, data.reshape(-1, width), lines - frames.height)
