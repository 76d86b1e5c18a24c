"""Vector's ASC and BLF, PEAK's TRC and ASAM's MF4. python-can reads them; this keeps damage from stopping it."""

import io
import logging
import re
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, TextIO, cast

import can
import numpy as np

from baton_assets.recordings import clocks, limits
from baton_assets.recordings.loggers.batches import HIGHEST_ADDRESS, Batch, text_blocks
from baton_assets.recordings.loggers.route import can_reader
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import CutOff, unpack_into
from baton_models.support.errors import BatonError
from baton_models.support.extras import needs_extra

for _library in ("can", "asammdf"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)  # Baton counts bad records itself.

_BATCH_FRAMES = 50_000
_BLF_OBJECT = struct.Struct("<4s4xLL")
_BLF_CONTAINER = struct.Struct("<H14x")
_BLF_EMPTY_OBJECT = re.compile(rb"LOBJ....\0\0\0\0", re.DOTALL)


@can_reader
def read_asc(file: SourceFile) -> Iterator[Batch]:
    header: list[str] = []
    elapsed_s = 0.0
    for text in text_blocks(file):
        if not header:
            base = re.search(r"(?im)^\s*base\s+(hex|dec)(?:\s+timestamps\s+(\w+))?", text[: 2**16])
            header = [f"base {base[1].lower() if base else 'hex'}", "internal events logged"]
            is_relative = bool(base and (base[2] or "").lower() == "relative")
        lines = text.replace(",", ".").split("\n")
        if is_relative:  # Each time counts from the event before it, which python-can overlooks.
            for at, line in enumerate(lines):
                if event := re.match(r"\s*(\d+\.\d+)(\s.*)", line):
                    elapsed_s += float(event[1])
                    lines[at] = f"{elapsed_s:.6f}{event[2]}"
        frames = [line for line in lines if "Rx" in line or "Tx" in line or "ErrorFrame" in line]
        yield _batch(list(_messages(can.ASCReader, header, frames)), len(frames))


@can_reader
def read_trc(file: SourceFile) -> Iterator[Batch]:
    header = None
    for text in text_blocks(file):
        if header is None:
            header = re.findall(r";\$(?:FILEVERSION|COLUMNS)=[\w.,]+", text[: 2**16])
            try:
                list(can.TRCReader(cast(TextIO, _Lines([*header, ""]))))
            except (ValueError, KeyError):
                raise RecordingError(f"{file.label}: its header doesn't say which columns it has") from None
        frames = [line for line in text.replace(",", ".").split("\n") if line.lstrip()[:1] not in ";"]
        yield _batch(list(_messages(can.TRCReader, [*header, ""], frames)), len(frames), first_channel=1)


@can_reader
def read_blf(file: SourceFile) -> Iterator[Batch]:
    with tempfile.TemporaryFile() as copy:
        is_whole = unpack_into(copy, file, limits.CAN_FILE_BYTES)
        if copy.read(4) != b"LOGG":
            raise RecordingError(f"{file.label}: it is not a BLF file")
        end = _sound_end(copy, limits.unpacked_limit(file.size))
        is_whole &= end == copy.seek(0, io.SEEK_END)
        copy.truncate(end)
        copy.seek(0)
        yield from _batches(lambda: can.BLFReader(copy))
    if not is_whole:
        raise CutOff


@can_reader
def read_mf4(file: SourceFile) -> Iterator[Batch]:
    try:
        with needs_extra("mf4"):
            import asammdf  # noqa: F401
    except BatonError as error:
        raise RecordingError(f"{file.label}: {error}") from None
    unpack_into(copy := io.BytesIO(), file, limits.MF4_BYTES)
    if not copy.getbuffer()[:8].tobytes().startswith((b"MDF", b"UnFinMF")):
        raise RecordingError(f"{file.label}: it is not an MF4 file")
    # The standard counts channels from 1, but python-can's own logger writes them from 0.
    first_channel = None
    for batch in _batches(lambda: can.MF4Reader(copy)):
        if first_channel is None and len(batch.channel):
            first_channel = min(int(batch.channel.min()), 1)
        yield batch._replace(channel=(batch.channel - (first_channel or 0)).clip(0))


class _Lines(io.TextIOBase):
    """Lines, as the file that python-can asks for."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = iter(lines)

    def __iter__(self) -> Any:
        return self.lines


def _messages(reader: Any, header: list[str], lines: list[str]) -> Iterator[can.Message]:
    """python-can gives up at a line that it can't parse, so a new reader takes over at the next."""
    rest = iter(lines)
    for _ in lines:
        try:
            yield from reader(_Lines(chain(header, rest)))
            return
        except (ValueError, LookupError, OverflowError):
            continue


def _batches(reader: Callable[[], Iterable[can.Message]]) -> Iterator[Batch]:
    is_damaged = False

    def until_damage() -> Iterator[can.Message]:
        nonlocal is_damaged
        try:
            yield from reader()
        except Exception:  # A damaged binary file makes these libraries raise almost anything.
            is_damaged = True

    messages = until_damage()
    while some := list(islice(messages, _BATCH_FRAMES)):
        yield _batch(some, len(some))
    if is_damaged:
        raise CutOff


def _batch(messages: list[can.Message], records: int, first_channel: int = 0) -> Batch:
    whole = [
        one
        for one in messages
        if min(one.dlc, 8) <= len(one.data) <= 64
        and 0 <= one.arbitration_id <= HIGHEST_ADDRESS
        and not (one.is_error_frame or one.is_remote_frame)
    ]
    time = clocks.nanoseconds(np.array([one.timestamp for one in whole], np.float64))
    channel = (np.array([one.channel or 0 for one in whole], np.float64) - first_channel).clip(0, 255).astype(np.int64)
    address = np.array([one.arbitration_id for one in whole], np.int64)
    size = np.array([len(one.data) for one in whole], np.int64)
    data = np.zeros((len(whole), size.max(initial=1)), np.uint8)
    data[np.arange(data.shape[1]) < size[:, None]] = np.frombuffer(b"".join([one.data for one in whole]), np.uint8)
    kept = time >= 0
    return Batch(time[kept], channel[kept], address[kept], size[kept], data[kept], records - int(kept.sum()))


def _sound_end(blf: IO[bytes], allowance: int) -> int:
    """Where a BLF file's sound containers end.

    python-can unpacks a container whatever size it grows to, and never gets past an object whose size is 0.
    """
    blf.seek(4)
    end, before = int.from_bytes(blf.read(4), "little"), b""
    size_on_disk = blf.seek(0, io.SEEK_END)
    while end + _BLF_OBJECT.size <= size_on_disk:
        blf.seek(end)
        signature, size, kind = _BLF_OBJECT.unpack(blf.read(_BLF_OBJECT.size))
        if signature != b"LOBJ" or not 32 <= size <= min(limits.MESSAGE_BYTES, size_on_disk - end):
            break
        body = blf.read(size - _BLF_OBJECT.size)
        content = body[_BLF_CONTAINER.size :]
        if kind == can.io.blf.LOG_CONTAINER and _BLF_CONTAINER.unpack_from(body)[0] == can.io.blf.ZLIB_DEFLATE:
            try:
                content = zlib.decompressobj().decompress(content, limits.MESSAGE_BYTES)
            except zlib.error:
                break
        allowance -= len(content)
        if allowance < 0 or len(content) >= limits.MESSAGE_BYTES or _BLF_EMPTY_OBJECT.search(before + content):
            break
        end, before = end + size + size % 4, (before + content[-11:])[-11:]
    return min(end, size_on_disk)
