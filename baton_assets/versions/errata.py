"""Errata: a published version never changes, so a correction is a numbered patch beside it."""

from dataclasses import dataclass, replace

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home import versions
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes, route_contributors
from baton_assets.home.versions import Plan
from baton_assets.privacy.forbidden import PSEUDONYM, Forbidden
from baton_assets.protocol.correction import Correction
from baton_assets.protocol.relabelling import NEAR_S
from baton_assets.versions.adopted import is_adopted, routes_of
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.tables import ACTIONS, KINDS


@dataclass(frozen=True)
class Erratum:
    """One correction of one route, as a maintainer states it. Times are on the route's clock."""

    route: str
    """Its pseudonym, or its own name."""
    reason: str
    drop: bool = False
    remove_event: tuple[str, float] | None = None
    """A kind and a time. Together with `add_event`, it moves the event."""
    add_event: tuple[str, float] | None = None
    action: tuple[str, float, float] | None = None
    """The right action, and the first and last second that it holds for."""

    def __post_init__(self) -> None:
        kinds = {event[0] for event in (self.remove_event, self.add_event) if event}
        if self.drop + len(kinds) + bool(self.action) != 1:
            raise UsageError(
                "give one correction: --drop, --action, or --remove-event and --add-event for one kind of event"
            )


def plan_erratum(home: Home, version: str, erratum: Erratum, all_versions: bool = False) -> list[str]:
    """Plan the version's next patch, and give its name. Hold `home.lock("errata")` until it is published.

    With `all_versions`, a patch of every other version that has the same fault follows it in the list.
    """
    base = base_of(home, version)
    with home.writing():
        route = route_of(home, base, erratum.route)
        fix = _correction(route, erratum)
    others = [plan for plan in newest_patches(home).values() if all_versions and plan.family != base.family]
    bases = [base, *(plan for plan in others if _has_fault(home, plan, route.route_id, fix))]
    return [plan_patch(home, plan, erratum.reason, {route.route_id: fix}, repeats=plan is not base) for plan in bases]


def uncorrected(home: Home) -> dict[str, list[str]]:
    """Per version, at its latest patch: its routes with a fault that an erratum has mended in another version."""
    in_force = versions.errata_in_force(home)
    faulty = {
        plan.name: [one for one, fixes in in_force.items() if any(_has_fault(home, plan, one, fix) for fix in fixes)]
        for plan in (newest_patches(home).values() if in_force else ())
    }
    return {name: route_ids for name, route_ids in faulty.items() if route_ids}


def _has_fault(home: Home, plan: Plan, route_id: str, fix: Correction) -> bool:
    """An adopted version has the authors' labels, so a correction of Baton's says nothing about those."""
    lacks = any(member.route_id == route_id and fix not in member.corrections for member in plan.members)
    return lacks and (fix.what == "drop_route" or not is_adopted(home, plan))


def _correction(route: DecodedRoute, erratum: Erratum) -> Correction:
    if erratum.action:
        return _action_correction(route, *erratum.action)
    if event := erratum.remove_event or erratum.add_event:
        old_s, new_s = (one[1] if one else None for one in (erratum.remove_event, erratum.add_event))
        return _event_correction(route, event[0], old_s, new_s)
    return Correction(what="drop_route")


def newest_patches(home: Home) -> dict[str, Plan]:
    """Per version, its latest published patch, or itself."""
    plans = filter(None, (versions.read_plan(home, name) for name in versions.published(home)))
    return {plan.family: plan for plan in plans}


def base_of(home: Home, version: str) -> Plan:
    versions.require_published(home, version)
    family = versions.family_of(home, version)
    return newest_patches(home)[family]


def plan_patch(home: Home, base: Plan, reason: str, fixes: dict[str, Correction], repeats: bool = False) -> str:
    """Plan the next patch and give its name. It holds the base's routes, as the base froze them.

    A patch that `repeats` another's corrections does not enter them in the ledger a second time.
    """
    reason = " ".join(reason.split())
    if not reason:
        raise UsageError("an erratum needs a reason")
    if found := Forbidden.of(home, "public").in_text(reason, free=True):
        raise UsageError(f"the reason is published, so it must not hold {found[0]}: leave it out")
    if named := PSEUDONYM.search(reason):
        raise UsageError(f"the reason outlasts a withdrawal, so it must name nobody: leave {named[0]} out")
    members = tuple(
        replace(member, corrections=(*member.corrections, fix)) if (fix := fixes.get(member.route_id)) else member
        for member in base.members
        if member.route_id not in fixes or fixes[member.route_id].what != "drop_route"
    )
    if not members:
        raise UsageError(f"that would leave {base.name} without a route")
    name = f"{base.family}-patch{base.patch + 1}"
    plan = Plan(name, base.family, base.patch + 1, base.name, base.recipe, reason, members)
    versions.write_plan(home, plan, {} if repeats else fixes)
    return name


def route_of(home: Home, base: Plan, route: str) -> DecodedRoute:
    """By its pseudonym, or by its own name where only one route has that."""
    named = [one.route_id for one in all_routes(home) if route in (one.route_id, one.name)]
    found = [one for one in routes_of(home, base) if one.route_id in named]
    if len(found) != 1:
        raise UsageError(f"{base.name} holds {len(found) or 'no'} routes called {route}; give its route_id")
    return found[0]


def _event_correction(route: DecodedRoute, kind: str, old_s: float | None, new_s: float | None) -> Correction:
    """Remove, add or move an event. Times are on the route's clock."""
    if kind not in KINDS:
        raise UsageError(f"{kind!r} is no kind of event; choose from {', '.join(KINDS)}")
    known = route.table("events").filter(kind=kind)["time_s"]
    if old_s is not None and not ((known - old_s).abs() <= NEAR_S).any():
        nearest = ", ".join(f"{time_s:.2f}" for time_s in sorted(known, key=lambda time_s: abs(time_s - old_s))[:3])
        raise UsageError(f"{route.route_id} has no {kind} at {old_s:g} s; the nearest: {nearest or 'none'}")
    if new_s is not None and not any(one.start_s <= new_s <= one.end_s for one in route.stretches):
        raise UsageError(f"{route.route_id} has no vehicle rows at {new_s:g} s")
    old, new = (None if time_s is None else time_s + route.recorded_origin_s for time_s in (old_s, new_s))
    return Correction(what="event", label=kind, old_s=old, new_s=new)


def _action_correction(route: DecodedRoute, action: str, start_s: float, end_s: float) -> Correction:
    if action not in ACTIONS:
        raise UsageError(f"{action!r} is no action; choose from {', '.join(ACTIONS)}")
    start_s, end_s = start_s - NEAR_S, end_s + NEAR_S
    if not route.table("actions")["time_s"].is_between(start_s, end_s).any():
        raise UsageError(f"{route.route_id} has no labelled second in that span")
    origin_s = route.recorded_origin_s
    return Correction(what="action", label=action, old_s=start_s + origin_s, new_s=end_s + origin_s)


def tied_versions(home: Home) -> list[Plan]:
    """The versions in which devices that have since turned out to be one person's lie in two parts."""
    people, tied = route_contributors(home), []
    for plan in newest_patches(home).values():
        version = VersionFolder(home.versions / plan.name)
        parts = version.splits().filter(scheme="cross_driver")
        spread = parts.group_by(pl.col("route_id").replace(people)).agg(pl.col("part").n_unique())
        if (spread["part"] > 1).any() and "cross_driver" not in version.info().leaking_schemes:
            tied.append(plan)
    return tied
