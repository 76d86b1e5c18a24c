"""What a file's path says of it: its device, route, segment and role."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from baton_assets.recordings.facts import known_car
from baton_assets.recordings.source import DEVICE_ID, ROUTE_NAME, SourceFile

BUNDLE_TABLES = ("vehicle_dynamics", "planning", "radar", "driver_state", "imu", "gps")
BUNDLE_FILES = (*BUNDLE_TABLES, "forecast")
"""The authors' bundles have no forecast, and that name alone makes no folder a bundle."""
COMMA2K19_ARRAYS = {
    "processed_log/CAN/raw_can/t": "can_time",
    "processed_log/CAN/raw_can/address": "can_address",
    "processed_log/CAN/raw_can/data": "can_data",
    "processed_log/CAN/raw_can/src": "can_bus",
    "processed_log/IMU/accelerometer/t": "accelerometer_time",
    "processed_log/IMU/accelerometer/value": "accelerometer",
    "processed_log/IMU/gyro/t": "gyroscope_time",
    "processed_log/IMU/gyro/value": "gyroscope",
    "processed_log/GNSS/live_gnss_ublox/t": "gps_time",
    "processed_log/GNSS/live_gnss_ublox/value": "gps",
    "global_pose/frame_times": "frame_times",
    "video.hevc": "fcamera",
}

ROUTE = re.compile(
    r"(?:(?<![0-9a-z])(?P<device>[0-9a-f]{16})(?:[_|:｜ ]|--?|%7c))?"
    rf"(?P<route>{ROUTE_NAME})(?:--(?P<segment>\d{{1,5}})(?!\d))?"
)
PACKED = r"(?:\.(?:bz2|zst|zstd|gz|xz))*"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
SIGNALS = "signals"
"""The role of the file of a format that has only one."""
_NEWER_CAMERA_NAMES = {"narrow_road": "fcamera", "wide_road": "ecamera", "cabin": "dcamera"}
_COPY = r"(?: copy)?(?:[-_ (]+(?P<number>\d{1,5})\)?)?"
_SEGMENT_FILE = re.compile(
    rf"(?:(?P<prefix>.*?)[-_.|]+)?(?:(?P<log>[rq]log)|(?P<video>[qfed]camera|{'|'.join(_NEWER_CAMERA_NAMES)})){_COPY}"
    rf"(?(log){PACKED}|\.(?:ts|hevc))"
)
_BUNDLE_FILE = re.compile(rf"({'|'.join(BUNDLE_FILES)})\.(?:csv|tsv)|([qd]camera)\.mp4|(metadata)\.json")
_CANDUMP_FILE = re.compile(
    rf"(?P<stem>candump.*?|.+(?=\.(?:log|candump|dump|txt)))(?:\.(?:log|candump|dump|txt))?{PACKED}"
)
IN_CAPITALS = re.compile(r"[A-Z][A-Z0-9-]+([_ ][A-Z0-9().&+-]+)+|MOCK|mock")
_NOBODY = ("unknown", "unregistereddevice")


@dataclass(frozen=True)
class Place:
    """Where a route lies. Files with equal places belong together."""

    folder: tuple[str, ...]
    name: str
    device: str | None = None
    label: str | None = None
    delivery: str | None = None
    car: str | None = None

    @property
    def is_named(self) -> bool:
        """False if the path names no route, so that `name` was made up."""
        return "~" not in self.name


Folder = tuple[str, ...]
Places = dict[tuple[str, Place], list[SourceFile]]
"""The files found, by their format's name and their route's place."""


class Found(NamedTuple):
    place: Place
    role: str
    segment: int = 0


def log_file(parts: tuple[str, ...]) -> Found | None:
    if not (match := _SEGMENT_FILE.fullmatch(parts[-1].lower())):
        return None
    place, segment = _segment_place((*parts[:-1], match["prefix"]) if match["prefix"] else parts[:-1])
    role = match["log"] or _NEWER_CAMERA_NAMES.get(match["video"], match["video"])
    # Downloads into one folder come as `rlog`, `rlog (1)` and so on; in a segment's folder those are copies.
    return Found(place, role, int(match["number"] or 0) if segment is None else segment)


def bundle_file(parts: tuple[str, ...]) -> Found | None:
    match = _BUNDLE_FILE.fullmatch(parts[-1].lower())
    return Found(_bundle_place(parts[:-1]), match[1] or match[2] or match[3]) if match else None


def comma2k19_file(parts: tuple[str, ...]) -> Found | None:
    for depth in (1, 2, 4):
        if role := COMMA2K19_ARRAYS.get("/".join(parts[-depth:]).removesuffix(".npy")):
            place, segment = _segment_place(parts[:-depth])
            return Found(place, role, segment or 0)
    return None


def candump_file(parts: tuple[str, ...]) -> Found | None:
    match = _CANDUMP_FILE.fullmatch(parts[-1].lower())
    return Found(_own_place(parts, match["stem"]), "candump") if match else None


def one_file(*suffixes: str) -> Callable[[tuple[str, ...]], Found | None]:
    """For a format in which each file with one of these endings, compressed or not, is a route."""
    pattern = re.compile(rf"(.+)(?:{'|'.join(re.escape(suffix.lower()) for suffix in suffixes)}){PACKED}")

    def place(parts: tuple[str, ...]) -> Found | None:
        match = pattern.fullmatch(parts[-1].lower())
        return Found(_own_place(parts, match[1]), SIGNALS) if match else None

    return place


