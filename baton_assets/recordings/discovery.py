"""Finding the routes under a path. Nothing is decoded here."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from baton_assets.recordings import column_map, headers, unread
from baton_assets.recordings.column_map import ColumnMap, parse_column_map
from baton_assets.recordings.companions import add_companions, give_videos_to_bundles, is_companion
from baton_assets.recordings.formats import MAPPED, Format, formats
from baton_assets.recordings.layouts import Folder, Found, Place, Places, made_up_name, owner_of, route_in
from baton_assets.recordings.listing import Entry, Unlisted, entries, parts_of
from baton_assets.recordings.logs.device import log_device
from baton_assets.recordings.merging import joined, one_each, slot, spare_copies
from baton_assets.recordings.source import (
    SIMULATED_MARKER,
    RecordingError,
    Source,
    SourceFile,
    real_device_id,
)
from baton_models.support.errors import UsageError

Value = TypeVar("Value")


def find(path: Path, car: str | None = None, columns: Path | None = None) -> list[Source]:
    """Every route under a folder, file or archive. What looks like one and can't be read comes with a `fault`.

    `car` stands in where a recording names none. `columns` is a column map for the wide CSV files.
    """
    if not path.exists():
        raise RecordingError(f"{path}: no such file or folder")
    path = Path(os.path.abspath(path))  # noqa: PTH100  (a link's own name may be what names the route)
    listed = list(entries(path))
    unreadable = [one for one in listed if isinstance(one, Unlisted)]
    files = [one for one in listed if isinstance(one, Entry)]
    given = _read_map(Entry.of(columns)) if columns else None
    maps = {} if given else _maps(path, files, unreadable)
    places: Places = defaultdict(list)
    others = []
    for entry in files:
        own_map = given or _nearest(maps, entry.parts)
        try:
            kind = _kind_of(entry, own_map)
        except RecordingError as error:
            unreadable.append(Unlisted(entry, str(error)))
            continue
        if isinstance(kind, tuple) and entry.printable == entry:
            places[kind[0].name, kind[1].place].append(entry.file(kind[1].role, kind[1].segment))
        elif kind is not None:
            cause = kind if isinstance(kind, str) else "its name isn't UTF-8; rename it"
            unreadable.append(Unlisted(entry, f"{entry.printable.file('unlisted').label}: {cause}"))
        elif is_companion(entry.parts[-1]) and entry.printable == entry:
            others.append(entry)
    places = {key: found for key, found in places.items() if _is_route(*key, found)}
    give_videos_to_bundles(places)
    add_companions(places, others)
    simulated, sources = _simulated_folders(path, files), [_unlisted(one) for one in unreadable]
    for (format, place), found in places.items():
        own_map = given or _nearest(maps, place.folder) if format == MAPPED.name else None
        is_simulated = bool(simulated) and any(_nearest(simulated, parts_of(file)) for file in found)
        for drive in (drive for drive in _drives(place, found) if _is_route(format, place, drive)):
            sources.append(_source(format, place, drive, car=car, columns=own_map, simulated=is_simulated))
    return sorted(
        joined(sources),
        key=lambda one: (one.device_id or one.label or "", one.order, one.name, one.format == "bundle"),
    )


@lru_cache(maxsize=2**17)  # The inbox is listed every minute. A file that changes has another size or time.
def _kind_of(entry: Entry, columns: ColumnMap | None) -> tuple[Format, Found] | str | None:
    """A file's format and place; else why it is not read, if it looks like a recording."""
    candidates = list(formats().values())
    if columns:
        keys = [headers.column_key(columns.root[name].column) for name in ("time_s", "vEgo")]
        mapped = replace(MAPPED, starts=lambda text: headers.header_line(text, keys))
        candidates = sorted([mapped, *candidates], key=lambda format: format.starts is not None)
    file = entry.file("unlisted")
    for format in candidates:
        if (found := format.place(entry.parts)) and (not format.starts or format.starts(headers.first_text(file))):
            return format, found
    return unread.why_unread(file, entry.parts, columns)


def _nearest(by_folder: Mapping[Folder, Value], parts: Folder) -> Value | None:
    folders = (parts[:end] for end in range(len(parts), 0, -1)) if by_folder else ()
    return next((by_folder[folder] for folder in folders if folder in by_folder), None)


def _simulated_folders(path: Path, files: list[Entry]) -> dict[Folder, bool]:
    above = (path, *path.parents, *path.resolve().parents)
    if any(os.path.exists(folder / SIMULATED_MARKER) for folder in above):  # noqa: PTH110
        return {path.parts[:1]: True}
    return {entry.parts[:-1]: True for entry in files if entry.parts[-1] == SIMULATED_MARKER}


