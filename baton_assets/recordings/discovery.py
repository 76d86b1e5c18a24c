"""Finding the routes under a path. Nothing is decoded here."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from baton_assets.recordings import headers
from baton_assets.recordings.facts import known_car
from baton_assets.recordings.layouts import BUNDLE_TABLES, Place, made_up_name, place_of, route_in
from baton_assets.recordings.listing import Unlisted, entries
from baton_assets.recordings.source import SIMULATED_MARKER, RecordingError, Source, SourceFile, real_device_id
from baton_assets.recordings.storage import as_it_is_now

_RICHEST_FIRST = ("log", "comma2k19", "bundle", "candump", "unlisted")


def find(path: Path, car: str | None = None) -> list[Source]:
    """Every route under a folder, file or archive. `car` stands in where a recording names none."""
    if not path.exists():
        raise RecordingError(f"{path}: no such file or folder")
    path = Path(os.path.abspath(path))  # noqa: PTH100  (a link's own name may be what names the route)
    places: dict[Place, list[SourceFile]] = defaultdict(list)
    above = (path, *path.parents, *path.resolve().parents)
    simulated = {folder.parts for folder in above if os.path.exists(folder / SIMULATED_MARKER)}  # noqa: PTH110
    simulated |= {path.parts} if simulated else set()
    folders: dict[Place, set[tuple[str, ...]]] = defaultdict(set)
    sources = []
    for entry in entries(path):
        if isinstance(entry, Unlisted):
            sources.append(_unlisted(entry))
        elif entry.parts[-1] == SIMULATED_MARKER:
            simulated.add(entry.parts[:-1])
        elif found := place_of(entry.parts):
            place, role, segment = found
            if (shown := entry.printable) != entry:
                if place.format != "candump":
                    sources.append(
                        _unlisted(Unlisted(entry, f"{shown.file(role).label}: its name isn't UTF-8; rename it"))
                    )
                continue
            places[place].append(entry.file(role, segment))
            folders[place].add(entry.parts[:-1])
    for place, files in places.items():
        if _is_recording(place, files):
            marked = any(folder[:end] in simulated for folder in folders[place] for end in range(len(folder) + 1))
            sources.append(_source(place, files, car, marked))
    return sorted(
        _joined(sources),
        key=lambda one: (one.device_id or one.label or "", one.order, one.name, one.format == "bundle"),
    )


def merge(old: Source, new: Source, decoded_as: str | None = None) -> Source:
    """One route that was found twice, with one file for each role and segment. `decoded_as` is `old`'s car."""
    merged = _merged(old, new, decoded_as)
    unread = _others((*old.copies, *new.copies), merged.files)
    return merged.model_copy(update={"spares": tuple(filter(as_it_is_now, unread))})


def _others(found: Iterable[SourceFile], read: Iterable[SourceFile]) -> tuple[SourceFile, ...]:
    labels = {file.label for file in read}
    return tuple({file.label: file for file in found if file.label not in labels}.values())


def _merged(old: Source, new: Source, decoded_as: str | None) -> Source:
    listed = [(file, as_it_is_now(file)) for file in old.files]
    if old.format != new.format:
        is_richer = _RICHEST_FIRST.index(old.format) < _RICHEST_FIRST.index(new.format)
        return old if is_richer and all(now for _, now in listed) else new
    if new.fault:
        return new
    ours, theirs = _vehicle_file(now for _, now in listed if now), _vehicle_file(new.files)
    if ours and theirs and ours.label != theirs.label and ours.size != theirs.size:
        # They may be two drives under one name, so their tables are not mixed.
        return old if ours.size > theirs.size else new
    files = _one_each([*(now for _, now in listed if now), *new.files])
    filled = {_slot(file) for file in files}
    gone = [file for file, now in listed if not now and _slot(file) not in filled]
    return old.model_copy(
        update={
            "files": _one_each([*files, *gone]),
            "path": old.path if any(now for _, now in listed) else new.path,
            "car": new.car if new.car and not _names_its_car(old, decoded_as) else old.car,
            "folder_car": old.folder_car or new.folder_car,
            "simulated": old.simulated or new.simulated,
        }
    )


def _vehicle_file(files: Iterable[SourceFile]) -> SourceFile | None:
    return next((file for file in files if file.role == "vehicle_dynamics"), None)


