"""Running a model over a route's video, segment by segment, and remembering each segment's rows.

The row stamped t is a function of the frames up to t alone. Its segment's rows are cached under a hash of all that
they read, so a stopped run resumes, and a route that grows encodes only its new segments.
"""

import hashlib
import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import xxhash
from av.codec.hwaccel import HWAccel
from av.video.reformatter import VideoReformatter

from baton_assets.support.pool import cores
from baton_assets.support.prefetch import ordered_map, read_ahead
from baton_assets.video.reading import VideoError, open_video
from baton_assets.video.sampling import Segment, sample
from baton_models.support.files import Guard, atomic

ROWS_VERSION = 2
"""Raised whenever the same video and weights would give other rows."""
_MAX_DECODERS = 24
_SPAN_S = 60
_MAX_SPANS = 24 * 60

Clip = list[np.ndarray]
Progress = Callable[[int, int], object]
"""Is told how many segments are finished, and how many there are."""
_Row = tuple[int, int, Clip]
"""A segment's position, the tick at which a clip ends, and the clip."""


@dataclass(frozen=True)
class Extractor:
    method: str
    """Differs whenever the model or its settings do."""
    width: int
    frame_hz: int
    prepare: Callable[[av.VideoFrame, VideoReformatter], np.ndarray]
    """Runs once on each frame that is used, however many clips share it."""
    encode: Callable[[list[Clip]], np.ndarray]
    """Clips to (clips, width). No clip's row depends on the others."""
    clip: tuple[int, ...] = (0,)
    """The frames that a row reads, oldest first, each as its steps of 1 / frame_hz before the row."""
    frames_per_row: int = 1
    batch: int = 1
    threads: int = 0
    """How many batches are encoded at once; one per core by default."""
    fitted_to: str = ""
    """Settings that vary by route or camera, such as the side of the wheel. They enter the cache key, not `method`."""
    decoder_for: Callable[[BinaryIO], Callable[[], HWAccel | None]] = lambda _: lambda: None
    """Chooses between the CPU and a GPU for decoding files like this one."""


def _spans(segment: Segment) -> list[tuple[Segment, str]]:
    """The segment with a digest of all that it gives. A bundle's long video is cut into minutes, which decode side by
    side."""
    with segment.open() as file:
        content = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[call-overload]
        cuts_s: list[float] = []
        if segment.logged_s is None:
            with suppress(VideoError), open_video(file) as (container, _):
                minutes = min(round((container.duration or 0) / av.time_base / _SPAN_S), _MAX_SPANS)
                cuts_s = [_SPAN_S * minute for minute in range(1, minutes)]
    if not cuts_s:
        return [(segment, f"{content} {segment.logged_s and sorted(segment.logged_s.items())}")]
    edges_s = itertools.pairwise([-math.inf, *cuts_s, math.inf])
    return [(replace(segment, start_s=start, end_s=end), f"{content} {start} {end}") for start, end in edges_s]


def _keys(digests: Sequence[str], extractor: Extractor) -> list[str]:
    # A clip near a segment's start also reads the segment before.
    before = ["", *digests] if len(extractor.clip) > 1 else [""] * len(digests)
    return [
        xxhash.xxh3_128_hexdigest(f"{ROWS_VERSION} {extractor.method} {extractor.fitted_to} {a} {b}".encode())
        for a, b in zip(before, digests, strict=False)
    ]


