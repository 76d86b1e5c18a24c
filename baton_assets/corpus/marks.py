"""A recording's marks, by which it is known under any name, without making a route of it."""

from contextlib import suppress

from baton_assets.home.folder import Home
from baton_assets.recordings.content import TELLING_BYTES, content_of, signal_file
from baton_assets.recordings.source import RecordingError, Source
from baton_models.support.files import scratch_folder


def find_marks(home: Home, source: Source) -> tuple[str, ...]:
    """Read a recording for its marks, and keep nothing else of it. An unreadable one has only its file's."""
    from baton_assets.recordings.decode import decode  # The readers are slow to load, and seldom needed here.

    with home.writing(), suppress(RecordingError), scratch_folder(home.drafts / "marks") as scratch:
        return (*decode(source, scratch, 1).marks, *file_mark(source))
    return file_mark(source)


def file_mark(source: Source) -> tuple[str, ...]:
    """By this a copy is known before it is decoded, even one that has lost its device id."""
    with suppress(RecordingError):
        return (content_of(source).digest,) if signal_file(source).size >= TELLING_BYTES else ()
    return ()
