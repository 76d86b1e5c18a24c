"""Entering the recordings that were found in the ledger, each with its owner. Nothing is decoded here."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from baton_assets.corpus.arrivals import Arrival, recognise
from baton_assets.home import routes, sources
from baton_assets.home.consent import add_consent, has_said_no, tie_in_words
from baton_assets.home.contributors import (
    Device,
    Kind,
    add_device,
    device_id,
    find_device,
    may_pass_to,
    same_person,
    tie,
)
from baton_assets.home.folder import Home
from baton_assets.home.sources import StoredSource
from baton_assets.home.withdrawals import any_barred, begin_withdrawal, note_inbox_due
from baton_assets.recordings.content import signal_file
from baton_assets.recordings.merging import merge
from baton_assets.recordings.source import Source
from baton_assets.recordings.storage import as_it_is_now

_STRENGTH = {None: 0} | {kind: place for place, kind in enumerate(get_args(Kind), 1)}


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
    intake = Intake()
    with home.writing(), home.ledger.transaction():
        for new in recognise(home, found, contributor):
            _vacate_others(home, new, intake)
            if new.withdrawn:
                _leave_out(home, new, intake)
                continue
            if not new.source.fault:
                home.claim_kind(new.source.simulated, new.source.path)
            _store(home, new, intake)
            owner = _settle_owner(home, new, contributor, intake)
            if contributor and owner and not _is_named_by(home, owner, contributor, intake):
                owner = None if _has_left(home, contributor) else owner
            if consent is not None and owner:
                _consent(home, owner, consent, intake)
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


def _settle_owner(home: Home, new: Arrival, contributor: str | None, intake: Intake) -> Device | None:
    """Only stronger evidence changes an owner. Give the owner, unless the maintainer has named someone else."""
    (route,) = routes.all_routes(home, [new.route_id])
    present = find_device(home, route.device_id) if route.device_id else None
    label = add_device(home, new.label, "label") if new.label and route.label in (None, new.label) else None
    if label:
        routes.set_label(home, route.route_id, label.device_id)
    owner = label if _STRENGTH[route.owner_kind] < _STRENGTH["label"] and label else present
    if new.source.device_id:
        owner = add_device(home, new.source.device_id)
    elif contributor and may_pass_to(home, route.device_id, contributor):
        owner = find_device(home, contributor) or add_device(home, contributor)
    elif contributor and present and find_device(home, contributor) not in same_person(home, present.device_id):
        intake.told.append(f"{new.source.path} is route {route.route_id}, which stays {present.name}'s.")
        return None
    if owner and owner != present:
        routes.set_owner(home, route.route_id, owner.device_id)
        if present:
            intake.told.append(f"Route {route.route_id} was {present.name}'s, and is now {owner.name}'s.")
        if present and present.kind == "person":
            _is_named_by(home, owner, present.name, intake)
        if label and not (label.apart or owner.apart) and len(same_person(home, label.device_id)) == 1:
            why = "since its route names that device" if new.source.device_id else "as you said"
            intake.told += [tie_in_words(home, label, owner, why)] if tie(home, label, owner) else []
    return owner


def _is_named_by(home: Home, owner: Device, name: str, intake: Intake) -> bool:
    """A name ties no device by itself. The maintainer is told, or would think that one withdrawal covers both."""
    if owner.kind != "device" or find_device(home, name) in same_person(home, owner.device_id):
        return True
    intake.told.append(
        f"The routes of device {owner.name} are not {name}'s: a withdrawal of {name} would not reach them. If the "
        f"device is theirs: `baton consent add {owner.name} --contributor {shlex.quote(name)} --basis TEXT`."
    )
    return False


def _has_left(home: Home, name: str) -> bool:
    person = find_device(home, name)
    return has_said_no(home, person.device_id) if person else any_barred(home, [device_id(home, name)])


def _consent(home: Home, owner: Device, basis: str, intake: Intake) -> None:
    if has_said_no(home, owner.device_id):
        intake.told.append(f"{owner.name} has said no, and stays held. Only `baton consent add` changes that.")
    else:
        add_consent(home, owner.device_id, basis)


def _delete_mended(home: Home, found: Sequence[Source]) -> None:
    """A file that could not be read or listed stands as one failed route, until it is gone or its routes are found."""
    listed = {file.path for source in found if not source.fault for file in source.files if file.member}
    listed -= {source.path for source in found if source.fault}
    for stored in sources.unreadable(home):
        if stored.source.path in listed or not Path(stored.source.files[0].path).exists():
            _delete(home, stored)


def _delete(home: Home, stored: StoredSource) -> None:
    routes.delete_routes(home, [stored.route_id])
    shutil.rmtree(home.route(stored.route_id), ignore_errors=True)
