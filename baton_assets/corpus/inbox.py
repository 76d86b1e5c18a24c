"""The inbox: recordings dropped there are taken in on a schedule, unless they have been withdrawn."""

import time
from collections.abc import Collection
from pathlib import Path

from baton_assets.corpus.identity import Arrival, is_withdrawn, route_id_of
from baton_assets.corpus.intake import register
from baton_assets.home.consent import device_id, is_barred
from baton_assets.home.folder import Home
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import Source
from baton_assets.withdrawal.inbox import erase

QUIET_S = 30
"""A route is still arriving until none of its files has changed for this long."""


def arrivals(home: Home, car: str | None = None, contributor: str | None = None) -> list[Arrival]:
    """A recording that names no device belongs to the folder of the inbox that it lies in."""
    return [Arrival(source, _top_folder(home, source), contributor) for source in find(home.inbox, car)]


def _top_folder(home: Home, source: Source) -> Path:
    return home.inbox / Path(source.files[0].path).relative_to(home.inbox).parts[0]


def take_in(home: Home) -> None:
    """Register the routes that have arrived whole, and erase those that were withdrawn before."""
    now, found = time.time_ns(), arrivals(home)
    # A file dated in the future comes from a wrong clock, not from a copy under way.
    quiet = [new for new in found if all(abs(now - file.mtime_ns) > QUIET_S * 1e9 for file in new.source.copies)]
    # The home's own kind goes first and apart, so that a drive of the other kind is refused alone.
    for simulated in (home.simulated, not home.simulated):
        if register(home, [new for new in quiet if new.source.simulated == simulated]).barred:
            clear_withdrawn(home)


def clear_withdrawn(home: Home, known: Collection[Source] = (), devices: Collection[str] = ()) -> None:
    """Erase whatever the ledger bars, taken in or not. `known` and `devices` are what the ledger is about to forget."""
    with home.lock("inbox"):
        found = arrivals(home)
        with home.ledger.transaction() as db:
            barred = [is_withdrawn(db, home, new, route_id_of(db, home, new.source)) for new in found]
            names = {new.source.device for new in found if new.source.device}
            names = {name for name in names if is_barred(db, device_id(home, name))}
        gone, kept = (
            [new.source for new, bar in zip(found, barred, strict=True) if bar is side] for side in (True, False)
        )
        erase(home, [*known, *gone], kept, {*names, *devices})
