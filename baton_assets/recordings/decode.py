"""One route, from the files that were found to its tables."""

from pathlib import Path
from pkgutil import resolve_name

from baton_assets.recordings.companions import companions_note
from baton_assets.recordings.formats import format_named, signal_files
from baton_assets.recordings.headers import LFS_POINTER, is_lfs_pointer
from baton_assets.recordings.source import UNREAD, Decoded, RecordingError, Source
from baton_assets.recordings.storage import as_it_is_now, vanished


def decode(source: Source, folder: Path, threads: int) -> Decoded:
    """Write each of ROUTE_TABLES into the empty `folder`. The bytes don't depend on `threads`."""
    if source.fault:
        raise RecordingError(source.fault)
    reader = resolve_name(format_named(source.format).reader)
    unread = [file for file in source.files if file.role.startswith(UNREAD)]
    files = [file for file in source.files if not file.role.startswith(UNREAD)]
    for file in files:
        if as_it_is_now(file) is None:
            raise vanished(file)
    pointers = set(filter(is_lfs_pointer, files))
    readable = source.model_copy(update={"files": tuple(file for file in files if file not in pointers)})
    if pointers and not signal_files(readable):
        first = next(file for file in (*signal_files(source), *files) if file in pointers)
        raise RecordingError(f"{first.label}: {LFS_POINTER}")
    decoded: Decoded = reader(readable, folder, max(threads, 1))
    notes = [*decoded.notes]
    if pointers:
        roles = ", ".join(sorted({file.role.partition(":")[0] for file in pointers}))
        notes.append(f"{len(pointers)} files ({roles}) are Git LFS pointers, and were left out; run `git lfs pull`")
    remarks = (*decoded.remarks, companions_note(unread)) if unread else decoded.remarks
    return decoded.model_copy(update={"notes": tuple(notes), "remarks": remarks})
