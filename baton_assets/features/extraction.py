"""Running a model over a route's video, segment by segment, and remembering each segment's rows.

The row stamped t is a function of the frames up to t alone. Its segment's rows are cached under a hash of all that
they read, so a stopped run resumes, and a route that grows encodes only its new segments.
"""

import hashlib
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import xxhash
from av.video.reformatter import VideoReformatter

from baton_assets.support.pool import cores
from baton_assets.support.prefetch import ordered_map, read_ahead
from baton_assets.video.reading import VideoError, open_video
from baton_assets.video.sampling import Segment, sample
from baton_models.support.files import atomic

REVISION = 1
"""Raised whenever the same video and weights would give other rows."""
_MAX_DECODERS = 24
_SEGMENT_S = 64

Clip = list[np.ndarray]
Guard = Callable[[], AbstractContextManager[object]]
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
    clip_frames: int = 1
    frames_per_row: int = 1
    batch: int = 1
    threads: int = 0
    """How many batches are encoded at once; one per core by default."""
    fitted_to: str = ""
    """What it was told of this one route. Rows of different routes stay comparable whatever it says."""


def _digest(segment: Segment) -> str:
    with segment.open() as file:
        content = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[call-overload]
    return f"{content} {segment.logged_s and sorted(segment.logged_s.items())}"


def _keys(segments: Sequence[Segment], extractor: Extractor) -> list[str]:
    digests = list(ordered_map(_digest, segments, cores()))
    # A clip near a segment's start also reads the segment before.
    before = ["", *digests] if extractor.clip_frames > 1 else [""] * len(digests)
    return [
        xxhash.xxh3_128_hexdigest(f"{REVISION} {extractor.method} {extractor.fitted_to} {a} {b}".encode())
        for a, b in zip(before, digests, strict=False)
    ]


def _pictures(position: int, segment: Segment, extractor: Extractor) -> Iterator[tuple[int, range, np.ndarray]]:
    scaler = VideoReformatter()
    for ticks, frame in sample(segment, extractor.frame_hz):
        yield position, ticks, extractor.prepare(frame, scaler)


def _decoders(segment: Segment) -> int:
    """Enough to feed a GPU. On small frames more of them only fight over the interpreter."""
    with suppress(VideoError), segment.open() as file, open_video(file) as (_, stream):
        return min(cores(), _MAX_DECODERS, 1 + stream.codec_context.width * stream.codec_context.height // 50_000)
    return 1


def _clips(segments: Sequence[Segment], missing: set[int], extractor: Extractor) -> Generator[_Row, None, None]:
    needed = sorted(missing | {position - 1 for position in missing if position and extractor.clip_frames > 1})
    sources = (_pictures(position, segments[position], extractor) for position in needed)
    # A decoder that can't put away its whole segment waits for the one before, and then only one runs at a time.
    # At over 2 frames a second, a model on the CPU is the slower side anyway.
    depth = _SEGMENT_S * (extractor.frame_hz if extractor.batch > 1 else 2)
    recent: dict[int, tuple[int, np.ndarray]] = {}
    with closing(read_ahead(sources, _decoders(segments[needed[0]]), depth)) as pictures:
        for position, ticks, picture in pictures:
            for tick in ticks:
                recent = {
                    k: held
                    for k, held in recent.items()
                    if 0 < tick - k < 2 * extractor.clip_frames and held[0] >= position - 1
                }
                recent[tick] = position, picture
                clip = range(tick - extractor.clip_frames + 1, tick + 1)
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
    progress: Callable[[int], object],
) -> None:
    def encode(batch: list[_Row]) -> list[tuple[int, int, np.ndarray]]:
        values = extractor.encode([clip for _, _, clip in batch])
        return [(position, tick, row) for (position, tick, _), row in zip(batch, values, strict=True)]

    def save(position: int, rows: list[tuple[int, int, np.ndarray]]) -> None:
        values = np.array([row for _, _, row in rows]).reshape(-1, extractor.width)
        with guard(), atomic(files[position]) as scratch, scratch.open("wb") as file:
            np.savez(file, ticks=np.array([tick for _, tick, _ in rows], np.int64), values=values)
        progress(1)

    missing = {position for position, file in enumerate(files) if not file.exists()}
    progress(len(files) - len(missing))
    if not missing:
        return
    done = set()
    with closing(_clips(segments, missing, extractor)) as clips:
        batches = _batches(clips, extractor.batch)
        rows = itertools.chain.from_iterable(ordered_map(encode, batches, extractor.threads or cores()))
        for position, own in itertools.groupby(rows, key=lambda row: row[0]):
            save(position, list(own))
            done.add(position)
    for position in missing - done:
        save(position, [])


def extract(
    segments: Sequence[Segment],
    extractor: Extractor,
    cache: Path,
    guard: Guard = nullcontext,
    progress: Callable[[int], object] = int,
) -> tuple[np.ndarray, np.ndarray]:
    """The stamps and rows of one camera's segments, given in order.

    Each write to `cache` happens inside `guard()`, and `progress` is told of finished segments.
    """
    files = [cache / f"{key}.npz" for key in _keys(segments, extractor)]
    _encode(segments, files, extractor, guard, progress)
    ticks, values = [np.empty(0, np.int64)], [np.empty((0, extractor.width), np.float16)]
    for file in files:
        with np.load(file) as stored:
            if len(stored["ticks"]):
                ticks.append(stored["ticks"])
                values.append(stored["values"])
    # A segment's last frame is held for a moment; where the next segment has begun by then, its row counts.
    kept, rows = np.unique(np.concatenate(ticks)[::-1], return_index=True)
    return kept / extractor.frame_hz, np.concatenate(values)[::-1][rows]
