"""The ledger's record of which routes are copies, and which spans a route leaves to a recording that it overlaps."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED

Span = tuple[float, float]
"""From and to, on the route's recorded clock."""


def overlaps(home: Home, route_ids: Collection[str] | None = None) -> dict[str, list[Span]]:
    found = defaultdict(list)
    where, given = ("", ()) if route_ids is None else (f"WHERE route_id {LISTED}", (list(route_ids),))
    for route_id, start_s, end_s in home.ledger.rows(f"SELECT * FROM overlaps {where} ORDER BY 1, 2, 3", *given):
        found[route_id].append((start_s, end_s))
    return dict(found)


def set_overlaps(
    home: Home, route_ids: Collection[str], originals: Mapping[str, str], left_out: Mapping[str, Sequence[Span]]
) -> None:
    """Replace what is recorded of these routes. `originals` gives each copy the route that stands for it."""
    ledger = home.ledger
    with ledger.transaction():
        statement = "UPDATE routes SET duplicate_of = ? WHERE route_id = ?"
        ledger.change_each(statement, [(originals.get(route_id), route_id) for route_id in route_ids])
        ledger.change(f"DELETE FROM overlaps WHERE route_id {LISTED}", list(route_ids))
        rows = [(route_id, *span) for route_id, spans in left_out.items() for span in spans]
        ledger.change_each("INSERT INTO overlaps VALUES (?, ?, ?)", rows)
