"""Entering the recordings that were found in the ledger, each with its owner. Nothing is decoded here."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from baton_assets.corpus.arrivals import Arrival, recognise
from baton_assets.corpus.ownership import assign_owner, record_consent
from baton_assets.home import routes, sources
from baton_assets.home.contributors import (
    all_devices,
)
from baton_assets.home.folder import Home
from baton_assets.home.sources import StoredSource
from baton_assets.home.withdrawals import begin_withdrawal, note_inbox_due
from baton_assets.recordings.content import signal_file
from baton_assets.recordings.merging import merge
from baton_assets.recordings.source import Source
from baton_assets.recordings.storage import as_it_is_now


@dataclass
class Intake:
    """Its texts hold real names and paths: print them, and store them nowhere."""

    route_ids: list[str] = field(default_factory=list)
    withdrawn: int = 0
    """How many were left out for that reason."""
    told: list[str] = field(default_factory=list)
    """What the maintainer must know: each tie, each change of owner, and each file that is passed over."""
    refused: list[str] = field(default_factory=list)
    """Why each recording that the inbox could not take was left there."""


def register(home: Home, found: Sequence[Source], consent: str | None = None, contributor: str | None = None) -> Intake:
    """Add new routes, and the new files of known ones. What was withdrawn leaves no trace.

    A known route that turns out to be a withdrawn person's is entered for erasure, which the caller must finish.
    """
    intake, changed, consenting = Intake(), set(), set()
    with home.writing(), home.ledger.transaction():
        devices = {device.device_id: device for device in all_devices(home)}
        for new in recognise(home, found, contributor):
            if new.withdrawn:
                _vacate_others(home, new, intake)
                _leave_out(home, new, intake)
                continue
            if new.route and new.is_unchanged and not contributor and new.route_id not in changed:
                owner = devices.get(new.route.device_id or "")
            else:
                changed.add(new.route_id)
                _vacate_others(home, new, intake)
                if not new.source.fault:
                    home.claim_kind(new.source.simulated, new.source.path)
                _store(home, new, intake)
                owner = assign_owner(home, new, contributor, intake.told)
            if consent is not None and owner and owner not in consenting:
                consenting.add(owner)
                record_consent(home, owner, consent, intake.told)
            home.route(new.route_id).mkdir(parents=True, exist_ok=True)
            intake.route_ids.append(new.route_id)
        _delete_mended(home, found)
    intake.told = list(dict.fromkeys(intake.told))
    return intake


def _leave_out(home: Home, new: Arrival, intake: Intake) -> None:
    intake.withdrawn += 1
    if new.known:
        begin_withdrawal(home, [], [new.route_id])
    if Path(new.source.path).is_relative_to(home.inbox):
        note_inbox_due(home)


def _vacate_others(home: Home, new: Arrival, intake: Intake) -> None:
    """A route whose place this recording has taken keeps what was decoded of it. With nothing decoded, it is gone."""
    for old in sources.at_place_of(home, new.source):
        route = routes.find_route(home, old.route_id)
        if route is None or old.route_id == new.route_id:
            continue
        if route.decoding:
            sources.vacate(home, old, {file.label for file in new.source.copies})
        else:
            _delete(home, old)
        if route.decoding or not route.failure:
            fate = "keeps what was decoded of it" if route.decoding else "was never decoded, and is gone"
            intake.told.append(f"{new.source.path} now holds another recording. Route {old.route_id} {fate}.")


def _store(home: Home, new: Arrival, intake: Intake) -> None:
    source, key = new.source, new.key
    identity, content_bytes = key.identity, key.content_bytes
    if known := sources.stored_sources(home, [new.route_id]).get(new.route_id):
        old, route = known.source, routes.all_routes(home, [new.route_id])[0]
        evidence = {"device_id": source.device_id or old.device_id, "label": source.label, "delivery": source.delivery}
        if source.fault and not old.fault:
            return
        if _has_moved(home, old, source):
            source = source.model_copy(
                update=evidence | {"car": source.car or old.car, "columns": source.columns or old.columns}
            )
        else:
            source = merge(old, source, route.vehicle_model)
            if signal_file(source).label == signal_file(new.source).label:
                source = source.model_copy(update=evidence)
            elif known.identity:  # It is a spare copy, and the route goes on being read from the first.
                identity, content_bytes = known.identity, known.content_bytes
    source = source.model_copy(update={"leftovers": new.source.leftovers, "left_by": new.source.left_by})
    sources.store(home, new.route_id, key.name, source, identity, content_bytes)
    intake.told += [
        f"not read: {file.label} is left from the recording that lay there before. If it is this one's, `touch` it."
        for file in source.leftovers
    ]
    routes.add_marks(home, new.route_id, filter(None, [key.mark]))
    tables = [file for file in source.copies if file.role == "vehicle_dynamics"]
    intake.told += [
        f"not read: {file.label}, since {tables[0].label} has the same device and route name and is longer"
        for file in tables[1:]
        if file.size != tables[0].size
    ]


def _has_moved(home: Home, known: Source, found: Source) -> bool:
    """Its files are gone from where they were, or were in the inbox of the home that this one is a copy of."""
    old, new = signal_file(known), Path(signal_file(found).path)
    copied_home = new.is_relative_to(home.inbox) and old.path.endswith(f"/{new.relative_to(home.path)}")
    moved = old.path != str(new) and (copied_home or not as_it_is_now(old))
    return moved and sources.shape(known) == sources.shape(found)


def _delete_mended(home: Home, found: Sequence[Source]) -> None:
    """What could not be read or listed stands as one failed route, until it is gone or routes are found in it."""
    if not (unreadable := sources.unreadable(home)):
        return
    files = [file for source in found if not source.fault for file in source.copies]
    folders = {Path(file.path).parent for file in files}
    listed = {file.path for file in files if file.member}
    listed |= {str(above) for folder in folders for above in (folder, *folder.parents)}
    listed -= {source.path for source in found if source.fault}
    for stored in unreadable:
        if stored.source.path in listed or not Path(stored.source.files[0].path).exists():
            _delete(home, stored)


def _delete(home: Home, stored: StoredSource) -> None:
    routes.delete_routes(home, [stored.route_id])
    shutil.rmtree(home.route(stored.route_id), ignore_errors=True)
