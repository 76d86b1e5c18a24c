"""The same drive under two names is one route."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping

from baton_assets.home.folder import Home
from baton_assets.recordings.source import Source


def name_apart(db: sqlite3.Connection, home: Home, source: Source) -> str:
    """Its route's name. Where a bundle and raw files share one, the later is NAME/FORMAT, like a part of the drive.

    Only decoding shows which is the fuller and whether they overlap, so `mark_duplicates` chooses between them.
    """

    def format_of(name: str) -> str | None:
        query = "SELECT json_extract(source, '$.format') FROM sources WHERE route_id = ?"
        row = db.execute(query, (home.pseudonym("r", source.device or source.path, name),)).fetchone()
        return row and row[0]

    apart, formats = f"{source.name}/{source.format}", {format_of(source.name), source.format} - {None, "unlisted"}
    return apart if (len(formats) == 2 and "bundle" in formats) or format_of(apart) else source.name


def same_drives(db: sqlite3.Connection) -> list[set[str]]:
    """The sets of routes that share a mark, directly or through one another."""
    groups: dict[str, set[str]] = defaultdict(set)
    for (sharing,) in db.execute("SELECT group_concat(route_id) FROM marks GROUP BY mark HAVING count(*) > 1"):
        joined = set(sharing.split(",")).union(*(groups[route_id] for route_id in sharing.split(",")))
        groups |= dict.fromkeys(joined, joined)
    return list({id(group): group for group in groups.values()}.values())


def mark_duplicates(home: Home, published: Mapping[str, int]) -> None:
    """Keep the copy that is published, else the best. The order of arrival plays no part.

    Two parts of a drive that don't overlap both stay, unless a recording that overlaps them both is kept.
    """

    def rank(route: sqlite3.Row) -> tuple[object, ...]:
        unusable = bool(route["failure"] or route["faults"])
        fullest = -round(route["duration_s"]), route["is_bundle"], -route["vehicle_rows"]
        return published.get(route["route_id"], float("inf")), unusable, fullest, route["route_id"]

    # A bundle holds no CAN, and often no video or GPS, so of two equally long recordings the raw one is kept.
    query = (
        "SELECT *, json_extract(source, '$.format') = 'bundle' AS is_bundle FROM routes JOIN sources USING (route_id)"
    )
    with home.ledger.transaction() as db:
        db.execute("UPDATE routes SET duplicate_of = NULL WHERE duplicate_of IS NOT NULL")
        for group in same_drives(db):
            rows = [db.execute(f"{query} WHERE route_id = ?", (one,)).fetchone() for one in group]
            kept: dict[str, str] = {}
            for route_id in (row["route_id"] for row in sorted(rows, key=rank)):
                marks = [mark for (mark,) in db.execute("SELECT mark FROM marks WHERE route_id = ?", (route_id,))]
                if original := next((kept[mark] for mark in marks if mark in kept), None):
                    db.execute("UPDATE routes SET duplicate_of = ? WHERE route_id = ?", (original, route_id))
                else:
                    kept |= dict.fromkeys(marks, route_id)


def copies(home: Home) -> list[tuple[sqlite3.Row, str]]:
    """Each recording that is set aside, and the path of the one that stands for it."""
    query = "SELECT copy.*, kept.source_path AS kept FROM routes AS copy JOIN routes AS kept"
    return [
        (row, row["kept"])
        for row in home.ledger.rows(f"{query} ON kept.route_id = copy.duplicate_of ORDER BY copy.source_path")
    ]
