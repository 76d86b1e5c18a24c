"""Finding the route that a user names: in a version or release, or in the corpus alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from baton_assets.corpus.cameras import frozen_routes
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.guard import guard_of, home_around
from baton_assets.home.routes import all_routes
from baton_assets.home.versions import Pinned, members, published
from baton_models.loader.inputs import route_file
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import Guard, read_table
from baton_models.training.naming import version_caption


@dataclass(frozen=True)
class Place:
    """A route, and where its tables and its video are read from."""

    route_id: str
    folder: VersionFolder | None
    """None for a route that is in no version."""
    route: DecodedRoute | None
    """None away from the home, where there is no video."""
    recipe: Recipe
    caption: str
    shown_folder: Path
    """Where its pictures go: a folder that a withdrawal erases. With video it is never in a version, which
    people copy."""
    guard: Guard

    def table(self, name: str) -> pl.DataFrame:
        if self.folder:
            return read_table(route_file(self.folder, name, self.route_id))
        assert self.route
        with self.guard():
            return self.route.table(name)


def in_folder(folder: VersionFolder, what: str) -> Place:
    guard, info = guard_of(folder), folder.info()
    route_id = _route_named(what, folder.routes()["route_id"].to_list(), home_around(folder.path), info.name)
    route = frozen_routes(folder).get(route_id)
    shown_folder = route.home.route(route_id) / "shown" / folder.path.name if route else folder.runs / "shown"
    return Place(route_id, folder, route, info.recipe, version_caption(info), shown_folder, guard)


def in_home(home: Home, what: str) -> Place:
    """In the newest version that holds the route; else as the corpus has it, rejected or not."""
    decodings = {route.route_id: route.decoding or "" for route in all_routes(home)}
    route_id = _route_named(what, list(decodings), home, f"the home {home.path}")
    holding = [member.version for member in members(home, [route_id])]
    if versions := [name for name in published(home) if name in holding]:
        return in_folder(VersionFolder(home.versions / versions[-1]), route_id)
    consented = all_routes(home, [route_id])[0].consented
    if not (decodings[route_id] and consented):
        raise BatonError(f"{route_id} is held or could not be decoded, so it can't be shown: `baton status` says why")
    route = DecodedRoute(home, Pinned(route_id, decodings[route_id]), home.recipe())
    caption = "in no version" + (", simulated" if home.simulated else "")
    return Place(route_id, None, route, route.recipe, caption, home.route(route_id) / "shown", partial(_present, route))


def is_window(what: str) -> bool:
    return re.fullmatch(r"r[0-9a-f]+-[A-Za-z][^-]*--?\d+", what) is not None


@contextmanager
def _present(route: DecodedRoute) -> Iterator[None]:
    with route.home.writing():
        if not route.path.exists():
            raise BatonError(f"{route.route_id} was withdrawn meanwhile")
        yield


def _route_named(what: str, known: Sequence[str], home: Home | None, where: str) -> str:
    """By its id or the start of it, by one of its windows, or in a home by its source's name."""
    start = (what.partition("-")[0] if is_window(what) else what).lower()
    named = [route.route_id for route in all_routes(home) if route.name == what] if home else []
    found = sorted(one for one in known if (start and one.startswith(start)) or one in named)
    if not found:
        raise UsageError(f"{where} has no route or window {what}; `baton show VERSION` lists a version's routes")
    if len(found) > 1:
        raise UsageError(f"{what} fits {len(found)} routes, such as {' and '.join(found[:2])}")
    return found[0]
