"""Who can own a route, and which of those owners are one person: a contributor."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Literal

from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_assets.home.withdrawals import any_barred
from baton_models.support.errors import UsageError

Kind = Literal["folder", "label", "person", "device"]
"""From the weakest evidence to the strongest. A `label` is a name such as driver_1 within one delivery, and has a
suffix that tells it from other deliveries'. Only a ledger of format 1 made a `folder` an owner."""


@dataclass(frozen=True)
class Device:
    """An owner of routes. Most are comma devices, hence the name."""

    device_id: str
    """The pseudonym of its name."""
    name: str
    kind: Kind
    contributor_id: str
    apart: bool
    """Someone untied it, so Baton never ties it by itself."""


def normal(name: str) -> str:
    """A device id or a person's name, however it was typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def plain_name(name: str) -> str:
    """A label without its delivery's suffix."""
    return re.sub(r"~[0-9a-f]{6}$", "", name)


def device_id(home: Home, name: str) -> str:
    return home.pseudonym("c", normal(name))


def all_devices(home: Home) -> list[Device]:
    return home.ledger.typed(Device, "devices ORDER BY contributor_id, name")


def device_named(home: Home, name: str) -> Device | None:
    return next(iter(home.ledger.typed(Device, "devices WHERE device_id = ?", device_id(home, name))), None)


def find_device(home: Home, who: str) -> Device | None:
    """The one that a device id, a name, a label or a pseudonym stands for. A label of several people is refused."""
    name = normal(who)
    labelled = "name BETWEEN ?1 || '~000000' AND ?1 || '~ffffff' AND kind = 'label'"
    found = home.ledger.typed(Device, f"devices WHERE device_id = ?1 OR name = ?1 OR ({labelled}) ORDER BY name", name)
    choices = ", ".join(one.device_id if one.name == name else one.name for one in found)
    if len({one.contributor_id for one in found}) > 1:
        raise UsageError(f"{who} could be several people; name one of {choices}. `baton consent show` tells each")
    if any(one.kind == "label" for one in found) and any_barred(home, [label_bar(home, name)]):
        raise UsageError(f"another delivery's {who} has withdrawn. For the one who is here now, write {choices}")
    return next(iter(found), None)


def label_bar(home: Home, name: str) -> str:
    """What is barred when the person behind a label withdraws. `name` is the plain label, or one of their routes' ids.

    The label's bar keeps an old sheet's `driver_1` from giving consent for a later delivery's. A route's bar shows
    that new drives in a folder with that route are the withdrawn person's too.
    """
    return home.pseudonym("l", name)


def refusal_bar(home: Home, device_id: str) -> str:
    """Barred while the device's owner says no. The notice carries it, and without the key it points to nobody."""
    return home.pseudonym("n", device_id)


def enter_refusal(home: Home, device_id: str) -> None:
    home.ledger.change("INSERT OR IGNORE INTO refusals VALUES (?, ?)", device_id, date.today().isoformat())


def add_device(home: Home, name: str, kind: Kind | None = None) -> Device:
    """Without a kind, 16 hex digits are a device and anything else is a person."""
    if not normal(name):
        raise UsageError("a device id or a contributor's name is empty")
    kind = kind or ("device" if re.fullmatch("[0-9a-f]{16}", normal(name)) else "person")
    pseudonym = device_id(home, name)
    home.ledger.change("INSERT OR IGNORE INTO devices VALUES (?1, ?2, ?1, ?3, 0)", pseudonym, normal(name), kind)
    # A restored home may know of their no from a notice alone.
    if any_barred(home, [refusal_bar(home, pseudonym)]):
        enter_refusal(home, pseudonym)
    return home.ledger.typed(Device, "devices WHERE device_id = ?", pseudonym)[0]


def same_person(home: Home, device_id: str) -> list[Device]:
    """All devices of this one's contributor."""
    own = "SELECT contributor_id FROM devices WHERE device_id = ?"
    return home.ledger.typed(Device, f"devices WHERE contributor_id = ({own}) ORDER BY name", device_id)


def may_pass_to(home: Home, owner_id: str | None, contributor: str) -> bool:
    """Whether `--contributor` may take a route from this owner: never from a device, or from a named person.

    A label that is tied to someone else is theirs, unless format 1 made the tie.
    """
    everyone = same_person(home, owner_id) if owner_id else []
    owner = next((one for one in everyone if one.device_id == owner_id), None)
    if owner and owner.kind == "label" and owner.name != plain_name(owner.name):
        return len(everyone) == 1 or find_device(home, contributor) in everyone
    return not (owner and owner.kind in ("person", "device"))


def tie(home: Home, one: Device, other: Device) -> bool:
    """Make them one contributor, and say whether they were two. It keeps a published pseudonym, else a device's."""
    query = (
        "SELECT contributor_id FROM devices LEFT JOIN routes USING (device_id) LEFT JOIN members USING (route_id)"
        " WHERE contributor_id IN (SELECT contributor_id FROM devices WHERE device_id IN (?, ?))"
        " GROUP BY 1 ORDER BY count(version) = 0, min(kind = 'label'), 1"
    )
    with home.ledger.transaction():
        kept, *merged = home.ledger.column(query, one.device_id, other.device_id)
        if merged:
            home.ledger.change("UPDATE devices SET contributor_id = ? WHERE contributor_id = ?", kept, *merged)
            note_owners_changed(home)
    return bool(merged)


def untie(home: Home, device: Device) -> list[Device]:
    """Make it a contributor of its own, and give those that it was tied to. They stay together."""
    with home.ledger.transaction():
        rest = [one.device_id for one in same_person(home, device.device_id) if one.device_id != device.device_id]
        if not rest:
            raise UsageError(f"{device.name} is tied to nobody")
        theirs = device.contributor_id if device.contributor_id in rest else min(rest)
        home.ledger.change(f"UPDATE devices SET contributor_id = ? WHERE device_id {LISTED}", theirs, rest)
        alone = "UPDATE devices SET contributor_id = device_id, apart = 1 WHERE device_id = ?"
        home.ledger.change(alone, device.device_id)
        return same_person(home, theirs)


def delete_devices(home: Home, device_ids: Collection[str]) -> None:
    """With their consents. Call it once their routes are gone."""
    home.ledger.change(f"DELETE FROM devices WHERE device_id {LISTED}", list(device_ids))


def note_owners_changed(home: Home, changed: bool = True) -> None:
    """A published version may now have one person in two parts. The note stays until that has been looked into."""
    home.ledger.set("owners_changed", "yes" if changed else None)


def owners_changed(home: Home) -> bool:
    return home.ledger.setting("owners_changed") is not None
