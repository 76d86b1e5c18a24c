"""A recording's free text, cut down to what may be published: its car, software and kind of device."""

import re
from datetime import UTC, datetime
from functools import cache

import numpy as np

DEVICE_TYPES = ("neo", "chffrAndroid", "chffrIos", "tici", "pc", "tizi", "mici")
_PLAUSIBLE_UNIX_S = (1.42e9, 4.1e9)


def known_car(name: str | None) -> str | None:
    """opendbc's current name for the car, however an old version or a folder spells it."""
    return _cars().get(_spelling(name)) if name else None


def vehicle_model(name: str | None) -> str | None:
    """A name that opendbc doesn't know is kept, unless it could hold a VIN, a device id or a path."""
    name = (name or "").strip()
    is_harmless = re.fullmatch(r"[\w ().&+-]{1,64}", name, re.ASCII) and not re.search(r"[A-Za-z0-9]{16}", name)
    return known_car(name) or (name if is_harmless else None)


def software(version: str | None) -> str | None:
    """The number alone: forks append branch names, and their owners' names."""
    match = re.search(r"(?<![0-9A-Za-uw-z])\d{1,4}(\.\d{1,4}){1,3}(?!\d)(-release\b)?", version or "", re.ASCII)
    return match[0] if match else None


def device_type(name: str | None) -> str | None:
    return name if name in DEVICE_TYPES else None


def started_at(time_s: np.ndarray, unix_s: np.ndarray) -> datetime | None:
    """The date at time 0, by the median fix, since a receiver's first ones can be stale."""
    starts = unix_s - time_s
    starts = starts[(starts > _PLAUSIBLE_UNIX_S[0]) & (starts < _PLAUSIBLE_UNIX_S[1])]
    return datetime.fromtimestamp(round(float(np.median(starts)), 3), UTC) if len(starts) else None


def _spelling(name: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")


@cache
def _cars() -> dict[str, str]:
    from opendbc.car.fingerprints import MIGRATION
    from opendbc.car.values import PLATFORMS

    return {_spelling(old): str(new) for old, new in MIGRATION.items()} | {name: name for name in map(str, PLATFORMS)}