def _names_its_car(source: Source, decoded_as: str | None) -> bool:
    """Then `--car` changes nothing, and must not make the route look changed."""
    if decoded_as is None:
        return False
    return bool(known_car(source.folder_car)) or decoded_as != known_car(source.car)


def _slot(file: SourceFile) -> tuple[int, str]:
    return file.segment, file.role


def _one_each(files: Iterable[SourceFile]) -> tuple[SourceFile, ...]:
    """Of two copies the larger, since the other was cut short; else the first."""
    best: dict[tuple[int, str], SourceFile] = {}
    for file in files:
        if file.size > best.setdefault(_slot(file), file).size:
            best[_slot(file)] = file
    return tuple(best[slot] for slot in sorted(best))


def _is_recording(place: Place, files: list[SourceFile]) -> bool:
    """A stray `metadata.json`, `video.hevc` or `notes.txt` is not a route that failed."""
    roles = {file.role for file in files}
    if place.format == "bundle":
        return "vehicle_dynamics" in roles or len(roles & set(BUNDLE_TABLES)) > (1 if "~" in place.name else 0)
    if place.format == "candump":
        return headers.is_candump(files[0])
    return place.format == "log" or roles != {"fcamera"}


def _source(place: Place, found: list[SourceFile], car: str | None, simulated: bool) -> Source:
    files, name = _one_each(found), place.name
    logged = (real_device_id(headers.log_device(file)) for file in files if file.role in ("rlog", "qlog"))
    device = next(filter(None, logged), None)
    for file in (file for file in files if file.role == "metadata"):
        metadata = headers.bundle_metadata(file) or {}
        device, route = real_device_id(metadata.get("dongle_id")), route_in(metadata.get("route_id", ""))
        if route and "~" in name and re.fullmatch(r"route_\d+-\d+", place.folder[-1]):
            name = f"{route}/{place.folder[-1]}"
    return Source(
        format=place.format,
        device_id=device or real_device_id(place.device),
        label=place.label,
        delivery=place.delivery,
        name=name,
        path=_location(place, files[0]),
        files=files,
        spares=_others(found, files),
        car=car,
        folder_car=place.car,
        simulated=simulated,
    )


def _location(place: Place, first: SourceFile) -> str:
    """The route's own folder; else its archive, or the folder of its first segment."""
    if first.member is not None:
        return first.path
    folder = Path(*place.folder)
    is_its_own = place.format != "log" or "~" in place.name or route_in(folder.name) == place.name
    return str(folder if is_its_own and folder.exists() else Path(first.path).parent)


def _unlisted(unlisted: Unlisted) -> Source:
    entry, cause = unlisted.entry.printable, unlisted.cause.encode(errors="replace").decode()
    name, files = made_up_name(entry.parts), (entry.file("unlisted"),)
    # Only its name, or its folder's, tells whose it is, so that a withdrawal reaches it.
    named = set(filter(real_device_id, re.split(r"[\W_]", "/".join(entry.parts[-2:]).lower())))
    device = named.pop() if len(named) == 1 else None
    return Source(format="unlisted", device_id=device, name=name, path=entry.path, files=files, fault=cause)


def _joined(sources: list[Source]) -> list[Source]:
    """One source for a route whose files lie in several places. That takes one route name and one owner."""
    owned: dict[str, set[tuple[str | None, ...]]] = defaultdict(set)
    for source in sources:
        if source.format == "log" and source.device_id:
            owned[source.name].add(_joining_key(source))
    routes: dict[tuple[str | None, ...], Source] = {}
    for source in sorted(sources, key=lambda one: not one.device_id):
        key = _joining_key(source)
        # Videos, or an unreadable segment, that lie apart from the route's other logs name no device.
        if source.format == "log" and not (source.device_id or source.label) and len(owned[source.name]) == 1:
            (key,) = owned[source.name]
        routes[key] = merge(routes[key], source) if key in routes else source
    return list(routes.values())


def _joining_key(source: Source) -> tuple[str | None, ...]:
    if source.route_name and source.device_id:
        return source.format, source.name, source.device_id
    if source.route_name and source.label:
        return source.format, source.name, source.label, source.delivery
    return source.format, source.files[0].label
