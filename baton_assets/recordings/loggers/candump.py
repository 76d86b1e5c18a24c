"""The output of `candump`, in every style that has times."""

import re
from collections.abc import Iterator
from itertools import count

import numpy as np
import polars as pl

from baton_assets.recordings.loggers.batches import Batch, from_hex, lines_of, text_blocks
from baton_assets.recordings.loggers.route import can_reader
from baton_assets.recordings.rows import NANOSECONDS
from baton_assets.recordings.source import RecordingError, SourceFile

_LINE = (
    r"^\((?:(?<seconds>[0-3]?[0-9]{1,9})|(?<date>[0-9-]{10} [0-9:]{8}))\.(?<fraction>[0-9]{1,9})\)"
    r"[ \t]+(?<interface>[!-~]+)[ \t]+(?:[RT]X [B-] [E-] +)?(?<address>[[:xdigit:]]{3,8})"
    r"(?:#(?:#[[:xdigit:]])?(?<packed>[[:xdigit:]]*)(?:_[[:xdigit:]])?(?: [RT])?"
    r"|[ \t]+[\[{](?<size>[[:xdigit:]]{1,2})[\]}](?<spaced>[ [:xdigit:]]*)(?:['`].*)?)$"
)
_OTHER_STYLES = (
    ("\x1b", r"\x1b\[[0-9;]*m", lambda colour: ""),  # -c
    ("`", r"(?<= )\w\w(`\w\w)+", lambda swapped: " ".join(swapped[0].split("`")[::-1])),  # -S
)
_BITS = re.compile(r"(?<=[\]}])(?: +[01]{8})+")  # -i


@can_reader
def read_candump(file: SourceFile) -> Iterator[Batch]:
    channels: dict[str, int] = {}
    are_deltas, elapsed = None, 0
    for text in text_blocks(file, needs_line_end=True):
        batch = _batch(lines_of(_plain(text)), channels)
        if are_deltas is None and len(batch.time):
            are_deltas = _are_deltas(batch.time)
        if are_deltas is None and batch.skipped and "(" not in text[:4096]:
            raise RecordingError(f"{file.label}: its frames have no times; record with `candump -l`")
        if are_deltas and len(batch.time):
            batch = batch._replace(time=elapsed + np.cumsum(batch.time))
            elapsed = int(batch.time[-1])
        yield batch


def _are_deltas(time: np.ndarray) -> bool:
    """`-t d` writes the time since the last frame, which starts at 0 and falls about as often as it rises."""
    return bool(
        time[0] < NANOSECONDS and (np.diff(time) < 0).sum() > len(time) / 5 and np.median(time) < NANOSECONDS / 20
    )


def _plain(text: str) -> str:
    for sign, pattern, plain in _OTHER_STYLES:
        if sign in text:
            text = re.sub(pattern, plain, text)
    if _BITS.search(text, 0, 4096):
        return _BITS.sub(lambda bits: "".join(f" {int(byte, 2):02X}" for byte in bits[0].split()), text)
    return text


def _batch(lines: pl.Series, channels: dict[str, int]) -> Batch:
    found = lines.str.extract_groups(_LINE).struct.unnest().drop_nulls("interface")
    for name in found["interface"].unique(maintain_order=True).head(64):
        if name not in channels:
            # An interface's trailing number is its channel, unless another has that already, as can0 and vcan0 do.
            own = int(re.split(r"\D", name)[-1][-2:] or 0)
            channels[name] = next(number for number in count(own) if number not in channels.values())
    dated = pl.col("date").str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False).dt.epoch("s")
    seconds = pl.coalesce(pl.col("seconds").cast(pl.Int64), pl.when(dated.is_between(0, 4e9)).then(dated))
    digits = pl.coalesce("packed", pl.col("spaced").str.replace_all(" ", "", literal=True))
    # A frame of eight bytes may show a length code from 9 to F.
    size = pl.col("size").replace(list("9ABCDEF"), "8").cast(pl.Int64, strict=False)
    frames = found.select(
        time=seconds * NANOSECONDS + pl.col("fraction").str.pad_end(9, "0").cast(pl.Int64),
        channel=pl.col("interface").replace_strict(channels, default=None, return_dtype=pl.Int64),
        address=pl.col("address").str.to_integer(base=16),
        size=size.fill_null(digits.str.len_bytes() // 2),
        digits=digits,
    )
    return from_hex(frames, len(lines))
