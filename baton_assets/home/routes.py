"""The ledger's record of routes: whose each is, how far it has been processed, and which are one drive."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from baton_assets.home.contributors import Kind, note_owners_changed, plain_name
from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED

Status = Literal["accepted", "held", "rejected", "failed", "copy"]


@dataclass(frozen=True)
class Route:
    """`name`, `owner`, `label`, `source_path` and `failure` tell who someone is. So may `reason`, of a failed route."""

    route_id: str
    name: str
    sort_key: str
    source_path: str
    source_digest: str
    ingested_at: str | None
    status: Status
    reason: str | None
    """Why it is not accepted."""
    device_id: str | None
    """The pseudonym of its owner. This and the next three are None until someone is named."""
    owner: str | None
    owner_kind: Kind | None
    contributor_id: str | None
    label: str | None
    """The label that it was delivered under, such as `driver_1~3fa2c1`."""
    consented: bool
    decoding: str | None
    """The digest that names the folder of its decoded files."""
    decoded_from: str | None
    """The digest of the source and the decoder that gave `decoding`."""
    failure: str | None
    attempts: int
    """Failures in a row that may have been this machine's, such as a full disk."""
    faults: str | None
    duration_s: float | None
    vehicle_rows: int | None
    vehicle_model: str | None
    notes: str | None
    events_file: str | None
    actions_file: str | None
    duplicate_of: str | None
    settled: str | None
    """Its `staleness.processed_from` when it was last processed."""

    @property
    def owner_names(self) -> list[str]:
        """What a folder or a table may call its driver."""
        return list(dict.fromkeys(plain_name(name) for name in (self.label, self.owner) if name))


@dataclass(frozen=True)
class Findings:
    """What processing a route enters in its row. What has not been derived from this decoding is None."""

    decoded_from: str | None
    decoding: str
    faults: str | None
    duration_s: float | None
    vehicle_rows: int
    vehicle_model: str | None
    notes: str | None
    events_file: str | None
    actions_file: str | None


def all_routes(home: Home, route_ids: Collection[str] | None = None) -> list[Route]:
    """In order of arrival, copies included; only these, if they are given."""
    if route_ids is None:
        return home.ledger.typed(Route, "route_states ORDER BY position")
    return home.ledger.typed(Route, f"route_states WHERE route_id {LISTED} ORDER BY position", list(route_ids))


def corpus(home: Home) -> list[Route]:
    """The routes as users see them, by path. A second copy of a drive is not one."""
    return home.ledger.typed(Route, "corpus ORDER BY source_path, name")


def route_contributors(home: Home) -> dict[str, str]:
    """Each route's contributor, in order of arrival. A route that has none stands for itself."""
    query = "SELECT route_id, coalesce(contributor_id, route_id) FROM routes LEFT JOIN devices USING (device_id)"
    return home.ledger.mapping(f"{query} ORDER BY routes.rowid")


def find_route(home: Home, route_id: str) -> Route | None:
    return next(iter(all_routes(home, [route_id])), None)


def set_owner(home: Home, route_id: str, device_id: str | None) -> None:
    home.ledger.change("UPDATE routes SET device_id = ? WHERE route_id = ?", device_id, route_id)
    if home.ledger.rows("SELECT 1 FROM members WHERE route_id = ?", route_id):
        note_owners_changed(home)


def set_label(home: Home, route_id: str, label_id: str | None) -> None:
    home.ledger.change("UPDATE routes SET label_id = ? WHERE route_id = ?", label_id, route_id)


def enter_failure(home: Home, route: Route, cause: str, passing: bool) -> None:
    """Like `enter_findings`, it does nothing if another command has meanwhile found more of the route's files."""
    statement = "UPDATE routes SET failure = ?, attempts = iif(?, attempts + 1, 0)"
    home.ledger.change(f"{statement} {_UNCHANGED}", cause, passing, route.route_id, route.source_digest)


def enter_findings(home: Home, route: Route, findings: Findings, marks: Iterable[str]) -> None:
    values = asdict(findings) | {"failure": None, "attempts": 0}
    statement = f"UPDATE routes SET {', '.join(f'{name} = ?' for name in values)} {_UNCHANGED}"
    with home.ledger.transaction():
        if home.ledger.change(statement, *values.values(), route.route_id, route.source_digest):
            add_marks(home, route.route_id, marks)


_UNCHANGED = "WHERE route_id = ? AND source_digest = ?"


def add_note(home: Home, route_id: str, note: str) -> None:
    statement = "UPDATE routes SET notes = coalesce(notes || '; ', '') || ?1 WHERE route_id = ?2"
    home.ledger.change(f"{statement} AND NOT instr(coalesce(notes, ''), ?1)", note, route_id)


def set_settled(home: Home, settled: Mapping[str, str]) -> None:
    home.ledger.change_each("UPDATE routes SET settled = ?2 WHERE route_id = ?1", settled.items())


def delete_routes(home: Home, route_ids: Collection[str]) -> None:
    home.ledger.change(f"DELETE FROM routes WHERE route_id {LISTED}", list(route_ids))


def add_marks(home: Home, route_id: str, marks: Iterable[str]) -> None:
    home.ledger.change_each("INSERT OR IGNORE INTO marks VALUES (?, ?)", ((route_id, mark) for mark in marks))


def marks_of(home: Home, route_ids: Collection[str]) -> dict[str, set[str]]:
    """A mark is the pseudonym of a hash of some seconds of a drive. Recordings that share one overlap."""
    marks: dict[str, set[str]] = {route_id: set() for route_id in route_ids}
    for route_id, mark in home.ledger.rows(f"SELECT route_id, mark FROM marks WHERE route_id {LISTED}", list(marks)):
        marks[route_id].add(mark)
    return marks


def routes_marked(home: Home, marks: Collection[str]) -> list[str]:
    return home.ledger.column(f"SELECT DISTINCT route_id FROM marks WHERE mark {LISTED}", list(marks))


def same_drives(home: Home, route_ids: Collection[str]) -> list[set[str]]:
    """The sets of routes that share a mark, directly or through one another, and hold one of these routes."""
    query = f"""SELECT DISTINCT own.route_id, other.route_id FROM marks AS own JOIN marks AS other USING (mark)
        WHERE own.route_id {LISTED} AND other.route_id != own.route_id"""
    pairs, seen, new = list[tuple[str, ...]](), set(route_ids), set(route_ids)
    while new:
        pairs += map(tuple, home.ledger.rows(query, new))
        new = {other for _, other in pairs} - seen
        seen |= new
    return joined(pairs)


def joined(sets: Iterable[Collection[str]]) -> list[set[str]]:
    """Those that have a route in common become one."""
    groups: dict[str, set[str]] = defaultdict(set)
    for members in sets:
        whole = set(members).union(*(groups[route_id] for route_id in members))
        groups |= dict.fromkeys(whole, whole)
    return list({id(group): group for group in groups.values()}.values())
