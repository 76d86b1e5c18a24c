"""The per-route assets. One run takes a range of routes, and a bad route stops no other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg

from baton_assets.corpus.decoding import STEPS, Processed
from baton_assets.corpus.dependencies import recipe_digest
from baton_assets.corpus.refresh import note_done, refresh
from baton_assets.corpus.staleness import outstanding
from baton_assets.defs.events import Event, materializations
from baton_assets.defs.metadata import column_schema
from baton_assets.defs.mirror import MANIFEST, STATE, changes, route_events
from baton_assets.defs.partitions import ROUTES, ROUTES_PER_RUN
from baton_assets.defs.scrubbing import Scrubber
from baton_assets.defs.steps import step
from baton_assets.home.folder import Home
from baton_assets.recordings.source import DECODER_VERSION
from baton_assets.recordings.tables import CAN
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.schema.channels import STREAMS
from baton_models.support.errors import BatonError
from baton_models.tables import TABLES

_ASSETS = {
    "signals": (
        ["route_manifest"],
        "The five streams at their native rates, and every CAN signal that the car's DBCs describe.",
        [*(TABLES[stream] for stream in STREAMS), CAN],
    ),
    "quality": (["signals"], "Whether the route may enter a version.", []),
    "events": (["signals"], "Handovers and takeovers.", [TABLES["events"]]),
    "actions": (["signals"], "The driving action of each second.", [TABLES["actions"]]),
    "grid": (["signals"], "Every channel at 50 Hz, with no look ahead.", [TABLES["grid"]]),
    "windows": (
        ["quality", "events", "actions", "grid"],
        "An accepted route's windows for every task, and their statistics.",
        [TABLES["transition_windows"]],
    ),
}


@dataclass(frozen=True)
class Ingesting:
    only_stale: bool = False
    """Pass over the partitions that have no work outstanding."""
    retry_failed: bool = False
    """With only_stale, still try the routes that failed."""


def _code_version(home: Home, name: str) -> str:
    """It holds the recipe, so that a changed threshold makes stale exactly what depends on it."""
    if name == "signals":
        return DECODER_VERSION
    try:
        return digest(DECODER_VERSION, recipe_digest(name, home.recipe()))
    except (BatonError, OSError):
        return "recipe.toml can't be read"


def _metadata(name: str, result: Processed, scrub: Scrubber) -> dict[str, Any]:
    if name == "quality" and (quality := result.quality):
        faults = scrub("; ".join(quality.faults)) if quality.faults else "none"
        return {"passes": not quality.faults, "faults": faults, "hours": round(quality.duration_s / 3600, 4)}
    rows = result.made[name].rows
    return {"dagster/row_count": rows[name]} if name in rows else {f"{table} rows": n for table, n in rows.items()}


def definitions(home: Home) -> dg.Definitions:
    specs = {
        name: dg.AssetSpec(
            name,
            deps=deps,
            description=description,
            metadata=column_schema(*tables) if tables else None,
            code_version=_code_version(home, name),
            group_name="routes",
            partitions_def=ROUTES,
            skippable=True,
        )
        for name, (deps, description, tables) in _ASSETS.items()
    }

    @dg.multi_asset(
        specs=[MANIFEST, *specs.values()],
        check_specs=[STATE],
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.multi_run(ROUTES_PER_RUN),
    )
    @step()
    def routes(context: dg.AssetExecutionContext, home: Home, request: Ingesting) -> Iterator[Event]:
        instance, keys, scrub = context.instance, set(context.partition_keys), Scrubber(home)
        due = sorted(keys & outstanding(home, request.retry_failed) if request.only_stale else keys)
        steps = [name for name in STEPS if dg.AssetKey(name) in context.selected_asset_keys]
        unseen = set(due)
        for batch in refresh(home, due, steps) if steps else ():
            seen = {outcome.route.route_id for outcome in batch}
            yield from route_events(home, instance, seen)
            results = [outcome.result for outcome in batch if isinstance(outcome.result, Processed)]
            for name in steps:
                made = {
                    one.route_id: (one.made[name].digest, _metadata(name, one, scrub))
                    for one in results
                    if name in one.made
                }
                yield from materializations(instance, specs[name], made)
            if len(steps) == len(STEPS):
                note_done(home, batch)
            unseen -= seen
        if steps and unseen and "signals" not in steps:
            context.log.warning(f"{len(unseen)} routes were passed over: materialize their signals first.")
        # Only now is it known which routes are copies, or withdrawn drives under another name.
        finish_withdrawals(home)
        yield from route_events(home, instance, unseen)
        yield from changes(home, instance)

    # The run reports the check all the same. If it were planned, it would show as skipped for each route passed over.
    selection = dg.AssetSelection.assets(routes).without_checks()
    job = dg.define_asset_job("ingest", selection, description="Decode routes, and derive their quality and labels.")
    return dg.Definitions(assets=[routes], jobs=[job])