_table_file = one_file(*TABLE_SUFFIXES)


def clip_file(parts: tuple[str, ...]) -> Found | None:
    """The tables in a route's folder are clips of that route, on one clock."""
    if (found := _table_file(parts)) and (route := _route_place(parts[:-1])):
        return Found(route, f"{SIGNALS}:{parts[-1].lower()}")
    return found


@lru_cache(maxsize=1)  # Several formats ask for one file's in a row.
def _own_place(parts: tuple[str, ...], stem: str) -> Place:
    return replace(owner_of(parts), folder=parts, name=made_up_name(parts, stem))


def owner_of(parts: tuple[str, ...]) -> Place:
    """What the folders above one file say of its device, driver and car."""
    return _route_place(parts[:-1]) or _below(parts[:-1], Place(parts, ""))


def segments_of(bundle: str) -> range:
    """The segments that a bundle of this name holds. Empty where the name doesn't say."""
    if match := re.search(r"(?:^|/)route_(\d{1,5})-(\d{1,5})(~\w+)?$", bundle):
        return range(int(match[1]), int(match[2]) + 1)
    return range(10**5 if re.fullmatch(ROUTE_NAME, bundle) else 0)


def _route_place(folder: tuple[str, ...]) -> Place | None:
    match = ROUTE.search("".join(folder[-1:]).lower())
    return _below(folder[:-1], Place(folder, match["route"], match["device"])) if match else None


def made_up_name(parts: tuple[str, ...], stem: str | None = None) -> str:
    """Two folders called `drive` hold two routes, so the name takes in the whole path."""
    digest = hashlib.sha256("/".join(parts).encode(errors="replace")).hexdigest()[:8]
    return f"{stem or parts[-1]}~{digest}"


def route_in(text: str) -> str | None:
    match = ROUTE.search(text.lower())
    return match and match["route"]


def device_folder(parts: tuple[str, ...]) -> str | None:
    return parts[-1].lower() if parts and DEVICE_ID.fullmatch(parts[-1].lower()) else None


def _segment_place(parts: tuple[str, ...]) -> tuple[Place, int | None]:
    """`parts` ends in what names the segment: its folder, or the start of a flat file's name."""
    segment = None
    if re.fullmatch(r"\d{1,5}", parts[-1], re.ASCII):
        parts, segment = parts[:-1], int(parts[-1])
    if match := ROUTE.search(parts[-1].lower()):
        folder = parts if match["segment"] is None else parts[:-1]
        place = _below(parts[:-1], Place(folder, match["route"], match["device"]))
        return place, segment if match["segment"] is None else int(match["segment"])
    if match := re.fullmatch(r"(.+)--(\d{1,5})", parts[-1]):
        parts, segment = (*parts[:-1], match[1]), int(match[2])
    above = parts if device_folder(parts) and not device_folder(parts[:-1]) else parts[:-1]
    return _below(above, Place(parts, made_up_name(parts))), segment


@lru_cache(maxsize=8)  # A folder's files are listed one after another.
def _bundle_place(folder: tuple[str, ...]) -> Place:
    # BUNDLE is absent, `route_A-B` or `ACM_MM/route_N`, so ROUTE is one of the last three folders.
    for at in range(len(folder) - 1, max(len(folder) - 4, 0), -1):
        match, above = ROUTE.search(folder[at].lower()), folder[:at]
        if match or device_folder(above) or _is_driver_label(above):
            route = match["route"] + (f"--{match['segment']}" if match["segment"] else "") if match else folder[at]
            name = "/".join((route.lower() if _is_driver_label(above) else route, *folder[at + 1 :]))
            return _below(above, Place(folder, name, match["device"] if match else None))
    depth = 3 if folder[-2:-1] == ("ACM_MM",) else 2 if re.fullmatch(r"route_\d+-\d+", folder[-1]) else 1
    return _below(folder if device_folder(folder) else folder[:-depth], Place(folder, made_up_name(folder)))


def _below(above: tuple[str, ...], place: Place) -> Place:
    """Adds what the folders above a route say. The authors lay them out as CAR/DEVICE/ROUTE."""
    place = replace(place, device=place.device or device_folder(above), car=_car(above) or _car(above[:-1]))
    is_below_car = bool(_car(above[:-1])) or above[-2:-1] in (("Unknown",), ("UNKNOWN",), ("unknown",))
    is_name = is_below_car and ROUTE.match(place.name) and not (device_folder(above) or _car(above))
    if _is_driver_label(above) or (is_name and above[-1].lower() not in _NOBODY):
        # One person may have driven several cars, so the name holds across the CAR folders.
        return replace(place, label=above[-1].lower(), delivery=str(Path(*above[: -2 if is_below_car else -1])))
    return place


def _is_driver_label(parts: tuple[str, ...]) -> bool:
    """As in the authors' sample, or a contributor's pseudonym, as in an export of Baton's."""
    return bool(parts and re.fullmatch(r"driver_\d+|c[0-9a-f]{16}", parts[-1].lower()))


def _car(parts: tuple[str, ...]) -> str | None:
    """Only a name in capitals is looked up, since loading the names of cars takes longer than listing a corpus."""
    return known_car(parts[-1]) if parts and IN_CAPITALS.fullmatch(parts[-1]) else None
