"""Making one source of a route whose files were found in several places, or at several times."""

from collections import defaultdict
from collections.abc import Iterable

from baton_assets.recordings.facts import known_car
from baton_assets.recordings.source import UNREAD, Source, SourceFile
from baton_assets.recordings.storage import as_it_is_now


def joined(sources: list[Source]) -> list[Source]:
    """Merges the sources that have the same format, route name and owner."""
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


def merge(old: Source, new: Source, decoded_as: str | None = None) -> Source:
    """A route that was found twice, with one file for each slot. `decoded_as` is the car that `old` was decoded as."""
    merged = _merged(old, new, decoded_as)
    spares = spare_copies((*old.copies, *new.copies), merged.files)
    return merged.model_copy(update={"spares": tuple(filter(as_it_is_now, spares))})


def spare_copies(found: Iterable[SourceFile], read: Iterable[SourceFile]) -> tuple[SourceFile, ...]:
    labels = {file.label for file in read}
    return tuple({file.label: file for file in found if file.label not in labels}.values())


def _merged(old: Source, new: Source, decoded_as: str | None) -> Source:
    listed = [(file, as_it_is_now(file)) for file in old.files]
    if old.format != new.format:
        return old if new.fault and all(now for _, now in listed) else new
    if new.fault:
        return new
    ours, theirs = _vehicle_file(now for _, now in listed if now), _vehicle_file(new.files)
    if ours and theirs and ours.label != theirs.label and ours.size != theirs.size:
        # They may be two drives under one name, so their tables are not mixed.
        return old if ours.size > theirs.size else new
    files = one_each([*(now for _, now in listed if now), *new.files])
    filled = {slot(file) for file in files}
    gone = [file for file, now in listed if not now and slot(file) not in filled]
    return old.model_copy(
        update={
            "files": one_each([*files, *gone]),
            "path": old.path if any(now for _, now in listed) else new.path,
            "car": new.car if new.car and not _names_its_car(old, decoded_as) else old.car,
            "folder_car": old.folder_car or new.folder_car,
            "columns": new.columns or old.columns,
            "simulated": old.simulated or new.simulated,
        }
    )


def _vehicle_file(files: Iterable[SourceFile]) -> SourceFile | None:
    return next((file for file in files if file.role == "vehicle_dynamics"), None)


def _names_its_car(source: Source, decoded_as: str | None) -> bool:
    """Whether its folder or its content names the car. A new `--car` then must not make the route look changed."""
    if decoded_as is None:
        return False
    return bool(known_car(source.folder_car)) or decoded_as != known_car(source.car)


def slot(file: SourceFile) -> tuple[int, str]:
    """A route reads one file for each segment and role."""
    return file.segment, file.role


def one_each(files: Iterable[SourceFile]) -> tuple[SourceFile, ...]:
    """One file for each slot. Of two copies the larger is taken, since the other was cut short; else the first."""
    best: dict[tuple[int, str], SourceFile] = {}
    for file in files:
        if file.size > best.setdefault(slot(file), file).size:
            best[slot(file)] = file
    return tuple(best[key] for key in sorted(best, key=lambda key: (key[1].startswith(UNREAD), key)))
