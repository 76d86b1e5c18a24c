"""The little that is read from a recording before its contributor has consented: whose it is, and what kind."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache

from baton_assets.recordings import limits
from baton_assets.recordings.compression import head
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import open_file

LFS_POINTER = "it is a Git LFS pointer, and not the file itself; run `git lfs pull`"
_SEPARATORS = ",;\t|"
_OTHER_BYTES = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_METADATA_KEYS = ("dongle_id", "route_id", "car_model", "initData.version", "initData.deviceType")


def device_id(text: str | None) -> str | None:
    """The id in lower case. None for the name that all unregistered devices share, and for text that is no id."""
    device = (text or "").strip().lower()
    return device if re.fullmatch(r"[\w-]{1,64}", device) and device not in ("unregistereddevice", "unknown") else None


def is_lfs_pointer(file: SourceFile) -> bool:
    return file.size < 1024 and first_bytes(file, 32).startswith(b"version https://git-lfs")


@lru_cache(maxsize=1)  # Several formats ask for one file's in a row.
def first_text(file: SourceFile) -> str:
    start = first_bytes(file, 2**16)
    return start.decode(json.detect_encoding(start), "replace").replace("\r\n", "\n").replace("\r", "\n")


def first_lines(text: str) -> list[str]:
    """The lines that may be a table's header, which can stand below a title."""
    return [line for line in text[: 2**16].split("\n", 200)[:200] if line][:100]


def column_key(name: str) -> str:
    """What spellings of one column's name share, whatever their letter case, spaces and encoding."""
    return _letters_and_digits(name) or name.strip(' "')


def column_keys(line: str, separators: str = _SEPARATORS) -> list[str]:
    return [column_key(cell) for cell in re.split(f"[{separators}]", line)]


def header_line(text: str, keys: Iterable[str]) -> str | None:
    """The first line that names all these columns."""
    wanted, lines = set(keys), first_lines(text)
    # Most tables are of another format, which one search of all their lines shows far sooner than splitting each.
    everything = _letters_and_digits("".join(lines))
    if not all(_letters_and_digits(key) in everything for key in wanted):
        return None
    return next((line for line in lines if wanted <= set(column_keys(line))), None)


def _letters_and_digits(text: str) -> str:
    return text.lower().encode("ascii", "ignore").translate(None, _OTHER_BYTES).decode()


def bundle_metadata(file: SourceFile) -> dict[str, str] | None:
    """The keys that Baton uses, which may be nested or dotted; None if the file is no JSON object."""
    try:
        found = json.loads(first_bytes(file, min(file.size, 4 * limits.MIB)))
    except (ValueError, RecursionError):
        return None
    if not isinstance(found, dict):
        return None
    if isinstance(nested := found.get("initData"), dict):
        found |= {f"initData.{key}": value for key, value in nested.items()}
    return {key: found[key] for key in _METADATA_KEYS if isinstance(found.get(key), str)}


def first_bytes(file: SourceFile, size: int) -> bytes:
    """Empty if the file can't be read; decoding it will say why."""
    try:
        with open_file(file) as opened:
            return head(opened, size)
    except RecordingError:
        return b""
