"""The digest of a recording's bytes, which identifies a route that lacks a device id or a route name."""

from typing import NamedTuple

import xxhash

from baton_assets.recordings import limits
from baton_assets.recordings.formats import signal_files
from baton_assets.recordings.source import RecordingError, Source, SourceFile
from baton_assets.recordings.storage import open_file

TELLING_BYTES = 2048
"""A smaller file, such as a header with no rows, may be the same in two recordings."""


class Content(NamedTuple):
    size: int
    """How many bytes the digest covers."""
    digest: str


def signal_file(source: Source) -> SourceFile:
    """The first file that holds the vehicle's signals; of a route without one, its first file."""
    return next(iter(signal_files(source)), source.files[0])


def content_of(source: Source, size: int | None = None) -> Content:
    """The digest of its signal file as stored. With `size`, of only so many bytes, to recognise a file that has grown.

    Raises RecordingError if the file can't be read, or is blank as after a power cut: blank files are all alike.
    """
    digest, done = xxhash.xxh3_128(), 0
    with open_file(signal_file(source)) as opened:
        while block := opened.read(limits.MIB if size is None else min(limits.MIB, size - done)):
            if not done and len(set(block[:TELLING_BYTES])) == 1:
                raise RecordingError(f"{signal_file(source).label}: it starts with nothing but one repeated byte")
            digest.update(block)
            done += len(block)
    return Content(done, digest.hexdigest())
