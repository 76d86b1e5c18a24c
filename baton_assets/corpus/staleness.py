"""Which routes have work outstanding, and why."""

from collections.abc import Sequence
from pathlib import Path

from baton_assets.corpus.dependencies import recipe_digest
from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes
from baton_assets.home.versions import corrections_in_force
from baton_assets.protocol.correction import Correction
from baton_assets.recordings.source import DECODER_VERSION
from baton_assets.support.digests import digest
from baton_models.schema.recipe import Recipe

DERIVED = ("quality", "events", "actions", "grid", "windows")


def decode_digest(route: Route) -> str:
    return digest(route.source_digest, DECODER_VERSION)


def processed_from(route: Route, derived: Sequence[str]) -> str:
    """The digests of its signals' inputs and of each of DERIVED's, joined by spaces. One that changes is due again."""
    if not route.consented:
        return f"held:{route.source_digest}"
    return " ".join([decode_digest(route), *derived])


def derived_digests(recipe: Recipe, corrections: tuple[Correction, ...] = ()) -> list[str]:
    return [recipe_digest(name, recipe, corrections) for name in DERIVED]


def stale_routes(home: Home, routes: Sequence[Route] | None = None) -> dict[str, tuple[str, ...]]:
    """Per route with work outstanding, of these or of all, the assets that are stale."""
    recipe, corrections = home.recipe(), corrections_in_force(home)
    usual = derived_digests(recipe)
    stale: dict[str, tuple[str, ...]] = {}
    for route in all_routes(home) if routes is None else routes:
        fixes = corrections.get(route.route_id)
        signals_due, *due = processed_from(route, derived_digests(recipe, fixes) if fixes else usual).split()
        signals_done, *done = (route.settled or "").split(" ")
        if signals_due != signals_done:
            stale[route.route_id] = ("signals", *DERIVED) if route.consented else ("route_manifest",)
        elif changed := [name for name, new, old in zip(DERIVED, due, done, strict=False) if new != old]:
            stale[route.route_id] = tuple(changed)
    return stale


def outstanding(home: Home, retry_failed: bool) -> set[str]:
    routes = all_routes(home)
    return {*stale_routes(home, routes), *(route.route_id for route in routes if retry_failed and may_retry(route))}


def may_retry(route: Route) -> bool:
    """It failed, or a new decoder passed it over for want of its files, and those are back."""
    if not route.consented or route.duplicate_of:
        return False
    return bool(route.failure or (route.decoded_from != decode_digest(route) and Path(route.source_path).exists()))
