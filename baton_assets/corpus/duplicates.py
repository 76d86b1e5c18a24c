"""The same drive under two names is one route."""

from collections.abc import Mapping

from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes, marks_of, same_drives, set_duplicates
from baton_assets.home.sources import stored_sources


def mark_duplicates(home: Home, published: Mapping[str, int]) -> None:
    """Keep the copy that is published, else the best. The order of arrival plays no part.

    Two parts of a drive that don't overlap both stay, unless a recording that overlaps them both is kept.
    """

    def rank(route: Route) -> tuple[object, ...]:
        # A bundle holds no CAN, and often no video or GPS, so of two equally long recordings the raw one is kept.
        is_bundle = stored[route.route_id].source.format == "bundle"
        fullest = -round(route.duration_s or 0), is_bundle, -(route.vehicle_rows or 0)
        unusable = not route.consented, bool(route.failure or route.faults)
        return published.get(route.route_id, float("inf")), unusable, fullest, route.route_id

    originals = {}
    with home.ledger.transaction():
        for group in same_drives(home):
            stored, marks = stored_sources(home, group), marks_of(home, group)
            kept: dict[str, str] = {}
            for route in sorted(all_routes(home, group), key=rank):
                if shared := {kept[mark] for mark in marks[route.route_id] if mark in kept}:
                    originals[route.route_id] = min(shared)
                else:
                    kept |= dict.fromkeys(marks[route.route_id], route.route_id)
        set_duplicates(home, originals)
