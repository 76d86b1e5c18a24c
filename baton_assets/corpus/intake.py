"""Entering the recordings that were found in the ledger. Nothing is decoded here."""

import shutil
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import xxhash

from baton_assets.governance.consent import add_consent, add_device, device_id, is_barred
from baton_assets.home import Home
from baton_assets.recordings.discovery import merge
from baton_assets.recordings.source import Source
from baton_models.errors import UsageError


@dataclass(frozen=True)
class Arrival:
    source: Source
    owner: str
    """Its device or, where it names none, the contributor or the folder that stands in."""
    named: bool = False
    """The maintainer named the contributor."""


@dataclass
class Intake:
    route_ids: list[str] = field(default_factory=list)
    barred: list[Source] = field(default_factory=list)


def arrival(source: Source, folder: Path, contributor: str | None = None) -> Arrival:
    return Arrival(source, source.device or contributor or str(folder), named=bool(contributor))


def route_id_of(home: Home, source: Source) -> str:
    # Without a device, a name such as candump.log says nothing: only the place tells two recordings apart.
    return home.pseudonym("r", source.device or source.path, source.name)


def register(home: Home, arrivals: Sequence[Arrival], consent: str | None = None) -> Intake:
    """Add new routes, and the new files of known ones. What was withdrawn leaves no trace."""
    intake = Intake()
    ids = [(route_id_of(home, new.source), device_id(home, new.owner)) for new in arrivals]
    with home.writing(), home.ledger.transaction() as db:
        for new, (route_id, device) in zip(arrivals, ids, strict=True):
            if is_barred(db, route_id) or is_barred(db, device):
                intake.barred.append(new.source)
                continue
            if not new.source.fault:
                claim_kind(db, new.source.simulated, new.source.path)
            known = db.execute("SELECT device_id FROM routes WHERE route_id = ?", (route_id,)).fetchone()
            device = known[0] if known and not new.named else add_device(db, home, new.owner)
            _store(db, route_id, device, new.source)
            if consent is not None:
                add_consent(db, device, consent)
            home.route(route_id).mkdir(parents=True, exist_ok=True)
            intake.route_ids.append(route_id)
        _forget_mended_archives(db, home, arrivals)
    return intake


def _store(db: sqlite3.Connection, route_id: str, device: str, found: Source) -> None:
    known = db.execute("SELECT source FROM sources WHERE route_id = ?", (route_id,)).fetchone()
    copies = [Source.model_validate_json(known[0]), found] if known else [found]
    source = merge(*copies) if known else found
    text = source.model_dump_json()
    db.execute(
        "INSERT INTO routes (route_id, device_id, name, sort_key, source_path, source_digest) VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET (device_id, source_path, source_digest)"
        " = (excluded.device_id, excluded.source_path, excluded.source_digest)",
        (route_id, device, source.name, source.order, source.path, xxhash.xxh3_64_hexdigest(text.encode())),
    )
    if not known or known[0] != text:
        db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?)", (route_id, text))
    spare = {file.path for copy in copies for file in copy.files} - {file.path for file in source.files}
    db.executemany("INSERT OR IGNORE INTO spare_files VALUES (?, ?)", [(route_id, path) for path in sorted(spare)])


def _forget_mended_archives(db: sqlite3.Connection, home: Home, arrivals: Sequence[Arrival]) -> None:
    """An archive that could not be listed stood as one failed route. Once it can be, its own routes replace that."""
    listed = {file.path for new in arrivals if not new.source.fault for file in new.source.files if file.member}
    listed -= {new.source.path for new in arrivals if new.source.fault}
    unlisted = (
        "SELECT route_id, source_path FROM routes JOIN sources USING (route_id)"
        " WHERE json_extract(source, '$.fault') NOT NULL"
    )
    for route_id, path in db.execute(unlisted).fetchall() if listed else ():
        if path in listed:
            db.execute("DELETE FROM routes WHERE route_id = ?", (route_id,))
            shutil.rmtree(home.route(route_id), ignore_errors=True)


def claim_kind(db: sqlite3.Connection, simulated: bool, what: str) -> None:
    """A home holds simulated or real drives, never both."""
    kind = "simulated" if simulated else "real"
    db.execute("INSERT OR IGNORE INTO settings VALUES ('drives', ?)", (kind,))
    held = db.execute("SELECT value FROM settings WHERE name = 'drives'").fetchone()[0]
    if held != kind:
        raise UsageError(f"{what} is {kind}, and a home that holds {held} drives takes no others: use another --home")
