"""Deciding what a new version holds: its parent's routes, and every other route that passes the quality filter."""

import re
from dataclasses import replace

from baton_assets.corpus.revision import Revision
from baton_assets.home import versions
from baton_assets.home.folder import Home
from baton_assets.home.versions import Pinned, Plan
from baton_assets.support.pool import spread
from baton_assets.versions.adopted import is_adopted
from baton_models.schema.recipe import Recipe
from baton_models.support.errors import BatonError, UsageError

_SHRINKAGE_S = 1
"""A route that is shorter by more than this than its parent froze it has lost data; an rlog's span differs less."""


def check_request(home: Home, name: str, parent: str | None, recipe: Recipe | None) -> None:
    """Refuse a request that could never succeed, before anything is made for it."""
    versions.check_name(name)
    if parent is not None:
        versions.require_published(home, parent)
    plan = versions.read_plan(home, name)
    if versions.is_published(home, name):
        if plan is None:
            raise UsageError(f"{home.versions / name} was not frozen in this home: choose another name")
        for what, asked, frozen in (("recipe", recipe, plan.recipe), ("parent", parent, plan.parent)):
            if asked is not None and asked != frozen:
                raise UsageError(f"{name} is published with another {what}, and never changes: freeze a new version")
    elif re.search(r"-patch\d+$", name) and not (plan and plan.patch):
        raise UsageError(f"{name}: names that end in -patchN are kept for `baton erratum`")


def plan_version(home: Home, name: str, parent: str | None = None, recipe: Recipe | None = None) -> Plan:
    """The parent defaults to the latest version, and the recipe to the home's recipe.toml, else to the parent's."""
    with home.lock(f"version-{name}"), home.lock("revisions", shared=True):
        check_request(home, name, parent, recipe)
        plan = versions.read_plan(home, name)
        if plan and (plan.patch or is_adopted(home, plan) or versions.is_published(home, name)):
            return plan
        parent = parent or next(reversed(versions.published(home)), None)
        inherited = versions.read_plan(home, parent) if parent else None
        if recipe is None:
            recipe = inherited.recipe if inherited and not (home.path / "recipe.toml").exists() else home.recipe()
        choices = _candidates(home, inherited, recipe)
        members = sorted(filter(None, spread(_first_accepted, choices, "quality")), key=lambda one: one.route_id)
        if not members:
            raise BatonError(f"{name} would be empty: no route is accepted. `baton status` says why")
        plan = Plan(name, name, 0, parent, recipe, None, tuple(members))
        versions.write_plan(home, plan)
        return plan


def _candidates(home: Home, parent: Plan | None, recipe: Recipe) -> list[list[Revision]]:
    """Per route, its present revision and then its parent's, which stays if the route is since spoilt or cut."""
    corrections = versions.corrections_in_force(home)
    frozen = {member.route_id: member for member in parent.members} if parent else {}
    choices = []
    for route in home.ledger.rows("SELECT * FROM corpus WHERE consented AND revision NOT NULL"):
        route_id = route["route_id"]
        present = [] if route["failure"] else [Pinned(route_id, route["revision"])]
        pins = [*present, *([frozen[route_id]] if route_id in frozen else [])]
        distinct = dict.fromkeys(replace(pin, corrections=corrections.get(route_id, ())) for pin in pins)
        choices.append([Revision(home, pin, recipe) for pin in distinct])
    return [choice for choice in choices if choice]


def _first_accepted(choice: list[Revision]) -> Pinned | None:
    with choice[0].home.writing():
        # Copies, so that the streams which they load are let go with them.
        assessed = [(one.pinned, replace(one).quality()) for one in choice if one.path.exists()]
    accepted = [(pinned, quality.duration_s) for pinned, quality in assessed if not quality.faults]
    return next((pinned for pinned, seconds in accepted if seconds > accepted[-1][1] - _SHRINKAGE_S), None)