def _maps(path: Path, files: list[Entry], unreadable: list[Unlisted]) -> dict[Folder, ColumnMap]:
    """The column maps that lie in or above the path, by their folders. One that is wrong joins `unreadable`."""
    above = (folder / column_map.FILE_NAME for folder in path.parents)
    inside = (entry for entry in files if entry.parts[-1].lower() == column_map.FILE_NAME)
    maps = {}
    for entry in (*map(Entry.of, filter(os.path.isfile, above)), *inside):
        try:
            maps[entry.parts[:-1]] = _read_map(entry)
        except UsageError as error:
            unreadable.append(Unlisted(entry, str(error)))
    return maps


def _read_map(entry: Entry) -> ColumnMap:
    file = entry.file("columns")
    return parse_column_map(headers.first_bytes(file, column_map.MOST_BYTES + 1), file.label)


def _is_route(format: str, place: Place, files: list[SourceFile]) -> bool:
    """A stray `metadata.json` or `video.hevc` is not a route that failed."""
    test = formats()[format].is_route
    return test is None or test({file.role for file in files}, place.is_named)


def _drives(place: Place, files: list[SourceFile]) -> list[list[SourceFile]]:
    """Splits a place's files into drives. Where the path has no route name, they may be several people's.

    That happens with `trip.zip` beside `trip/`, and with logs of several devices that were downloaded into one folder.
    """
    if route_in(place.name):
        return [files]
    drives: dict[tuple[str | None, str | None], list[SourceFile]] = defaultdict(list)
    clash = len(set(map(slot, files))) < len(files)
    logs = {file: real_device_id(log_device(file)) for file in files if file.role in ("rlog", "qlog")}
    several = len(set(logs.values()) - {None}) > 1
    by_segment = defaultdict(set)
    for log, device in logs.items():
        by_segment[_archive(log), log.segment].add(device)
    for file in files:
        devices = {logs[file]} if file in logs else by_segment[_archive(file), file.segment]
        device = next(iter(devices)) if several and len(devices) == 1 else None
        drives[_archive(file) if clash else None, device].append(file)
    return list(drives.values())


def _archive(file: SourceFile) -> str | None:
    return None if file.member is None else file.path


def _delivery(place: Place, file: SourceFile) -> str | None:
    """`january.zip` is another delivery than the folder `january`, which an earlier zip may have filled."""
    archive = _archive(file)
    holds_it = archive and place.delivery and len(Path(archive).parts) <= len(Path(place.delivery).parts)
    return f"{place.delivery} in {archive}" if holds_it else place.delivery


def _source(format: str, place: Place, found: list[SourceFile], **given: Any) -> Source:
    files, name = one_each(found), place.name
    logged = (real_device_id(log_device(file)) for file in files if file.role in ("rlog", "qlog"))
    device = next(filter(None, logged), None)
    for file in (file for file in files if file.role == "metadata"):
        metadata = headers.bundle_metadata(file) or {}
        device, route = real_device_id(metadata.get("dongle_id")), route_in(metadata.get("route_id", ""))
        if route and not place.is_named and re.fullmatch(r"route_\d+-\d+", place.folder[-1]):
            name = f"{route}/{place.folder[-1]}"
    return Source(
        format=format,
        device_id=device or real_device_id(place.device),
        label=place.label,
        delivery=_delivery(place, files[0]),
        name=name,
        path=_location(format, place, files[0]),
        files=files,
        spares=spare_copies(found, files),
        folder_car=place.car,
        **given,
    )


def _location(format: str, place: Place, first: SourceFile) -> str:
    """The route's own folder; else its archive, or the folder of its first segment."""
    if first.member is not None:
        return first.path
    folder = Path(*place.folder)
    is_its_own = format != "log" or not place.is_named or route_in(folder.name) == place.name
    return str(folder if is_its_own and folder.exists() else Path(first.path).parent)


def _unlisted(unlisted: Unlisted) -> Source:
    entry, cause = unlisted.entry.printable, unlisted.cause.encode(errors="replace").decode()
    name, files = made_up_name(entry.parts), (entry.file("unlisted"),)
    # Only its name, or its folder's, tells whose it is, so that a withdrawal reaches it.
    named = set(filter(real_device_id, re.split(r"[\W_]", "/".join(entry.parts[-2:]).lower())))
    place = owner_of(entry.parts)
    device = named.pop() if len(named) == 1 else real_device_id(place.device)
    return Source(
        format="unlisted",
        device_id=device,
        label=place.label,
        delivery=_delivery(place, files[0]),
        name=name,
        path=entry.path,
        files=files,
        fault=cause,
    )
