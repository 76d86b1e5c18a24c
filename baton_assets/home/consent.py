"""Consent: a plain yes lets a contributor's routes in, and a no is kept until `baton consent add` replaces it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from baton_assets.home.contributors import (
    Device,
    add_device,
    device_id,
    enter_refusal,
    find_device,
    normal,
    refusal_bar,
    same_person,
    tie,
    untie,
)
from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_assets.home.routes import find_route, set_label, set_owner
from baton_assets.home.withdrawals import any_barred, bar, lift_bar, note_notice_outdated
from baton_models.support.errors import UsageError

NO = {"no", "n", "false", "0", "declined", "refused", "denied", "withdrawn", "withdrew", "revoked", "opted out"}
NOT_YET = {"", "-", "--", "?", "n/a", "na", "none", "null", "pending", "unknown", "tbd"}


@dataclass(frozen=True)
class Consent:
    device: str
    """A device id, a name or a pseudonym; with `person`, also the id of a route that has no owner."""
    basis: str
    given_on: date | None = None
    person: str | None = None
    """Devices recorded under one name are one contributor."""


@dataclass
class Recorded:
    consents: int = 0
    withdrew: int = 0
    """Left out, since the person withdrew."""
    said_no: int = 0
    """Left out, since the person said no."""
    ties: list[str] = field(default_factory=list)
    """Each tie that was made, in words."""


@dataclass(frozen=True)
class Listed:
    contributor_id: str
    device: str
    basis: str | None
    given_on: str | None
    routes: int
    said_no_on: str | None


def record(home: Home, consents: Iterable[Consent], refusing: Iterable[str] = (), returning: bool = False) -> Recorded:
    """Record all of the answers or none.

    An old spreadsheet must not undo a withdrawal or a no, so those give way only to a consent that is `returning`.
    The drives that were withdrawn stay barred even then.
    """
    recorded = Recorded()
    with home.writing(), home.ledger.transaction():
        for name in refusing:
            if not any_barred(home, [device_id(home, name), normal(name)]):
                device = _known_or_new(home, _owner_for(home, Consent(name, "")))
                enter_refusal(home, device.device_id)
                if bar(home, [refusal_bar(home, device.device_id)]):
                    note_notice_outdated(home)
        for consent in consents:
            _record(home, consent, returning, recorded)
    return recorded


def _record(home: Home, consent: Consent, returning: bool, recorded: Recorded) -> None:
    names = [name for name in (_owner_for(home, consent), consent.person) if name is not None]
    pseudonyms = [device_id(home, name) for name in names]
    if returning:
        for pseudonym in pseudonyms:
            lift_bar(home, pseudonym)
    elif any_barred(home, pseudonyms):
        recorded.withdrew += 1
        return
    devices = [_known_or_new(home, name) for name in names]
    device, person = devices[0], devices[-1]
    if returning:
        theirs = [one.device_id for one in same_person(home, device.device_id)]
        home.ledger.change(f"DELETE FROM refusals WHERE device_id {LISTED}", theirs)
        for one in theirs:
            lift_bar(home, refusal_bar(home, one))
    elif any(has_said_no(home, one.device_id) for one in devices):
        recorded.said_no += 1
        return
    add_consent(home, device.device_id, consent.basis, consent.given_on)
    recorded.consents += 1
    if tie(home, device, person):
        recorded.ties.append(tie_in_words(home, device, person, "as you said"))
    if find_route(home, normal(consent.device)):
        set_owner(home, normal(consent.device), device.device_id)


def _owner_for(home: Home, consent: Consent) -> str:
    """The name to record it under. A route stands for its owner, and one with no owner goes to the person named."""
    route = find_route(home, normal(consent.device))
    if route is None and re.fullmatch("r[0-9a-f]{16}", normal(consent.device)):
        raise UsageError(f"this home has no route {consent.device}")
    if route and not (route.owner or consent.person):
        raise UsageError(f"{route.route_id} has no owner: say whose it is with --contributor NAME")
    named = same_person(home, route.device_id or "") if route and route.owner_kind == "person" else None
    if route and named and consent.person and find_device(home, consent.person) not in named:
        undo = f"baton consent untie {route.route_id}"
        raise UsageError(f"{route.route_id} is {route.owner}'s. If that is wrong, first run `{undo}`")
    return (route.device_id or consent.person or "") if route else consent.device


def _known_or_new(home: Home, name: str) -> Device:
    if known := find_device(home, name):
        return known
    if re.fullmatch(r"driver_\d+(~.*)?", normal(name)):
        raise UsageError(f"{name} names someone only within one delivery: ingest that first, then record the consent")
    if re.fullmatch("c[0-9a-f]{16}", normal(name)):
        raise UsageError(f"this home has no contributor {name}; see `baton consent list`")
    if re.fullmatch("[0-9a-f]{13,15}|[0-9a-f]{17,18}", normal(name)):
        raise UsageError(f"{name} is no device id, which has 16 digits. A spreadsheet may have dropped a leading 0")
    return add_device(home, name)


def undo_tie(home: Home, who: str) -> str:
    """Part a device from its contributor, or a route from the owner who was named for it. Say what was done."""
    with home.writing(), home.ledger.transaction():
        if route := find_route(home, normal(who)):
            if route.owner is None or route.owner_kind == "device":
                raise UsageError(f"{who} has no owner" if route.owner is None else f"{who} names its device itself")
            set_owner(home, route.route_id, None)
            set_label(home, route.route_id, None)
            return f"{who} is no longer {route.owner}'s. Name its owner: `baton consent add {who} --contributor NAME`."
        if not (device := find_device(home, who)):
            raise UsageError(f"{who} is no device id or contributor that this home knows; see `baton consent list`")
        rest = ", ".join(one.name for one in untie(home, device))
        return f"{device.name} is now a contributor of its own, apart from {rest}. Each keeps only their own consent."


def tie_in_words(home: Home, device: Device, other: Device, why: str) -> str:
    everyone = ", ".join(one.name for one in same_person(home, device.device_id))
    return f"Tied {device.name} to {other.name}, {why}. One contributor now has: {everyone}."


def add_consent(home: Home, device_id: str, basis: str, given_on: date | None = None) -> None:
    if normal(basis) in NO | NOT_YET:
        raise UsageError(f"{basis!r} is no basis of consent: say how it was given")
    day = (given_on or date.today()).isoformat()
    home.ledger.change("INSERT OR IGNORE INTO consents VALUES (?, ?, ?)", device_id, basis.strip(), day)


def has_said_no(home: Home, device_id: str) -> bool:
    theirs = [one.device_id for one in same_person(home, device_id)]
    return bool(home.ledger.rows(f"SELECT 1 FROM refusals WHERE device_id {LISTED}", theirs))


def listing(home: Home) -> list[Listed]:
    """A row for each device and basis. A no hides the basis, and whoever has only ever said no is not listed."""
    query = """(
        SELECT DISTINCT contributor_id, name AS device, coalesce(n, 0) AS routes, said_no_on,
            iif(said_no_on IS NULL, basis, NULL) AS basis, iif(said_no_on IS NULL, given_on, NULL) AS given_on
        FROM devices LEFT JOIN consents USING (device_id)
        LEFT JOIN (SELECT device_id, count(*) AS n FROM routes WHERE duplicate_of IS NULL GROUP BY 1) USING (device_id)
        LEFT JOIN (
            SELECT contributor_id, min(given_on) AS said_no_on FROM refusals JOIN devices USING (device_id) GROUP BY 1
        ) USING (contributor_id)
        WHERE said_no_on IS NULL OR n OR consents.basis NOT NULL
    ) ORDER BY contributor_id, device, given_on, basis"""
    return home.ledger.typed(Listed, query)


def answers_of(home: Home, device_id: str) -> list[str]:
    """In words, oldest first."""
    query = (
        "SELECT given_on || ': consent, ' || basis FROM consents WHERE device_id = ?1"
        " UNION ALL SELECT given_on || ': said no' FROM refusals WHERE device_id = ?1 ORDER BY 1"
    )
    return home.ledger.column(query, device_id)
