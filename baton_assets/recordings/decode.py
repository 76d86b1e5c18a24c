"""One route, from the files that were found to its tables."""

from importlib import import_module
from pathlib import Path

from baton_assets.recordings.source import Decoded, RecordingError, Source
from baton_assets.recordings.storage import as_it_is_now, vanished

# Imported on first use, so that a process pays only for the formats that it meets.
_READERS = {
    "log": ("logs.route", "decode_logs"),
    "bundle": ("bundles.route", "decode_bundle"),
    "comma2k19": ("comma2k19", "decode_comma2k19"),
    "candump": ("candump", "decode_candump"),
}


def decode(source: Source, folder: Path, threads: int) -> Decoded:
    """Write each of ROUTE_TABLES into the empty `folder`. The bytes don't depend on `threads`."""
    if source.fault:
        raise RecordingError(source.fault)
    for file in source.files:
        if as_it_is_now(file) is None:
            raise vanished(file)
    module, reader = _READERS[source.format]
    return getattr(import_module(f"{__package__}.{module}"), reader)(source, folder, max(threads, 1))
