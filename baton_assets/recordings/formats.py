"""The recording formats, one record each. Finding, decoding and the manual's table all follow from these.

Another package adds a format by naming its record under the entry point `baton.formats`.
"""

import re
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points

from baton_assets.recordings import layouts
from baton_assets.recordings.headers import header_line
from baton_assets.recordings.layouts import Found, one_file
from baton_assets.recordings.source import RecordingError, Source, SourceFile

SAVVYCAN_COLUMNS = ("timestamp", "id", "len", "d1")
LIBPANDA_COLUMNS = ("time", "bus", "messageid", "message", "messagelength")


@dataclass(frozen=True)
class Format:
    name: str
    """Stored with each of its routes, so it never changes."""
    title: str
    files: str
    """With the title, its row in the manual."""
    place: Callable[[tuple[str, ...]], Found | None]
    """From the parts of a file's path: which route the file belongs to, and as what. None if it is of no route."""
    reader: str
    """`module:function` of what decodes a route. It is imported at first use, and called as `decode` is."""
    starts: Callable[[str], object] | None = None
    """Where a file's name leaves doubt: whether a file that starts with this text is of the format."""
    signal_roles: tuple[str, ...] = (layouts.SIGNALS,)
    """The roles of the files that hold the vehicle's signals. What follows a colon in a role only tells files apart."""
    is_route: Callable[[Set[str], bool], bool] | None = None
    """Given the roles found in one place, and whether its path names a route: are they more than stray files?"""


_CANDUMP_LINE = re.compile(r"(?m)^ *(\([\d. :-]+\)\s+)?[\w.-]+\s+([RT]X . . +)?[0-9A-Fa-f]{3,8}(#|\s+[\[{]\w\w?[\]}])")
_READERS = "baton_assets.recordings"
MAPPED = Format(
    "mapped",
    "any lab's wide CSV",
    "`.csv`, `.tsv` or `.txt`, with a [column map](#wide-csv-files)",
    one_file(*layouts.TABLE_SUFFIXES),
    f"{_READERS}.wide.route:decode_mapped",
    lambda text: False,
)
"""Discovery replaces its `starts`, since only a column map says which header such a file has."""
BUILT_IN = (
    Format(
        "log",
        "openpilot 0.7 to 0.11, and forks",
        "`rlog` or `qlog` for each one-minute segment, with its videos",
        layouts.log_file,
        f"{_READERS}.logs.route:decode_logs",
        signal_roles=("rlog", "qlog"),
    ),
    Format(
        "comma2k19",
        "comma2k19",
        "`processed_log/` for each segment, with `video.hevc`",
        layouts.comma2k19_file,
        f"{_READERS}.comma2k19:decode_comma2k19",
        signal_roles=("can_data",),
        is_route=lambda roles, is_named: roles != {"fcamera"},
    ),
    Format(
        "bundle",
        "the BATON authors' CSV bundles",
        "`vehicle_dynamics.csv`, with the other streams' files and videos",
        layouts.bundle_file,
        f"{_READERS}.bundles.route:decode_bundle",
        signal_roles=("vehicle_dynamics",),
        is_route=lambda roles, is_named: (
            "vehicle_dynamics" in roles or len(roles & set(layouts.BUNDLE_TABLES)) > (not is_named)
        ),
    ),
    Format(
        "candump",
        "candump",
        "`.log`, `.txt`, `.dump`, `.candump` or `candump*`, in any style that has times",
        layouts.candump_file,
        f"{_READERS}.loggers.candump:read_candump",
        lambda text: _CANDUMP_LINE.search(re.sub(r"\x1b\[[\d;]*m", "", text[:4096])),
        signal_roles=("candump",),
    ),
    Format(
        "asc",
        "Vector ASC",
        "`.asc`",
        one_file(".asc"),
        f"{_READERS}.loggers.python_can:read_asc",
        re.compile(r"(?im)^ *base +(hex|dec)|^ *\d+[.,]\d+\s.*\s[RT]x\s").search,
    ),
    Format("blf", "Vector BLF", "`.blf`", one_file(".blf"), f"{_READERS}.loggers.python_can:read_blf"),
    Format("trc", "PEAK TRC", "`.trc`", one_file(".trc"), f"{_READERS}.loggers.python_can:read_trc"),
    Format(
        "mf4",
        "ASAM MF4",
        "`.mf4` with raw CAN frames; needs the `mf4` extra",
        one_file(".mf4"),
        f"{_READERS}.loggers.python_can:read_mf4",
    ),
    Format(
        "savvycan",
        "SavvyCAN",
        "`.csv` with `Time Stamp`, `ID`, `LEN` and `D1`",
        one_file(*layouts.TABLE_SUFFIXES),
        f"{_READERS}.loggers.csv_files:read_savvycan",
        partial(header_line, keys=SAVVYCAN_COLUMNS),
    ),
    Format(
        "libpanda",
        "libpanda",
        "`.csv` with `Time`, `Bus`, `MessageID`, `Message` and `MessageLength`",
        one_file(*layouts.TABLE_SUFFIXES),
        f"{_READERS}.loggers.csv_files:read_libpanda",
        partial(header_line, keys=LIBPANDA_COLUMNS),
    ),
    Format(
        "openlka",
        "OpenLKA",
        "`.csv` with its columns; the files in a route's folder are one route",
        layouts.clip_file,
        f"{_READERS}.wide.route:decode_openlka",
        partial(header_line, keys=("time", "vego", "oplatenable", "accenable")),
    ),
    MAPPED,
)


@cache
def formats() -> dict[str, Format]:
    """By name, in the order in which they are tried on a file. Other packages' come after Baton's own."""
    found = {format.name: format for format in BUILT_IN}
    for point in sorted(entry_points(group="baton.formats"), key=lambda point: point.name):
        format = point.load()
        if not isinstance(format, Format) or format.name in found:
            raise RecordingError(f"{point.value}: an entry of baton.formats must be a Format with a name of its own")
        found[format.name] = format
    return found


def format_named(name: str) -> Format:
    if name not in formats():
        raise RecordingError(f"the package that reads the format {name!r} is not installed")
    return formats()[name]


def signal_files(source: Source) -> list[SourceFile]:
    """Those of a source's files that hold the vehicle's signals."""
    roles = formats()[source.format].signal_roles if source.format in formats() else ()
    return [file for file in source.files if file.role.partition(":")[0] in roles]
