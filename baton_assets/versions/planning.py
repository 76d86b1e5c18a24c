"""Deciding what a new version holds: its parent's routes, and every other route that passes the quality filter."""

import re
from dataclasses import replace

from pydantic import BaseModel

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.corpus.decoding import restore_decoding
from baton_assets.corpus.integrity import is_intact_decoding
from baton_assets.home import versions
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes, corpus
from baton_assets.home.versions import Pinned, Plan
from baton_assets.support.pool import spread
from baton_assets.versions.adopted import is_adopted
from baton_models.schema.recipe import Recipe
from baton_models.support.errors import BatonError, UsageError

_SHRINKAGE_S = 1
"""A route that is shorter by more than this than its parent froze it has lost data; an rlog's span differs less."""


class Request(BaseModel):
    """What a freeze asked for. The ledger keeps it with the plan."""

    parent: str | None = None
    recipe: Recipe | None = None
    no_parent: bool = False
    routes: list[str] | None = None
    """Only these, and not every accepted route."""
    inputs: str | None = None
    """Set by whoever plans a version for the freeze job to build as it is: a digest of what it was made from."""

    def text(self) -> str:
        return self.model_dump_json(exclude_unset=True)

    @classmethod
    def of(cls, plan: Plan | None) -> "Request":
        return cls.model_validate_json(plan.request) if plan and plan.request else cls()


def check_request(
    home: Home, name: str, parent: str | None = None, recipe: Recipe | None = None, no_parent: bool = False
) -> None:
    """Refuse a request that could never succeed, before anything is made for it."""
    versions.check_name(name)
    if parent is not None:
        if no_parent:
            raise UsageError("give --parent or --no-parent, not both")
        versions.require_published(home, parent)
    plan = versions.read_plan(home, name)
    if versions.is_published(home, name):
        if plan is None:
            raise UsageError(f"{home.versions / name} was not frozen in this home: choose another name")
        differs = {
            "recipe": recipe is not None and _with_seed_of(plan.recipe, recipe) != plan.recipe,
            "parent": bool(parent or no_parent) and parent != plan.parent,
        }
        for what in filter(differs.get, differs):
            raise UsageError(f"{name} is published with another {what}, and never changes: freeze a new version")
    elif not _is_fixed(home, plan):
        if re.search(r"-patch\d+$", name):
            raise UsageError(f"{name}: names that end in -patchN are kept for `baton erratum`")
        _recipe(home, name, _parent(home, parent, no_parent), recipe)


def plan_version(
    home: Home, name: str, parent: str | None = None, recipe: Recipe | None = None, no_parent: bool = False
) -> Plan:
    """The parent defaults to the latest version, and the recipe to the home's recipe.toml, else to the parent's."""
    versions.check_name(name)
    with home.lock(f"version-{name}"):
        check_request(home, name, parent, recipe, no_parent)
        plan = versions.read_plan(home, name)
        if plan and (_is_fixed(home, plan) or versions.is_published(home, name)):
            return plan
        return write_requested(home, name, Request(parent=parent, recipe=recipe, no_parent=no_parent))


def write_requested(home: Home, name: str, request: Request) -> Plan:
    """Plan the version from the corpus and the versions as they are now. Hold its lock, `version-NAME`."""
    with home.lock("decodings", shared=True):
        parent = _parent(home, request.parent, request.no_parent)
        recipe = _recipe(home, name, parent, request.recipe)
        choices = _candidates(home, parent, recipe, request.routes)
        members = sorted(filter(None, spread(_first_accepted, choices, "quality")), key=lambda one: one.route_id)
        if not members:
            raise BatonError(f"{name} would be empty: no route is accepted. `baton status` says why")
        # The routes are not kept, since a withdrawal would not find them there.
        kept = request.model_copy(update={"routes": None}).text()
        plan = Plan(name, name, 0, parent.name if parent else None, recipe, None, tuple(members), kept)
        versions.write_plan(home, plan)
        return plan


def is_overtaken(home: Home, plan: Plan) -> bool:
    """Whether it was to inherit from the latest version, and another has been published since it was planned."""
    request = Request.of(plan)
    follows = plan.request and not (request.parent or request.no_parent)
    return bool(follows) and plan.parent != next(reversed(versions.published(home)), None)


def _is_fixed(home: Home, plan: Plan | None) -> bool:
    """An erratum, an adoption or a reproduction made the plan, and a freeze only builds it."""
    return plan is not None and bool(plan.patch or is_adopted(home, plan) or Request.of(plan).inputs)


def _parent(home: Home, asked: str | None, no_parent: bool) -> Plan | None:
    name = None if no_parent else asked or next(reversed(versions.published(home)), None)
    return versions.read_plan(home, name) if name else None


def _recipe(home: Home, name: str, parent: Plan | None, asked: Recipe | None) -> Recipe:
    if parent is None:
        return asked or home.recipe()
    own = asked or (home.recipe() if (home.path / "recipe.toml").exists() else parent.recipe)
    recipe = _with_seed_of(parent.recipe, own)
    if recipe.splits.seed != parent.recipe.splits.seed:
        raise UsageError(
            f"splits.seed = {recipe.splits.seed} would move no route: {name} keeps the splits of {parent.name}, drawn "
            f"with seed {parent.recipe.splits.seed}. To draw them anew, run `baton freeze {name} --no-parent`"
        )
    return recipe


def _with_seed_of(earlier: Recipe, recipe: Recipe) -> Recipe:
    """A recipe that names no seed for the splits takes the earlier one's."""
    if "seed" in recipe.splits.model_fields_set:
        return recipe
    return recipe.model_copy(update={"splits": recipe.splits.model_copy(update={"seed": earlier.splits.seed})})


def _candidates(home: Home, parent: Plan | None, recipe: Recipe, only: list[str] | None) -> list[list[DecodedRoute]]:
    """Per route, its present decoding, and then the one that the parent froze, in case it is since spoilt or cut."""
    corrections = versions.corrections_in_force(home)
    frozen = {member.route_id: member for member in parent.members} if parent else {}
    choices = []
    routes = corpus(home) if only is None else [one for one in all_routes(home, only) if not one.duplicate_of]
    for route in (one for one in routes if one.consented and one.decoding):
        route_id = route.route_id
        present = [] if route.failure else [Pinned(route_id, route.decoding or "")]
        pins = [*present, *([frozen[route_id]] if route_id in frozen else [])]
        distinct = dict.fromkeys(replace(pin, corrections=corrections.get(route_id, ())) for pin in pins)
        choices.append([DecodedRoute(home, pin, recipe) for pin in distinct])
    return [choice for choice in choices if choice]


def _first_accepted(choice: list[DecodedRoute]) -> Pinned | None:
    with choice[0].home.writing():
        stored = [one for one in choice if one.path.exists()]
        for route in stored[:1]:
            restore_decoding(route)
        # The parent's decoding is only a fallback, so it is passed over if it has been changed.
        stored = [one for one in stored if is_intact_decoding(one.path)]
        # Copies, so that the streams which they load are let go with them.
        assessed = [(one.pinned, replace(one).quality()) for one in stored]
    accepted = [(pinned, quality.duration_s) for pinned, quality in assessed if not quality.faults]
    return next((pinned for pinned, seconds in accepted if seconds > accepted[-1][1] - _SHRINKAGE_S), None)
