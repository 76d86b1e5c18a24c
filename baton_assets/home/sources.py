"""The ledger's record of where each route's files lie, and of what finds the route again when they move."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import xxhash

from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_assets.recordings.content import signal_file
from baton_assets.recordings.source import Source
from baton_assets.support.digests import digest


@dataclass(frozen=True)
class StoredSource:
    route_id: str
    text: str
    """The source as JSON. It is parsed only on demand, since a corpus's file lists are large."""
    first_file: str
    identity: str | None
    """The id that the route would get if it were new. None until its files are met in a ledger of format 2."""
    content_bytes: int | None
    """How much of its first signal file `identity` was made from. None if from its device id and route name."""

    @cached_property
    def source(self) -> Source:
        return Source.model_validate_json(self.text)

    @property
    def bytes(self) -> int:
        return sum(file.size for file in self.source.files)


def _select(home: Home, condition: str, *parameters: object) -> list[StoredSource]:
    rows = f"(SELECT *, source AS text FROM sources WHERE {condition} ORDER BY route_id)"
    return home.ledger.typed(StoredSource, rows, *parameters)


def stored_sources(home: Home, route_ids: Collection[str] | None = None) -> dict[str, StoredSource]:
    found = _select(home, "true") if route_ids is None else _select(home, f"route_id {LISTED}", list(route_ids))
    return {one.route_id: one for one in found}


def sources_of(home: Home, route_ids: Collection[str]) -> list[Source]:
    return [one.source for one in stored_sources(home, route_ids).values()]


def with_identity(home: Home, identity: str) -> StoredSource | None:
    return next(iter(_select(home, "route_id = ?1 OR identity = ?1", identity)), None)


def at_place_of(home: Home, source: Source) -> list[StoredSource]:
    """The routes whose first file lay where one of this recording's files lies."""
    return _select(home, f"first_file {LISTED}", [file.label for file in source.copies])


def with_shape_of(home: Home, source: Source) -> list[StoredSource]:
    return _select(home, "shape = ?", shape(source))


def of_format_1_with_size(home: Home, size: int) -> list[StoredSource]:
    sizes = "SELECT json_extract(value, '$.size') FROM json_each(source, '$.files')"
    return _select(home, f"identity IS NULL AND ? IN ({sizes})", size)


def labelled(home: Home) -> list[StoredSource]:
    return _select(home, "route_id IN (SELECT route_id FROM routes WHERE label_id NOT NULL)")


def unreadable(home: Home) -> list[StoredSource]:
    return _select(home, "json_extract(source, '$.fault') NOT NULL")


def shape(source: Source) -> str:
    """A digest of its files' sizes and times, which stay the same when the files are moved."""
    return digest([(file.role, file.segment, file.member, file.size, file.mtime_ns) for file in source.files])


def store(
    home: Home, route_id: str, name: str, source: Source, identity: str | None, content_bytes: int | None
) -> None:
    """Add the route, with no owner, or give a known one these files."""
    text, now = source.model_dump_json(), f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    with home.ledger.transaction():
        home.ledger.change(
            "INSERT INTO routes (route_id, name, sort_key, source_path, source_digest, failure, ingested_at)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE"
            " SET source_path = ?4, source_digest = ?5, attempts = 0, failure = iif(decoding IS NULL, ?6, failure)"
            " WHERE source_digest != ?5",
            *(route_id, name, source.order, source.path, xxhash.xxh3_64_hexdigest(text.encode()), source.fault, now),
        )
        row = (route_id, text, signal_file(source).label, shape(source), identity, content_bytes)
        home.ledger.change("REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", *row)
        spares = [(route_id, spare.path) for spare in source.spares]
        home.ledger.change_each("INSERT OR IGNORE INTO spare_files VALUES (?, ?)", spares)


def vacate(home: Home, stored: StoredSource, taken: Collection[str]) -> None:
    """Another route's files now lie at the `taken` places. From here on, this route's files there count as gone."""
    files = tuple(
        file.model_copy(update={"path": file.path + REPLACED}) if file.label in taken else file
        for file in stored.source.files
    )
    text = stored.source.model_copy(update={"files": files}).model_dump_json()
    home.ledger.change("UPDATE sources SET source = ?, first_file = '' WHERE route_id = ?", text, stored.route_id)


REPLACED = " (since replaced by another recording)"


def spare_files(home: Home, route_ids: Collection[str]) -> list[str]:
    """Further copies of the routes' files, which are not read."""
    return home.ledger.column(f"SELECT path FROM spare_files WHERE route_id {LISTED}", list(route_ids))
