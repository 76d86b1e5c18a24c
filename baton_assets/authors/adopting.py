"""Planning a version from the authors' tables. It is then built, audited and published like any other."""

import hashlib
import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from baton_assets.authors.joining import join_routes
from baton_assets.authors.labels import adopted_tables
from baton_assets.authors.reading import Published, is_benchmark_v2, read_published
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.corpus.integrity import store_table
from baton_assets.home import versions
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_assets.home.versions import Pinned, Plan
from baton_assets.privacy.forbidden import Forbidden
from baton_assets.protocol import authors_layout
from baton_assets.support.pool import spread
from baton_assets.versions.adopted import AdoptedRoute, Adoption, adopted_routes, is_adopted
from baton_assets.versions.planning import Request, check_request
from baton_models.schema.recipe import Recipe
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import write_text
from baton_models.tables import SCHEMES


@dataclass(frozen=True)
class Planned:
    name: str
    missed: dict[str, str] = field(default_factory=dict)
    """Their routes that are left out, each with the reason."""


def plan_adoption(
    home: Home, folder: Path, name: str | None, recipe: Recipe | None, inputs: str | None = None
) -> Planned:
    """Tables that were adopted before give that version again. `inputs` is kept with the plan, as in `Request`."""
    record = authors_layout.read_record(folder)
    recipe = recipe or (record.recipe if record else Recipe())
    published = read_published(folder, recipe)
    name = name or _default_name(home, folder, published, recipe)
    versions.check_name(name)
    with home.lock(f"version-{name}"), home.lock("decodings", shared=True):
        if versions.is_published(home, name):
            if not _holds(home, name, published, recipe):
                raise UsageError(f"{name} is published with other tables, and never changes: give another --name")
            return Planned(name)
        discard_plan(home, name)
        check_request(home, name, no_parent=True, recipe=recipe)
        listed = published[authors_layout.ROUTES]["route_id"].to_list()
        joined = join_routes(home, listed, {theirs: own for own, theirs in record.routes.items()} if record else {})
        pins, unfit = _pins(home, joined.routes)
        routes = {their_id: AdoptedRoute(home, pin, recipe, name) for their_id, pin in pins.items()}
        adoption = Adoption(
            digest=_digest(published, recipe.model_dump_json()),
            files={file: rows.columns for file, rows in published.items()},
            known_as="benchmark_v2" if is_benchmark_v2(folder) else None,
        )
        lost, rejected = _store_all(routes, published, adoption)
        missed = dict(sorted((joined.missed | unfit | rejected).items()))
        members = sorted((pins[their_id] for their_id in pins.keys() - missed), key=lambda pin: pin.route_id)
        if not members:
            first = "".join(f" {their_id}: {why}." for their_id, why in list(missed.items())[:1])
            raise BatonError(
                f"none of the {len(listed)} routes in {folder} can be adopted.{first} "
                "Run `baton ingest` on their bundles, with consent"
            )
        note = _note(len(members), len(listed), lost, published, recipe)
        request = Request(no_parent=True, inputs=inputs).text()
        versions.write_plan(home, Plan(name, name, 0, None, recipe, note, tuple(members), request))
        return Planned(name, missed)


def discard_plan(home: Home, name: str) -> None:
    """Leave nothing of a version that was never published."""
    with home.writing():
        if not versions.is_published(home, name):
            versions.delete_plan(home, name)
            for folder in (home.drafts / name, *home.path.glob(f"routes/*/*/adopted/{name}")):
                shutil.rmtree(folder, ignore_errors=True)


def _digest(published: Published, recipe_json: str) -> str:
    content = hashlib.sha256(recipe_json.encode())
    for file, rows in published.items():
        content.update(file.encode() + rows.write_csv().encode())
    return content.hexdigest()


def _holds(home: Home, name: str, published: Published, recipe: Recipe) -> bool:
    with home.writing():
        plan = versions.read_plan(home, name)
        if not (plan and plan.members and is_adopted(home, plan) and plan.recipe == recipe):
            return False
        # The recipe as it was stored: a later Baton's has more settings.
        stored = plan.recipe.model_dump_json(exclude_unset=True)
        return adopted_routes(home, plan)[0].adoption().digest == _digest(published, stored)


