"""What a file's path says of it: its format, device, route, segment and role."""

import hashlib
import re
from dataclasses import dataclass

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

DEVICE_ID = re.compile(r"[0-9a-f]{16}")
_ROUTE = re.compile(
    r"(?:(?<![0-9a-z])(?P<device>[0-9a-f]{16})(?:[_|:｜ ]|--?|%7c))?"
    r"(?P<route>\d{4}-\d\d-\d\d--\d\d-\d\d-\d\d|[0-9a-f]{8}--[0-9a-f]{10})(?:--(?P<segment>\d{1,5})(?!\d))?"
)
_PACKED = r"(?:\.(?:bz2|zst|zstd|gz|xz))*"
_COPY = r"(?: copy)?(?:[-_ (]+(?P<number>\d{1,5})\)?)?"
_SEGMENT_FILE = re.compile(
    rf"(?:(?P<prefix>.*?)[-_.|]+)?(?:(?P<log>[rq]log)|(?P<video>[qfed]camera)){_COPY}"
    rf"(?(log){_PACKED}|\.(?:ts|hevc))"
)
_BUNDLE_FILE = re.compile(rf"({'|'.join(BUNDLE_FILES)})\.(?:csv|tsv)|([qd]camera)\.mp4|(metadata)\.json")
_CANDUMP_FILE = re.compile(
    rf"(?P<stem>candump.*?|.+(?=\.(?:log|candump|dump|txt)))(?:\.(?:log|candump|dump|txt))?{_PACKED}"
)
_CAR_FOLDER = re.compile(r"[A-Z][A-Z0-9-]+([_ ][A-Z0-9().&+-]+)+|MOCK|mock")


@dataclass(frozen=True)
class Place:
    """Where a route lies. Files with equal places belong together."""

    format: str
    folder: tuple[str, ...]
    name: str
    device: str | None = None
    folder_car: str | None = None
    named: bool = True
    """False if the path has no route name, so that `name` was made up from the path."""


def place_of(parts: tuple[str, ...]) -> tuple[Place, str, int] | None:
    """A file's place, role and segment; None if it is no part of a recording."""
    name, folder = parts[-1].lower(), parts[:-1]
    if match := _SEGMENT_FILE.fullmatch(name):
        place, segment = _segment_place("log", (*folder, match["prefix"]) if match["prefix"] else folder)
        # Downloads into one folder come as `rlog`, `rlog (1)` and so on; in a segment's folder those are copies.
        return place, match["log"] or match["video"], int(match["number"] or 0) if segment is None else segment
    if match := _BUNDLE_FILE.fullmatch(name):
        return _bundle_place(folder), match[1] or match[2] or match[3], 0
    for depth in (1, 2, 4):
        if role := COMMA2K19_ARRAYS.get("/".join(parts[-depth:]).removesuffix(".npy")):
            place, segment = _segment_place("comma2k19", parts[:-depth])
            return place, role, segment or 0
    if match := _CANDUMP_FILE.fullmatch(name):
        return Place("candump", parts, made_up_name(parts, match["stem"]), _device(folder), named=False), "candump", 0
    return None


def made_up_name(parts: tuple[str, ...], stem: str | None = None) -> str:
    """Two folders called `drive` hold two routes, so the name takes in the whole path."""
    digest = hashlib.sha256("/".join(parts).encode(errors="replace")).hexdigest()[:8]
    return f"{stem or parts[-1]}~{digest}"


def route_in(text: str) -> str | None:
    match = _ROUTE.search(text.lower())
    return match and match["route"]


def _device(parts: tuple[str, ...]) -> str | None:
    return parts[-1].lower() if parts and DEVICE_ID.fullmatch(parts[-1].lower()) else None


def _segment_place(format: str, parts: tuple[str, ...]) -> tuple[Place, int | None]:
    """`parts` ends in what names the segment: its folder, or the start of a flat file's name."""
    segment = None
    if re.fullmatch(r"\d{1,5}", parts[-1], re.ASCII):
        parts, segment = parts[:-1], int(parts[-1])
    if match := _ROUTE.search(parts[-1].lower()):
        device = match["device"] or _device(parts[:-1])
        if match["segment"] is None:
            return Place(format, parts, match["route"], device), segment
        return Place(format, parts[:-1], match["route"], device), int(match["segment"])
    if match := re.fullmatch(r"(.+)--(\d{1,5})", parts[-1]):
        parts, segment = (*parts[:-1], match[1]), int(match[2])
    return Place(format, parts, made_up_name(parts), _device(parts[:-1]) or _device(parts), named=False), segment


def _bundle_place(folder: tuple[str, ...]) -> Place:
    if len(folder) > 1 and re.fullmatch(r"driver_\d+", folder[-2].lower()):
        return Place("bundle", folder, folder[-1].lower(), folder[-2].lower(), _car(folder[:-2]))
    # BUNDLE is absent, `route_A-B` or `ACM_MM/route_N`, so ROUTE is one of the last three folders.
    for at in range(len(folder) - 1, max(len(folder) - 4, 0), -1):
        match, above = _ROUTE.search(folder[at].lower()), folder[:at]
        if match and match["device"]:
            device, car = match["device"], _car(above)
        elif _device(above) or (match and _car(above[:-1])):
            device, car = above[-1].lower(), _car(above[:-1])
        elif match:
            device = car = None
        else:
            continue
        route = folder[at] if not match else match["route"] + (f"--{match['segment']}" if match["segment"] else "")
        return Place("bundle", folder, "/".join((route, *folder[at + 1 :])), device, car)
    # Names of other forms count only below a CAR folder.
    depth = 3 if folder[-2:-1] == ("ACM_MM",) else 2 if re.fullmatch(r"route_\d+-\d+", folder[-1]) else 1
    if car := _car(folder[: -depth - 1]):
        return Place("bundle", folder, "/".join(folder[-depth:]), folder[-depth - 1].lower(), car)
    return Place("bundle", folder, made_up_name(folder), _device(folder), named=False)


def _car(parts: tuple[str, ...]) -> str | None:
    return parts[-1] if parts and _CAR_FOLDER.fullmatch(parts[-1]) else None
