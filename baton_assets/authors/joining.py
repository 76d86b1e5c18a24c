"""Finding the ingested route behind each of the authors' route ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes, marks_of
from baton_assets.home.sources import stored_sources
from baton_assets.recordings.source import Source


@dataclass(frozen=True)
class Joined:
    routes: dict[str, str]
    """Each of their ids that was found, with the route's pseudonym."""
    missed: dict[str, str]
    """The others, each with the reason."""


def join_routes(home: Home, their_ids: Sequence[str], exported: Mapping[str, str]) -> Joined:
    """`exported` holds the pseudonyms that an export recorded, by their id."""
    routes = {route.route_id: route for route in all_routes(home)}
    by_key: dict[tuple[str, str], set[str]] = defaultdict(set)
    for route_id, stored in stored_sources(home, routes).items():
        for key in _keys(stored.source):
            by_key[key].add(route_id)

    found, missed = {}, {}
    for their_id in their_ids:
        parts = their_id.casefold().replace("\\", "/").strip("/").split("/")
        named = "/".join(parts[1:] if len(parts) > 2 else parts)
        tries = [("name", named), ("path", "/".join(parts)), ("drive", "/".join(parts[1:3]))]
        own = {pseudonym for pseudonym in (exported.get(their_id), *parts) if pseudonym in routes}
        matches = own or next((by_key[key] for key in tries if key in by_key), set())
        if len(matches) > 1:
            matches = {routes[one].duplicate_of or one for one in matches}
        if len(matches) == 1:
            (found[their_id],) = matches
        else:
            missed[their_id] = f"{len(matches)} ingested bundles could be it" if matches else "no ingested bundle is it"
    claims = Counter(found.values())
    missed |= {one: "another of their ids fits the same bundle" for one, route in found.items() if claims[route] > 1}
    found = {one: route for one, route in found.items() if one not in missed}
    missed |= _copies(home, {their_id: routes[route_id] for their_id, route_id in found.items()})
    return Joined({one: route for one, route in found.items() if one not in missed}, missed)


def _copies(home: Home, found: Mapping[str, Route]) -> dict[str, str]:
    """Of listed bundles that overlap, the longest stays."""
    marks, copies = marks_of(home, [route.route_id for route in found.values()]), {}
    kept: dict[str, str] = {}
    for their_id in sorted(found, key=lambda one: (-(found[one].duration_s or 0), one)):
        own = marks[found[their_id].route_id]
        if longer := {kept[mark] for mark in own if mark in kept}:
            copies[their_id] = f"a copy of {min(longer)}, in whole or in part"
        else:
            kept |= dict.fromkeys(own, their_id)
    return copies


def _keys(source: Source) -> list[tuple[str, str]]:
    """Only a bundle is on the tables' clock: a raw log of the same drive starts elsewhere."""
    if source.format != "bundle":
        return []
    name, folders = f"{source.label or source.device_id}/{source.name}".casefold(), source.path.casefold().split("/")
    keys = [("name", name), *(("path", "/".join(folders[-depth:])) for depth in (2, 3, 4, 5))]
    # A folder that names its segments is that part of the drive and no other.
    return keys if re.search(r"route_\d+-\d+$", name) else [*keys, ("drive", "/".join(name.split("/")[:2]))]