def _decoders(file: BinaryIO) -> int:
    """Enough to feed a GPU. On small frames more of them only fight over the interpreter."""
    with suppress(VideoError), open_video(file) as (_, stream):
        return min(cores(), _MAX_DECODERS, 1 + stream.codec_context.width * stream.codec_context.height // 50_000)
    return 1


def _clips(segments: Sequence[Segment], missing: set[int], extractor: Extractor) -> Generator[_Row, None, None]:
    needed = sorted(missing | {position - 1 for position in missing if position and len(extractor.clip) > 1})
    with segments[needed[0]].open() as file:
        decoders, decoder = _decoders(file), extractor.decoder_for(file)

    def prepared(position: int) -> Iterator[tuple[int, range, np.ndarray]]:
        scaler = VideoReformatter()
        for ticks, frame in sample(segments[position], extractor.frame_hz, decoder()):
            yield position, ticks, extractor.prepare(frame, scaler)

    # A decoder that can't put away its whole segment waits for the one before, and then only one runs at a time.
    # At over 2 frames a second, a model on the CPU is the slower side anyway.
    depth = (_SPAN_S + 4) * (extractor.frame_hz if extractor.batch > 1 else 2)
    recent: dict[int, tuple[int, np.ndarray]] = {}
    with closing(read_ahead(map(prepared, needed), decoders, depth)) as pictures:
        for position, ticks, picture in pictures:
            for tick in ticks:
                recent = {
                    k: held
                    for k, held in recent.items()
                    if 0 < tick - k <= extractor.clip[0] + extractor.frame_hz and held[0] >= position - 1
                }
                recent[tick] = position, picture
                clip = [tick - back for back in extractor.clip]
                if position in missing and tick % extractor.frames_per_row == 0 and all(k in recent for k in clip):
                    yield position, tick, [recent[k][1] for k in clip]


def _batches(rows: Iterator[_Row], size: int) -> Iterator[list[_Row]]:
    while batch := list(itertools.islice(rows, size)):
        yield batch


def _encode(
    segments: Sequence[Segment],
    files: list[Path],
    extractor: Extractor,
    guard: Guard,
    progress: Progress,
) -> None:
    def encode(batch: list[_Row]) -> list[tuple[int, int, np.ndarray]]:
        values = extractor.encode([clip for _, _, clip in batch])
        return [(position, tick, row) for (position, tick, _), row in zip(batch, values, strict=True)]

    def save(position: int, rows: list[tuple[int, int, np.ndarray]]) -> None:
        values = np.array([row for _, _, row in rows]).reshape(-1, extractor.width)
        with guard(), atomic(files[position]) as scratch, scratch.open("wb") as file:
            np.savez(file, ticks=np.array([tick for _, tick, _ in rows], np.int64), values=values)
        done.add(position)
        progress(len(files) - len(missing - done), len(files))

    missing = {position for position, file in enumerate(files) if not file.exists()}
    if not missing:
        return
    done: set[int] = set()
    with closing(_clips(segments, missing, extractor)) as clips:
        batches = _batches(clips, extractor.batch)
        rows = itertools.chain.from_iterable(ordered_map(encode, batches, extractor.threads or cores()))
        for position, own in itertools.groupby(rows, key=lambda row: row[0]):
            save(position, list(own))
    for position in missing - done:
        save(position, [])


def extract(
    segments: Sequence[Segment],
    extractor: Extractor,
    cache: Path,
    guard: Guard = nullcontext,
    progress: Progress = lambda _done, _all: None,
) -> tuple[np.ndarray, np.ndarray]:
    """The stamps and rows of one camera's segments, given in order.

    Each write to `cache` happens inside `guard()`.
    """
    spans = [span for own in ordered_map(_spans, segments, cores()) for span in own]
    files = [cache / f"{key}.npz" for key in _keys([digest for _, digest in spans], extractor)]
    _encode([span for span, _ in spans], files, extractor, guard, progress)
    ticks, values = [np.empty(0, np.int64)], [np.empty((0, extractor.width), np.float16)]
    for file in files:
        with np.load(file) as stored:
            if len(stored["ticks"]):
                ticks.append(stored["ticks"])
                values.append(stored["values"])
    # A segment's last frame is held for a moment; where the next segment has begun by then, its row counts.
    kept, rows = np.unique(np.concatenate(ticks)[::-1], return_index=True)
    return kept / extractor.frame_hz, np.concatenate(values)[::-1][rows]
