"""What the readers refuse. Each limit lies well above any real route; docs/recordings.md lists them."""

MIB = 2**20
GIB = 2**30

LOG_BYTES = 512 * MIB
"""One segment's log, packed or unpacked. A real one unpacks to tens of MiB."""
MESSAGE_BYTES = 8 * MIB
LOG_EVENTS = 1_000_000
LOG_FRAMES = 2_000_000
"""CAN frames in one segment. Three saturated buses carry under a million a minute."""
LOG_VALUES = 50_000_000
"""Signal values in one segment's frames. A real minute has about a million."""
TABLE_BYTES = 2 * GIB
"""One CSV file."""
TABLE_ROWS = 10_000_000
ARRAY_BYTES = 64 * MIB
"""One array of a comma2k19 segment."""
CAN_FILE_BYTES = 16 * GIB
"""One file of a CAN logger."""
MF4_BYTES = 2 * GIB
"""An MF4 file is read whole."""
ARCHIVE_MEMBERS = 200_000
ARCHIVE_RATIO = 200
"""How many times its own size an archive or a packed CAN logger's file may unpack to, beyond RATIO_ALLOWANCE."""
RATIO_ALLOWANCE = 256 * MIB
FOLDER_DEPTH = 64


def size_text(size: int) -> str:
    return f"{size // GIB} GiB" if size >= GIB else f"{size // MIB} MiB"


def unpacked_limit(packed_size: int) -> int:
    return RATIO_ALLOWANCE + ARCHIVE_RATIO * packed_size
