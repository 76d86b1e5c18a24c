"""The device that a log names. It is read before its contributor has consented, since it tells who that is."""

from functools import lru_cache
from itertools import islice

import capnp

from baton_assets.recordings import headers, limits
from baton_assets.recordings.logs.schema import Event
from baton_assets.recordings.source import SourceFile


@lru_cache(maxsize=2**14)  # The inbox is listed every minute. A file that changes has another size or time.
def log_device(file: SourceFile) -> str | None:
    """`initData.dongleId`, and nothing else of `initData`: its parameters hold tokens and keys."""
    for size in (limits.MIB // 4, limits.MESSAGE_BYTES):
        start = headers.first_bytes(file, size)
        try:
            for event in islice(Event.read_multiple_bytes(start[: len(start) // 8 * 8]), 8):
                if event.which() == "initData":
                    return headers.device_id(event.initData.dongleId)
            return None
        except (capnp.KjException, UnicodeDecodeError):
            if len(start) < size:
                break
    return None
