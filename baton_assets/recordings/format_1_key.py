"""The key by which a ledger of format 1 holds a route. It was made from the path, so it is no evidence of an owner."""

import re

from baton_assets.recordings import headers
from baton_assets.recordings.formats import format_named
from baton_assets.recordings.layouts import BUNDLE_FILES, IN_CAPITALS, ROUTE, device_folder, made_up_name, route_in
from baton_assets.recordings.listing import parts_of
from baton_assets.recordings.logs.device import log_device
from baton_assets.recordings.source import Source


def format_1_key(source: Source) -> tuple[str | None, str]:
    """The device and name that Baton 0.2.0 gave the recording where it lies now."""
    if source.fault:
        return source.device_id, source.name
    if source.format == "candump":
        return device_folder(parts_of(source.files[0])[:-1]), source.name
    if source.format != "bundle":
        in_path = (
            found.place.device for file in source.files if (found := format_named(source.format).place(parts_of(file)))
        )
        logged = (log_device(file) for file in source.files if file.role in ("rlog", "qlog"))
        return next(filter(None, in_path), None) or next(filter(None, logged), None), source.name
    folder = next(parts_of(file)[:-1] for file in source.files if file.role in BUNDLE_FILES)
    metadata = next((headers.bundle_metadata(file) for file in source.files if file.role == "metadata"), None) or {}
    device, name = _from_folders(folder)
    if name is None:
        route = re.fullmatch(r"route_\d+-\d+", folder[-1]) and route_in(metadata.get("route_id", ""))
        name = f"{route}/{folder[-1]}" if route else made_up_name(folder)
    return device or headers.device_id(metadata.get("dongle_id")), name


def _from_folders(folder: tuple[str, ...]) -> tuple[str | None, str | None]:
    def ends_in_capitals(parts: tuple[str, ...]) -> bool:
        return bool(parts and IN_CAPITALS.fullmatch(parts[-1]))

    if len(folder) > 1 and re.fullmatch(r"driver_\d+", folder[-2].lower()):
        return folder[-2].lower(), folder[-1].lower()
    for at in range(len(folder) - 1, max(len(folder) - 4, 0), -1):
        match, above = ROUTE.search(folder[at].lower()), folder[:at]
        device = above[-1].lower() if match and ends_in_capitals(above[:-1]) else device_folder(above)
        if match:
            route = match["route"] + (f"--{match['segment']}" if match["segment"] else "")
            return match["device"] or device, "/".join((route, *folder[at + 1 :]))
        if device:
            return device, "/".join(folder[at:])
    depth = 3 if folder[-2:-1] == ("ACM_MM",) else 2 if re.fullmatch(r"route_\d+-\d+", folder[-1]) else 1
    if ends_in_capitals(folder[: -depth - 1]):
        return folder[-depth - 1].lower(), "/".join(folder[-depth:])
    return device_folder(folder), None
