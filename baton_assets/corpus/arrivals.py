"""What the ledger makes of recordings that were found: which routes they are, whose, and which are withdrawn.

The owner is the device id, else the contributor that the maintainer named, else a label such as driver_1, which holds
within its delivery alone. With none of them a route has no owner. Nothing is written here.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from baton_assets.corpus import format_1
from baton_assets.corpus.decoding import find_marks
from baton_assets.corpus.identity import Key, drive_id, identify
from baton_assets.home import sources
from baton_assets.home.contributors import device_id, plain_name
from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes
from baton_assets.home.sources import StoredSource
from baton_assets.home.withdrawals import any_barred
from baton_assets.recordings.content import signal_file
from baton_assets.recordings.source import Source
from baton_assets.recordings.storage import as_it_is_now


@dataclass
class Arrival:
    source: Source
    key: Key
    known: StoredSource | None
    withdrawn: bool = False
    label: str | None = None
    """Its label with the suffix that tells its delivery from others; None where a label says nothing."""

    @property
    def route_id(self) -> str:
        return self.known.route_id if self.known else self.key.identity


def label_bar(home: Home, route_id: str) -> str:
    """Barred when the person behind a route's label withdraws, so that the route's neighbours are known as theirs."""
    return home.pseudonym("l", route_id)


def recognise(home: Home, found: Sequence[Source], contributor: str | None = None) -> list[Arrival]:
    formats: dict[str, str] = {}
    arrivals = [Arrival(source, *identify(home, source, formats)) for source in found]
    routes = {route.route_id: route for route in all_routes(home)}
    labelled: dict[tuple[str, str | None], list[Arrival]] = defaultdict(list)
    for new in arrivals:
        source, route = new.source, routes.get(new.route_id)
        named = None if route and route.owner_kind in ("device", "person") else contributor
        new.withdrawn = any_barred(home, _bars(home, new, named))
        if not (new.withdrawn or new.known) and format_1.may_be_barred(home, source):
            new.withdrawn = any_barred(home, [home.pseudonym("m", mark) for mark in find_marks(home, source)])
        elif source.label:
            labelled[source.label, source.delivery].append(new)
    stored = cache(partial(_by_label, home))
    for (label, delivery), group in labelled.items():
        _give_label(home, label, group, stored().get((label, delivery), []), routes, contributor)
    return arrivals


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
    routes: dict[str, Route],
    contributor: str | None,
) -> None:
    """A folder is the same person's while one of their routes still lies in it. Emptied and filled anew, it is not."""
    still_there = [one for one in earlier if as_it_is_now(file := signal_file(one.source)) == file]
    together: list[Arrival | StoredSource] = [*group, *still_there]
    known = (routes[one.route_id].label for one in together if one.route_id in routes)
    names = {name for name in known if name and plain_name(name) == label}
    devices = {device for one in together if (device := one.source.device_id)}
    bars = [label_bar(home, new.route_id) for new in group] + [device_id(home, one) for one in devices]
    if len(names) > 1 or len(devices) > 1:
        return
    if not names and not contributor and any_barred(home, bars):
        for new in group:
            new.withdrawn |= not new.source.device_id
    if staying := [new for new in group if not new.withdrawn]:
        name = names.pop() if names else f"{label}~{min(new.route_id for new in staying)[1:7]}"
        for new in staying:
            new.label = name
