"""What the ledger makes of recordings that were found: which routes they are, whose, and which are withdrawn.

The owner is the device id, else the contributor that the maintainer named, else a label such as driver_1, which holds
within its delivery alone. With none of them a route has no owner. Nothing is written here.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from baton_assets.corpus import format_1
from baton_assets.corpus.identity import Key, drive_id, identify
from baton_assets.corpus.marks import find_marks
from baton_assets.home import sources
from baton_assets.home.contributors import device_id, find_device, label_bar, may_pass_to, plain_name, same_person
from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes
from baton_assets.home.sources import StoredSource
from baton_assets.home.withdrawals import any_barred
from baton_assets.recordings.content import TELLING_BYTES, signal_file
from baton_assets.recordings.source import Source, SourceFile
from baton_assets.recordings.storage import as_it_is_now


@dataclass
class Arrival:
    source: Source
    key: Key
    known: StoredSource | None
    replaces: list[StoredSource]
    """The other routes whose first file it was written over."""
    is_mended: bool
    """All of those had failed, so this is likely the same person's second try."""
    route: Route | None
    """The known route's row."""
    withdrawn: bool = False
    label: str | None = None
    """Its label with the suffix that tells its delivery from others; None where a label says nothing."""

    @property
    def route_id(self) -> str:
        return self.known.route_id if self.known else self.key.identity

    @property
    def is_unchanged(self) -> bool:
        """The ledger has these very files for it, and has the owner and the label that they name."""
        source, key, known, route = self.source, self.key, self.known, self.route
        if not (known and route) or self.replaces or source.spares or source.leftovers or source.fault or key.mark:
            return False
        is_owned = route.owner_kind not in (None, "folder") and source.device_id in (None, route.owner)
        stored = (known.identity, known.content_bytes, known.text, route.label)
        return is_owned and stored == (key.identity, key.content_bytes, source.model_dump_json(), self.label)

    @property
    def leftovers(self) -> tuple[SourceFile, ...]:
        """Those of its files that lay there before it, as part of another recording."""
        noted = self.known.source.leftovers if self.known else ()
        if not (earlier := self.replaces[0].source.files if self.replaces else noted):
            return ()
        theirs = set(map(_unmoved, earlier)) - {_unmoved(signal_file(self.source))}
        return tuple(file for file in self.source.files if _unmoved(file) in theirs)


def recognise(home: Home, found: Sequence[Source], contributor: str | None = None) -> list[Arrival]:
    formats: dict[str, str] = {}
    routes = {route.route_id: route for route in all_routes(home)}
    arrivals = [_arrival(home, source, formats, routes) for source in found]
    labelled: dict[tuple[str, str | None], list[Arrival]] = defaultdict(list)
    for new in arrivals:
        source, owner_id = new.source, new.route.device_id if new.route else None
        named = contributor if contributor and may_pass_to(home, owner_id, contributor) else None
        new.withdrawn = any_barred(home, _bars(home, new, named))
        if not (new.withdrawn or new.known) and format_1.may_be_barred(home, source):
            new.withdrawn = any_barred(home, [home.pseudonym("m", mark) for mark in find_marks(home, source)])
        elif source.label:
            labelled[source.label, source.delivery].append(new)
    stored, mixed = (_by_label(home), format_1.mixed_labels(routes.values())) if labelled else ({}, set())
    labels = {route_id: route.label for route_id, route in routes.items() if route.label not in mixed}
    for (label, delivery), group in labelled.items():
        _give_label(home, label, group, stored.get((label, delivery), []), labels, contributor)
    for new in arrivals:
        _set_leftovers_aside(home, new, routes, contributor)
    return arrivals


def _arrival(home: Home, source: Source, formats: dict[str, str], routes: dict[str, Route]) -> Arrival:
    key, known = identify(home, source, formats)
    others = (old for old in sources.at_place_of(home, source) if not known or old.route_id != known.route_id)
    replaces = [old for old in others if old.route_id in routes and signal_file(old.source).size >= TELLING_BYTES]
    is_mended = all(routes[old.route_id].failure for old in replaces)
    new = Arrival(source, key, known, replaces, is_mended, routes.get(known.route_id) if known else None)
    device_from_file = source.device_id and source.device_id not in source.path.lower()
    if device_from_file and not (replaces and new.is_mended) and any(one.role == "metadata" for one in new.leftovers):
        # The id is the earlier recording's, and no evidence of whose this one is.
        return _arrival(home, source.model_copy(update={"device_id": None}), formats, routes)
    return new


def _set_leftovers_aside(home: Home, new: Arrival, routes: dict[str, Route], contributor: str | None) -> None:
    """A folder that is copied over another person's keeps those of their files that it lacks, such as cabin video."""
    if not (leftovers := new.leftovers):
        return
    noted = new.known.source.left_by if new.known else None
    left_by = routes[new.replaces[0].route_id].device_id if new.replaces else noted
    name = new.source.device_id or (new.route and new.route.device_id) or contributor or new.label
    if not (left_by and name and find_device(home, name) in same_person(home, left_by)):
        own = tuple(file for file in new.source.files if file not in leftovers)
        new.source = new.source.model_copy(update={"files": own, "leftovers": leftovers, "left_by": left_by})


def _unmoved(file: SourceFile) -> tuple[str, int, int, int]:
    """What stays the same when its folder is moved."""
    return file.role, file.segment, file.size, file.mtime_ns


def _bars(home: Home, new: Arrival, contributor: str | None) -> list[str]:
    source, bars = new.source, [new.route_id, new.key.identity, *filter(None, [new.key.mark])]
    if source.device_id and source.route_name:
        bars.append(drive_id(home, source.device_id, source.name))
    return [*bars, *(device_id(home, owner) for owner in filter(None, [source.device_id or contributor]))]


def _by_label(home: Home) -> dict[tuple[str | None, str | None], list[StoredSource]]:
    found = defaultdict(list)
    for stored in sources.labelled(home):
        found[stored.source.label, stored.source.delivery].append(stored)
    return found


def _give_label(
    home: Home,
    label: str,
    group: list[Arrival],
    earlier: list[StoredSource],
    labels: dict[str, str | None],
    contributor: str | None,
) -> None:
    """Give the routes of one labelled folder, such as driver_1, the label's full name, or mark them as withdrawn.

    The folder is the same person's while one of their routes still lies in it. It is another's if it was emptied and
    filled anew, or if another delivery was copied over it.
    """
    if any(new.replaces and not new.is_mended for new in group):
        group, earlier = [new for new in group if not new.known], []
    still_there = [one for one in earlier if as_it_is_now(file := signal_file(one.source)) == file]
    together: list[Arrival | StoredSource] = [*group, *still_there]
    names = {name for one in together if (name := labels.get(one.route_id)) and plain_name(name) == label}
    devices = {device for one in together if (device := one.source.device_id)}
    bars = [*(label_bar(home, new.route_id) for new in group), *(device_id(home, one) for one in devices)]
    bars = [device_id(home, name) for name in names] or bars
    if len(names) > 1 or len(devices) > 1:
        return
    if not contributor and any_barred(home, bars):
        for new in group:
            new.withdrawn |= not new.source.device_id
    if staying := [new for new in group if not new.withdrawn]:
        name = names.pop() if names else f"{label}~{min(new.route_id for new in staying)[1:7]}"
        for new in staying:
            new.label = name
