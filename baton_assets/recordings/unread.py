"""Why a file that looks like a recording is read by no format."""

import re

from baton_assets.recordings import headers, layouts
from baton_assets.recordings.column_map import FILE_NAME, ColumnMap
from baton_assets.recordings.source import SourceFile
from baton_assets.recordings.storage import open_file

_OTHER_RECORDER = re.compile(rf".+\.(bag|mcap|db3|mdf|pcap|pcapng|vsb|tdms|mfc|mfe|mfm){layouts.PACKED}")
_OTHER_ARCHIVE = re.compile(r".+\.(7z|rar)")
_NAMED_CANDUMP = re.compile(rf"(candump[^.]*(\.(log|txt|dump))?|.+\.candump){layouts.PACKED}")
_TABLE = re.compile(rf".+\.(csv|tsv){layouts.PACKED}")
_LOG = re.compile(rf".+\.(log|asc){layouts.PACKED}")
_TIME = re.compile(r"t|ts|.*time.*")
_DRIVING = re.compile(r".*(speed|velocity|vego|steer).*")
_FRAME = re.compile(r"(can|arbitration|message|msg|frame)id|dlc")


def why_unread(file: SourceFile, parts: tuple[str, ...], columns: ColumnMap | None) -> str | None:
    """None for a file that doesn't look like a recording. Raises RecordingError if it may be one, and won't open."""
    name = parts[-1].lower()
    if _OTHER_RECORDER.fullmatch(name):
        return "Baton doesn't read this kind of recording; export it to a format that docs/recordings.md lists"
    if _OTHER_ARCHIVE.fullmatch(name):
        return "Baton doesn't open this kind of archive; unpack it"
    is_table = _TABLE.fullmatch(name) and not name.startswith("localization.")
    if is_table or _LOG.fullmatch(name):
        with open_file(file):
            pass
    is_expected = columns or layouts.route_in("/".join(parts[-2:-1]))
    might_be_one = is_expected if is_table else _LOG.fullmatch(name)
    if might_be_one and headers.is_lfs_pointer(file):
        return headers.LFS_POINTER
    if _NAMED_CANDUMP.fullmatch(name):
        return "it is named like candump's output, but doesn't start with CAN frames"
    return _why_table_is_unread(headers.first_text(file), columns) if is_table else None


def _why_table_is_unread(text: str, columns: ColumnMap | None) -> str | None:
    mapped = {headers.column_key(one.column) for one in columns.root.values()} if columns else set()
    for line in headers.first_lines(text):
        keys = set(headers.column_keys(line))
        if columns and len(keys & mapped) > 1:
            needed = (columns.root[name].column for name in ("time_s", "vEgo"))
            absent = " and ".join(repr(name) for name in needed if headers.column_key(name) not in keys)
            return f"its header lacks the column {absent} that the column map names"
        # A table with a route id, as the benchmark's own have, describes drives and is no recording.
        if len(keys) > 2 and any(map(_TIME.fullmatch, keys)) and not keys & {"routeid", "windowid"}:
            if any(map(_FRAME.fullmatch, keys)):
                return "it looks like CAN frames, but in neither SavvyCAN's nor libpanda's columns"
            if any(map(_DRIVING.fullmatch, keys)):
                return f"it looks like a drive; name its columns with --columns FILE, or in a {FILE_NAME} beside it"
    return None
