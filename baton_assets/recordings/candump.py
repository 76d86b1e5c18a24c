"""`candump` files, as its `-l` or `-t a` option writes them. An interface's trailing number is its bus."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings import drive_hashes, limits
from baton_assets.recordings.assembly import assemble
from baton_assets.recordings.can.frames import Frames, from_columns
from baton_assets.recordings.chunk import Piece
from baton_assets.recordings.compression import fill, unpacked
from baton_assets.recordings.rows import NANOSECONDS
from baton_assets.recordings.source import Decoded, RecordingError, Source, SourceFile
from baton_assets.recordings.storage import open_file, refuse_over

_PIECE_BYTES = 4 * limits.MIB
_LINE = (
    r"^\W*\((?<seconds>[0-3]?[0-9]{1,9})\.(?<fraction>[0-9]{1,9})\)\s+\S*?(?<bus>[0-9]{0,2})\s+(?<address>[[:xdigit:]]{3,8})"
    r"(?:#(?:#[[:xdigit:]])?(?<packed>(?:[[:xdigit:]]{2}){0,64})(?:_[[:xdigit:]])?(?: [RT])?"
    r"|\s+\[[0-9]+\](?<spaced>(?: +[[:xdigit:]]{2}){0,64})(?:\s+'.*')?)\s*$"
)
_HIGHEST_ADDRESS = 2**29 - 1
"""Higher ones are the controller's error reports."""


def decode_candump(source: Source, folder: Path, threads: int) -> Decoded:
    return assemble(source, _pieces(source.files[0]), folder, threads)


def _pieces(file: SourceFile) -> Iterator[Piece]:
    limit = min(limits.CANDUMP_BYTES, limits.unpacked_limit(file.size))
    refuse_over(file, file.size, limit)
    buffer, rest, total, has_frames = memoryview(bytearray(_PIECE_BYTES)), b"", 0, False
    with open_file(file) as opened:
        stream, size, is_damaged = unpacked(opened), _PIECE_BYTES, False
        while size == _PIECE_BYTES and not is_damaged:
            size, is_damaged = fill(stream, buffer)
            total += size
            refuse_over(file, total, limit)
            text, _, rest = (rest + buffer[:size]).rpartition(b"\n")
            frames, skipped = _frames(text)
            if not len(frames) and (not has_frames or size == _PIECE_BYTES):
                example = "`(1700000000.000000) can0 0AA#1A6F1A6F1A6F1A6F`"
                raise RecordingError(f"{file.label}: found no lines such as {example}; record with `candump -l`")
            counts = {"lines that are no data frame were skipped": skipped}
            yield Piece(
                file, frames=frames, marks=() if has_frames else drive_hashes.frame_marks(frames), counts=counts
            )
            has_frames = True
    if is_damaged or rest.strip():
        yield Piece(file, fault="is cut off; its whole lines were kept")


def _frames(text: bytes) -> tuple[Frames, int]:
    """The frames of these lines, and the number of lines that hold none."""
    lines = pl.Series([text.decode("ascii", "replace")]).str.extract_all(r"[^\r\n]*\S[^\r\n]*").explode().drop_nulls()
    found = (
        lines.str.extract_groups(_LINE)
        .struct.unnest()
        .select(
            time=pl.col("seconds").cast(pl.Int64) * NANOSECONDS + pl.col("fraction").str.pad_end(9, "0").cast(pl.Int64),
            address=pl.col("address").str.to_integer(base=16),
            bus=pl.col("bus").cast(pl.UInt8, strict=False).fill_null(0),
            digits=pl.coalesce("packed", pl.col("spaced").str.replace_all(" ", "", literal=True)),
        )
        .filter(pl.col("address") <= _HIGHEST_ADDRESS)
    )
    size = found["digits"].str.len_bytes().to_numpy() // 2
    width = int(size.max(initial=1))
    data = np.frombuffer(bytes.fromhex(found["digits"].str.pad_end(2 * width, "0").str.join().item()), np.uint8)
    time, address, bus = (found[name].to_numpy() for name in ("time", "address", "bus"))
    return from_columns(time, address, bus, size, data.reshape(-1, width)), len(lines) - found.height
