"""Entering the recordings that were found in the ledger. Nothing is decoded here."""

import shutil
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field

import xxhash

from baton_assets.corpus.aliases import tie_alias
from baton_assets.corpus.duplicates import name_apart
from baton_assets.corpus.identity import Arrival, has_moved, is_withdrawn, route_id_of, shape
from baton_assets.home.consent import add_consent, add_device, normal
from baton_assets.home.folder import Home
from baton_assets.recordings.discovery import merge
from baton_assets.recordings.source import Source
from baton_models.support.errors import UsageError


@dataclass
class Intake:
    route_ids: list[str] = field(default_factory=list)
    barred: int = 0
    passed_over: list[tuple[str, str]] = field(default_factory=list)
    """A bundle's vehicle table that is not read, and the longer one of the same device and name that is."""


def register(home: Home, arrivals: Sequence[Arrival], consent: str | None = None) -> Intake:
    """Add new routes, and the new files of known ones. What was withdrawn leaves no trace."""
    intake = Intake()
    with home.writing(), home.ledger.transaction() as db:
        for new in arrivals:
            route_id = route_id_of(db, home, new.source)
            if is_withdrawn(db, home, new, route_id):
                intake.barred += 1
                continue
            if not new.source.fault:
                claim_kind(db, new.source.simulated, new.source.path)
            device = _device(db, home, route_id, new)
            intake.passed_over += _passed_over(_store(db, home, route_id, device, new.source))
            tie_alias(db, home, device, new.source)
            if consent is not None:
                add_consent(db, device, consent)
            home.route(route_id).mkdir(parents=True, exist_ok=True)
            intake.route_ids.append(route_id)
        _forget_mended_archives(db, home, arrivals)
    return intake


def _device(db: sqlite3.Connection, home: Home, route_id: str, new: Arrival) -> str:
    """A route keeps its contributor, unless one is named, or that was only a wider folder which never consented."""
    query = "SELECT device_id, devices.name, consented FROM route_states JOIN devices USING (device_id)"
    known, owner = db.execute(f"{query} WHERE route_id = ?", (route_id,)).fetchone(), new.owner(home)
    narrowed = known and not known["consented"] and normal(owner).startswith(f"{known['name']}/")
    return known["device_id"] if known and not new.contributor and not narrowed else add_device(db, home, owner)


def _store(db: sqlite3.Connection, home: Home, route_id: str, device: str, source: Source) -> Source:
    query = "SELECT source, vehicle_model FROM sources JOIN routes USING (route_id) WHERE route_id = ?"
    if known := db.execute(query, (route_id,)).fetchone():
        old = Source.model_validate_json(known["source"])
        moved = has_moved(home, old, source)
        source = source.model_copy(update={"car": source.car or old.car}) if moved else merge(old, source, known[1])
    text = source.model_dump_json()
    if not known or known["source"] != text:
        db.execute(
            "INSERT INTO routes (route_id, device_id, name, sort_key, source_path, source_digest)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT"
            " DO UPDATE SET (source_path, source_digest) = (excluded.source_path, excluded.source_digest)",
            (
                route_id,
                device,
                name_apart(db, home, source),
                source.order,
                source.path,
                xxhash.xxh3_64_hexdigest(text.encode()),
            ),
        )
        db.execute("REPLACE INTO sources VALUES (?, ?, ?, ?)", (route_id, text, source.files[0].label, shape(source)))
    db.execute("UPDATE routes SET device_id = ? WHERE route_id = ? AND device_id != ?", (device, route_id, device))
    db.executemany("INSERT OR IGNORE INTO spare_files VALUES (?, ?)", [(route_id, one.path) for one in source.spares])
    return source


def _passed_over(source: Source) -> list[tuple[str, str]]:
    tables = [file for file in source.copies if file.role == "vehicle_dynamics"]
    return [(file.label, tables[0].label) for file in tables[1:] if file.size != tables[0].size]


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
