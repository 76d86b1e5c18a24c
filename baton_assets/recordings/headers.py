"""The little that is read from a recording before its contributor has consented: whose it is, and what kind."""

import json
import re
from functools import lru_cache
from itertools import islice

from baton_assets.recordings import limits
from baton_assets.recordings.compression import head
from baton_assets.recordings.source import RecordingError, Source, SourceFile
from baton_assets.recordings.storage import open_file

_METADATA_KEYS = ("dongle_id", "route_id", "car_model", "initData.version", "initData.deviceType")
_CANDUMP_LINE = re.compile(rb"^\s*(\([\d.]+\)\s+)?\w+\s+[0-9A-Fa-f]{3,8}(#|\s+\[\d+\])", re.MULTILINE)


def device_id(text: str | None) -> str | None:
    """Every unregistered device goes by one name, which tells nobody apart."""
    device = (text or "").strip().lower()
    return device if re.fullmatch(r"[\w-]{1,64}", device) and device not in ("unregistereddevice", "unknown") else None


@lru_cache(maxsize=2**14)  # The inbox is listed every minute. A file that changes has another size or time.
def log_device(file: SourceFile) -> str | None:
    """`initData.dongleId`, and nothing else of `initData`: its parameters hold tokens and keys."""
    import capnp

    from baton_assets.recordings.logs.schema import Event

    for size in (limits.MIB // 4, limits.MESSAGE_BYTES):
        start = _head(file, size)
        try:
            for event in islice(Event.read_multiple_bytes(start[: len(start) // 8 * 8]), 8):
                if event.which() == "initData":
                    return device_id(event.initData.dongleId)
            return None
        except (capnp.KjException, UnicodeDecodeError):
            if len(start) < size:
                break
    return None


def device_behind(source: Source) -> str | None:
    """The device id of a recording that is filed under a name such as driver_5."""
    return source.device_id if source.label else None


def is_candump(file: SourceFile) -> bool:
    return bool(_CANDUMP_LINE.search(_head(file, 1024).removeprefix(b"\xef\xbb\xbf")))


def bundle_metadata(file: SourceFile) -> dict[str, str] | None:
    """The keys that Baton uses, which may be nested or dotted; None if the file is no JSON object."""
    try:
        found = json.loads(_head(file, min(file.size, 4 * limits.MIB)))
    except (ValueError, RecursionError):
        return None
    if not isinstance(found, dict):
        return None
    if isinstance(nested := found.get("initData"), dict):
        found |= {f"initData.{key}": value for key, value in nested.items()}
    return {key: found[key] for key in _METADATA_KEYS if isinstance(found.get(key), str)}


def _head(file: SourceFile, size: int) -> bytes:
    """Empty if the file can't be read; decoding it will say why."""
    try:
        with open_file(file) as opened:
            return head(opened, size)
    except RecordingError:
        return b""
