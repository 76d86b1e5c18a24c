"""One log file as columns. It passes through a buffer of fixed size, so no file can claim more memory."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from baton_assets.recordings import limits
from baton_assets.recordings.can.frames import Frames
from baton_assets.recordings.compression import fill, unpacked
from baton_assets.recordings.logs import wire
from baton_assets.recordings.logs.events import PROGRAMS, TEXTS
from baton_assets.recordings.logs.fields import KINDS, slot
from baton_assets.recordings.logs.schema import Event, log
from baton_assets.recordings.rows import Rows
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import open_file, refuse_over

_BATCH_EVENTS = 2**15
_UNKNOWN_KIND = len(KINDS)
_FORK_KINDS = [kind for name, kind in KINDS.items() if name.startswith("fork")]
_TEXT_SLOTS = {
    event: {name: slot(Event.schema.fields[event].schema, name) for name in names} for event, names in TEXTS.items()
}
_ADDRESS_BIT, _BUS_BIT = 32 * slot(log.CanData.schema, "address"), 8 * slot(log.CanData.schema, "src")


@dataclass
class Log:
    """The events that Baton reads, in the file's order and a batch at a time."""

    events: dict[str, list[Rows]] = field(default_factory=lambda: defaultdict(list))
    frames: list[Frames] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    messages: int = 0
    list_items: int = 0
    of_forks: int = 0
    unknown: int = 0
    """Events of kinds that are newer than the schema."""
    broken: int = 0
    ending: str | None = None
    """How the file ends, unless it ends well."""


def read_log(file: SourceFile) -> Log:
    refuse_over(file, file.size, limits.LOG_BYTES)
    found = Log()
    words = np.empty(limits.MESSAGE_BYTES // 8, np.int64)
    buffer = words.data.cast("B")
    held = total = 0
    with open_file(file) as opened:
        stream = unpacked(opened)
        while True:
            size, is_damaged = fill(stream, buffer[held:])
            held, total = held + size, total + size
            refuse_over(file, total, limits.LOG_BYTES)
            used, ending = _read_messages(words[: held // 8], found, file)
            if ending == wire.DAMAGED or is_damaged or held < len(buffer):
                break
            held -= 8 * used
            words[: len(words) - used] = words[used:]
    if ending == wire.DAMAGED:
        found.ending = "is damaged" if found.messages else "is not an openpilot log"
    elif is_damaged or held > 8 * used:
        found.ending = "is cut off or damaged"
    elif not total:
        found.ending = "is cut off or damaged" if file.size > 16 else "is empty"
    return found


def _read_messages(words: np.ndarray, found: Log, file: SourceFile) -> tuple[int, int]:
    """Add every whole message to `found`. Gives the words that they took, and what follows them."""
    events = np.empty((_BATCH_EVENTS, wire.STRUCT_COLUMNS), np.int64)
    times, kinds = np.empty(_BATCH_EVENTS, np.int64), np.empty(_BATCH_EVENTS, np.uint16)
    at, ending = 0, wire.WHOLE
    while at < len(words) and ending == wire.WHOLE:
        count, broken, used, ending = wire.index_events(words[at:], events, times, kinds)
        found.messages += count + broken
        found.broken += broken
        if found.messages > limits.LOG_EVENTS:
            raise RecordingError(f"{file.label}: refused: it has over the limit of {limits.LOG_EVENTS:,} events")
        _read_events(words[at:], events, times, kinds[:count], found, file)
        at += used
    return at, ending


def _read_events(
    words: np.ndarray, events: np.ndarray, times: np.ndarray, kinds: np.ndarray, found: Log, file: SourceFile
) -> None:
    counts = np.bincount(np.minimum(kinds, _UNKNOWN_KIND), minlength=_UNKNOWN_KIND + 1)
    found.of_forks += int(counts[_FORK_KINDS].sum())
    found.unknown += int(counts[_UNKNOWN_KIND])
    for name in ("can", "carParams", *PROGRAMS):
        if not counts[KINDS[name]]:
            continue
        rows = np.flatnonzero(kinds == KINDS[name])
        structs, time = events.take(rows, axis=0), times[rows]
        for text, at in _TEXT_SLOTS.get(name, {}).items():
            start, end = wire.text_span(words, structs, at)
            found.texts.setdefault(
                text, words.view(np.uint8)[start:end][:256].tobytes().decode("ascii", "replace").strip("\0")
            )
        if name == "can":
            structs, time, sizes = _sound_lists(words, structs, time, found, file)
            *frames, digest = wire.can_frames(words, structs, sizes.sum(), _ADDRESS_BIT, _BUS_BIT)
            found.frames.append(Frames(time, sizes, digest, *frames))
        elif program := PROGRAMS.get(name):
            if program.is_list:
                structs, time, sizes = _sound_lists(words, structs, time, found, file)
                structs, time = wire.list_items(words, structs, sizes.sum()), np.repeat(time, sizes)
            values, is_broken = wire.gather(words, structs, program.steps, program.leaves)
            batch = Rows(time, dict(zip(program.columns, values, strict=True)))
            found.broken += int(is_broken.sum())
            found.events[name].append(batch.take(~is_broken) if is_broken.any() else batch)


def _sound_lists(
    words: np.ndarray, structs: np.ndarray, time: np.ndarray, found: Log, file: SourceFile
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sizes = wire.list_sizes(words, structs)
    found.broken += int((sizes < 0).sum())
    kept = sizes > 0
    found.list_items += int(sizes[kept].sum())
    if found.list_items > limits.LOG_FRAMES:
        raise RecordingError(f"{file.label}: refused: it has over the limit of {limits.LOG_FRAMES:,} CAN frames")
    return structs[kept], time[kept], sizes[kept]
