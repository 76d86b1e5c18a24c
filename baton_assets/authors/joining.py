"""Finding the ingested route behind each of the authors' route ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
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
    original = {route.route_id: route.duplicate_of or route.route_id for route in all_routes(home)}
    by_key: dict[tuple[str, str], set[str]] = defaultdict(set)
    for route_id, stored in stored_sources(home, original).items():
        for key in _keys(stored.source):
            by_key[key].add(original[route_id])

    found, missed = {}, {}
    for their_id in their_ids:
        parts = their_id.casefold().replace("\\", "/").strip("/").split("/")
        named = "/".join(parts[1:] if len(parts) > 2 else parts)
        tries = [("name", named), ("path", "/".join(parts)), ("drive", "/".join(parts[1:3]))]
        own = {original[pseudonym] for pseudonym in (exported.get(their_id), *parts) if pseudonym in original}
        matches = own or next((by_key[key] for key in tries if key in by_key), set())
        if len(matches) == 1:
            (found[their_id],) = matches
        else:
            missed[their_id] = f"{len(matches)} ingested bundles could be it" if matches else "no ingested bundle is it"
    claims = Counter(found.values())
    missed |= {
        one: "another of their routes is the same recording" for one, route in found.items() if claims[route] > 1
    }
    return Joined({one: route for one, route in found.items() if one not in missed}, missed)


def _keys(source: Source) -> list[tuple[str, str]]:
    """Only a bundle is on the tables' clock: a raw log of the same drive starts elsewhere."""
    if source.format != "bundle":
        return []
    name, folders = f"{source.label or source.device_id}/{source.name}".casefold(), source.path.casefold().split("/")
    keys = [("name", name), *(("path", "/".join(folders[-depth:])) for depth in (2, 3, 4, 5))]
    # A folder that names its segments is that part of the drive and no other.
    return keys if re.search(r"route_\d+-\d+$", name) else [*keys, ("drive", "/".join(name.split("/")[:2]))]