def _default_name(home: Home, folder: Path, published: Published, recipe: Recipe) -> str:
    """The folder's, unless it is taken or could not be published."""
    try:
        check_request(home, folder.name, no_parent=True)
    except UsageError:
        return "adopted"
    taken = versions.is_published(home, folder.name) and not _holds(home, folder.name, published, recipe)
    return "adopted" if taken or Forbidden.of(home, "public").in_text(folder.name, free=True) else folder.name


def _pins(home: Home, routes: dict[str, str]) -> tuple[dict[str, Pinned], dict[str, str]]:
    """The routes that may be read, and why the others may not. Of the errata, only a dropped route's holds here."""
    known = {route.route_id: route for route in all_routes(home)}
    corrections = versions.corrections_in_force(home)
    pins, missed = {}, {}
    for their_id, route_id in routes.items():
        row = known.get(route_id)
        if row is None or not row.decoding or not row.consented or row.failure:
            missed[their_id] = f"{row.status}: {row.reason}" if row else "withdrawn"
        else:
            dropped = tuple(fix for fix in corrections.get(route_id, ()) if fix.what == "drop_route")
            pins[their_id] = Pinned(route_id, row.decoding, dropped)
    return pins, missed


def _store_all(
    routes: dict[str, AdoptedRoute], published: Published, adoption: Adoption
) -> tuple[Counter[str], dict[str, str]]:
    """Give each route its rows. The rows that can't be used are counted, and a route that can't gets its reason."""
    shares: dict[str, Published] = {their_id: {} for their_id in routes}
    for file, rows in published.items():
        numbered = rows.with_row_index("row")
        by_route = numbered.partition_by("route_id", as_dict=True)
        for their_id, share in shares.items():
            share[file] = by_route.get((their_id,), numbered.clear())
    jobs = [(their_id, route, shares[their_id]) for their_id, route in routes.items()]
    outcomes = dict(spread(partial(_store, adoption), jobs, "adopt", on="here"))
    lost = sum((outcome for outcome in outcomes.values() if isinstance(outcome, Counter)), Counter[str]())
    return lost, {their_id: outcome for their_id, outcome in outcomes.items() if isinstance(outcome, str)}


def _store(adoption: Adoption, job: tuple[str, AdoptedRoute, Published]) -> tuple[str, Counter[str] | str]:
    """What was lost of the route's rows, or why the route is left out."""
    their_id, route, theirs = job
    with route.home.writing():
        if not route.path.exists():
            return their_id, "withdrawn"
        own = DecodedRoute(route.home, route.pinned, route.recipe)
        if own.quality().faults and (faults := replace(own, recipe=_lenient(route.recipe)).quality().faults):
            return their_id, f"rejected: {'; '.join(faults)}"
        tables, lost = adopted_tables(own, theirs)
        rows = pl.concat([rows.with_columns(file=pl.lit(file)) for file, rows in theirs.items()], how="diagonal")
        for name, table in (tables | {"published": rows.with_columns(pseudonym=pl.lit(route.route_id))}).items():
            store_table(route.adopted / f"{name}.parquet", table)
        write_text(route.adopted / "adoption.json", adoption.model_dump_json())
        return their_id, lost


def _lenient(recipe: Recipe) -> Recipe:
    """The authors count any bundle with ten rows, however short or incomplete."""
    quality = recipe.quality.model_copy(update={"min_duration_s": 0.0, "min_complete_share": 0.0})
    return recipe.model_copy(update={"quality": quality})


def _note(adopted: int, listed: int, lost: Counter[str], published: Published, recipe: Recipe) -> str:
    """For the changelog, so it holds counts and no name."""
    expected = [
        *authors_layout.sheets(recipe),
        *(
            authors_layout.TEMPORAL_SPLIT if one == "within_driver" else authors_layout.split_file(one)
            for one in SCHEMES
        ),
    ]
    there = {*published, *([authors_layout.TEMPORAL_SPLIT] if "split_within_driver.json" in published else [])}
    lines = [f"Adopted from the authors' labels, windows and splits: {adopted:,} of their {listed:,} routes."]
    lines += [f"Left out, {what}: {count:,}." for what, count in sorted(lost.items())]
    if absent := [file for file in expected if file not in there]:
        lines.append(f"Not among the tables, and so made by Baton's own rules: {', '.join(absent)}.")
    return "\n".join(lines)
