"""Consent records, and which devices belong to one person."""

import sqlite3
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from baton_assets.home.folder import Home
from baton_models.support.errors import UsageError


@dataclass(frozen=True)
class Consent:
    device: str
    basis: str
    given_on: date | None = None
    person: str | None = None
    """Devices recorded under one name are one contributor."""


def normal(name: str) -> str:
    """A device id or a person's name, however it was typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def device_id(home: Home, name: str) -> str:
    return home.pseudonym("c", normal(name))


def find_device(db: sqlite3.Connection, home: Home, who: str) -> str | None:
    """The known device that a device id, a name or a contributor's pseudonym stands for."""
    query = "SELECT device_id FROM devices WHERE device_id IN (?, ?)"
    row = db.execute(query, (normal(who), device_id(home, who))).fetchone()
    return row[0] if row else None


def add_device(db: sqlite3.Connection, home: Home, name: str) -> str:
    device = device_id(home, name)
    db.execute("INSERT OR IGNORE INTO devices VALUES (?, ?, ?)", (device, normal(name), device))
    return device


def add_consent(db: sqlite3.Connection, device: str, basis: str, given_on: date | None = None) -> None:
    if not basis.strip():
        raise UsageError("consent needs a basis: say how it was given")
    day = (given_on or date.today()).isoformat()
    db.execute("INSERT OR IGNORE INTO consents VALUES (?, ?, ?)", (device, basis.strip(), day))


def record(home: Home, consents: Iterable[Consent], returning: bool = False) -> int:
    """Record all of them or none, and count those left out because they withdrew.

    An old spreadsheet must not undo a withdrawal, so someone who withdrew comes back only if `returning`. The
    drives that they withdrew stay barred even then.
    """
    withdrawn = 0
    with home.writing(), home.ledger.transaction() as db:
        for consent in consents:
            names = [name for name in (consent.device, consent.person) if name is not None]
            if not all(map(normal, names)):
                raise UsageError("a device id or a contributor's name is empty")
            ids = [device_id(home, name) for name in names]
            if returning:
                db.executemany("DELETE FROM barred WHERE pseudonym = ?", zip(ids))
            elif any(is_barred(db, device) for device in ids):
                withdrawn += 1
                continue
            devices = [find_device(db, home, name) or add_device(db, home, name) for name in names]
            add_consent(db, devices[0], consent.basis, consent.given_on)
            _tie(db, devices[0], devices[-1])
    return withdrawn


def is_barred(db: sqlite3.Connection, pseudonym: str) -> bool:
    return db.execute("SELECT 1 FROM barred WHERE pseudonym = ?", (pseudonym,)).fetchone() is not None


def _tie(db: sqlite3.Connection, *devices: str) -> None:
    people = [row[0] for row in db.execute("SELECT contributor_id FROM devices WHERE device_id IN (?, ?)", devices)]
    db.execute("UPDATE devices SET contributor_id = ? WHERE contributor_id = ?", (min(people), max(people)))


def listing(home: Home) -> list[sqlite3.Row]:
    return home.ledger.rows(
        "SELECT contributor_id, name AS device, basis, given_on,"
        " (SELECT count(*) FROM corpus WHERE corpus.device_id = devices.device_id) AS routes"
        " FROM devices LEFT JOIN consents USING (device_id) ORDER BY 1, 2, 4, 3"
    )
