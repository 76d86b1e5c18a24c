"""Videos and other files that lie beside a route. They join its source, so that a withdrawal reaches them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from baton_assets.recordings.layouts import Folder, Place, Places, route_in, segments_of
from baton_assets.recordings.listing import Entry, parts_of
from baton_assets.recordings.source import CAMERA_OF_ROLE, UNREAD, SourceFile

_COMPANION = re.compile(r".+\.(hevc|ts|mp4|mkv|mov|avi|h26[45])|raw_log(\.bz2)?")


def is_companion(name: str) -> bool:
    """A video or log that belongs to the route beside it, though its format doesn't read it."""
    return bool(_COMPANION.fullmatch(name.lower()))


def companions_note(files: Iterable[SourceFile]) -> str:
    """Counts the files by their endings, and names none, since a name may hold a device id."""
    endings = Counter(file.role.removeprefix(UNREAD).rpartition(".")[2].lower() for file in files)
    return "files beside it that Baton doesn't read: " + ", ".join(f"{count} .{end}" for end, count in endings.items())


def give_videos_to_bundles(places: Places) -> None:
    """Segments' videos with no log, in or above a bundle's folder, are that bundle's."""
    bundles = defaultdict(list)
    for format, place in places:
        for depth in range(3 if place.is_named else 1) if format == "bundle" else ():
            bundles[place.folder[: len(place.folder) - depth]].append(place)
    for (format, place), files in list(places.items()):
        beside = [
            one
            for one in bundles.get(place.folder, ())
            if one.folder == place.folder or route_in(one.name) == place.name
        ]
        if format == "log" and beside and all(file.role in CAMERA_OF_ROLE for file in files):
            for file in places.pop((format, place)):
                holder = next((one for one in beside if file.segment in segments_of(one.name)), None)
                found = places["bundle", holder or beside[0]]
                if holder is None or any(one.role == file.role and one.label.lower().endswith(".mp4") for one in found):
                    file = file.model_copy(update={"role": UNREAD + parts_of(file)[-1]})
                found.append(file)


def add_companions(places: Places, others: list[Entry]) -> None:
    """Each goes to the route whose file has the same stem, else to the only route in its folder."""
    routes: dict[Folder, set[tuple[str, Place]]] = defaultdict(set)
    for key, files in places.items() if others else ():
        for *folder, name in map(parts_of, files):
            routes[*folder, name.partition(".")[0], ""].add(key)
            if key[1].folder != (*folder, name):
                routes[tuple(folder[: folder.index("processed_log")] if "processed_log" in folder else folder)].add(key)
    for entry in others:
        *folder, name = entry.parts
        if len(owners := routes.get((*folder, name.partition(".")[0], "")) or routes.get(tuple(folder), set())) == 1:
            number = re.search(r"\d{1,5}$", folder[-1])
            places[min(owners)].append(entry.file(UNREAD + name, int(number[0]) if number else 0))
