"""Giving an arriving route its owner, and recording their consent. What the maintainer must know goes into `told`."""

import shlex
from typing import get_args

from baton_assets.corpus.arrivals import Arrival
from baton_assets.home import routes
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
from baton_assets.home.withdrawals import any_barred

_STRENGTH = {None: 0} | {kind: place for place, kind in enumerate(get_args(Kind), 1)}


def assign_owner(home: Home, new: Arrival, contributor: str | None, told: list[str]) -> Device | None:
    """Give the owner whom a consent that comes with this ingest speaks for, if there is one."""
    owner = _settle_owner(home, new, contributor, told)
    if contributor and owner and not _is_named_by(home, owner, contributor, told) and _has_left(home, contributor):
        return None
    return owner


def _settle_owner(home: Home, new: Arrival, contributor: str | None, told: list[str]) -> Device | None:
    """Only stronger evidence changes a route's owner. Give the owner, unless the maintainer has named someone else."""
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
        told.append(f"{new.source.path} is route {route.route_id}, which stays {present.name}'s.")
        return None
    if owner and owner != present:
        routes.set_owner(home, route.route_id, owner.device_id)
        if present:
            told.append(f"Route {route.route_id} was {present.name}'s, and is now {owner.name}'s.")
        if present and present.kind == "person":
            _is_named_by(home, owner, present.name, told)
        if label and not (label.apart or owner.apart) and len(same_person(home, label.device_id)) == 1:
            why = "since its route names that device" if new.source.device_id else "as you said"
            told += [tie_in_words(home, label, owner, why)] if tie(home, label, owner) else []
    return owner


def _is_named_by(home: Home, owner: Device, name: str, told: list[str]) -> bool:
    """A name ties no device by itself. The maintainer is told, or would think that one withdrawal covers both."""
    if owner.kind != "device" or find_device(home, name) in same_person(home, owner.device_id):
        return True
    told.append(
        f"The routes of device {owner.name} are not {name}'s: a withdrawal of {name} would not reach them. If the "
        f"device is theirs: `baton consent add {owner.name} --contributor {shlex.quote(name)} --basis TEXT`."
    )
    return False


def _has_left(home: Home, name: str) -> bool:
    person = find_device(home, name)
    return has_said_no(home, person.device_id) if person else any_barred(home, [device_id(home, name)])


def record_consent(home: Home, owner: Device, basis: str, told: list[str]) -> None:
    if has_said_no(home, owner.device_id):
        told.append(f"{owner.name} has said no, and stays held. Only `baton consent add` changes that.")
    else:
        add_consent(home, owner.device_id, basis)
