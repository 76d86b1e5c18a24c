"""About a minute of a recording, in terms that no longer depend on its format or openpilot's version."""

from dataclasses import dataclass, field, replace

import numpy as np

from baton_assets.recordings.can.frames import NO_FRAMES, Frames
from baton_assets.recordings.rows import Rows
from baton_assets.recordings.source import SourceFile


@dataclass
class Chunk:
    file: SourceFile
    topics: dict[str, Rows] = field(default_factory=dict)
    """Ordered rows, by the names that `streams` joins."""
    frames: Frames = NO_FRAMES
    videos: dict[str, Rows] = field(default_factory=dict)
    """By role, each frame's `segment` and `frame`, at the time when it was taken."""
    facts: dict[str, str] = field(default_factory=dict)
    """`car`, `software`, `device` and `device_type`, as the recording words them."""
    marks: tuple[str, ...] = ()
    fault: str | None = None
    """What is wrong with the file, if it isn't whole."""
    counts: dict[str, int] = field(default_factory=dict)
    """What was lost or skipped, in words that follow the count. Words that are a `Remark` tell of no loss."""

    def before(self, end: int) -> "Chunk":
        topics = {name: rows.take(rows.time < end) for name, rows in self.topics.items()}
        videos = {role: rows.take(rows.time < end) for role, rows in self.videos.items()}
        return replace(
            self, topics=topics, videos=videos, frames=self.frames.take(np.flatnonzero(self.frames.time < end))
        )

    @property
    def start(self) -> int | None:
        times = [self.frames.time, *(rows.time for rows in (*self.topics.values(), *self.videos.values()))]
        return min((int(time[0]) for time in times if len(time)), default=None)
