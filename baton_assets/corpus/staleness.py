"""Which routes have work outstanding, and why."""

from collections.abc import Sequence
from pathlib import Path

from baton_assets.corpus.dependencies import recipe_digest
from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes, corpus
from baton_assets.home.versions import corrections_in_force
from baton_assets.protocol.correction import Correction
from baton_assets.recordings.source import DECODER_VERSION
from baton_assets.support.digests import digest
from baton_models.schema.recipe import Recipe

DERIVED = ("quality", "events", "actions", "grid", "windows")


def decode_digest(route: Route) -> str:
    return digest(route.source_digest, DECODER_VERSION)


def processed_from(route: Route, derived: Sequence[str]) -> str:
    """A word for the route's decoded signals and for each of DERIVED. It changes when that one is due again."""
    if not route.consented:
        return f"held:{route.source_digest}"
    return " ".join([decode_digest(route), *derived])


def derived_digests(recipe: Recipe, corrections: tuple[Correction, ...] = ()) -> list[str]:
    return [recipe_digest(name, recipe, corrections) for name in DERIVED]


def stale_routes(home: Home) -> dict[str, tuple[str, ...]]:
    """Per route with work outstanding, the assets that are stale."""
    recipe, corrections = home.recipe(), corrections_in_force(home)
    usual = derived_digests(recipe)
    stale: dict[str, tuple[str, ...]] = {}
    for route in all_routes(home):
        fixes = corrections.get(route.route_id)
        due, done = (
            processed_from(route, derived_digests(recipe, fixes) if fixes else usual).split(),
            route.settled or "",
        )
        if due[0] != done.partition(" ")[0]:
            stale[route.route_id] = ("signals", *DERIVED) if route.consented else ("route_manifest",)
        elif changed := [
            name for name, new, old in zip(DERIVED, due[1:], done.split()[1:], strict=False) if new != old
        ]:
            stale[route.route_id] = tuple(changed)
    return stale


def outstanding(home: Home, retry_failed: bool) -> set[str]:
    """With `retry_failed`, also those that failed, and those that a new decoder passed over if their files are back."""
    again = (
        route.route_id
        for route in (corpus(home) if retry_failed else ())
        if route.consented
        and (route.failure or (route.decoded_from != decode_digest(route) and Path(route.source_path).exists()))
    )
    return {*stale_routes(home), *again}
