"""The per-route assets."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from baton_assets.corpus.dependencies import recipe_digest
from baton_assets.corpus.staleness import DERIVED, outstanding
from baton_assets.defs.metadata import column_schema
from baton_assets.defs.partitions import ROUTES, ROUTES_PER_RUN, range_tags
from baton_assets.defs.route_events import Report, materializations
from baton_assets.home.folder import Home
from baton_assets.recordings.source import DECODER_VERSION
from baton_assets.recordings.tables import CAN
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.schema.channels import STREAMS
from baton_models.tables import TABLES

if TYPE_CHECKING:
    from baton_assets.corpus.refresh import Outcome

_ASSETS = {
    "route_manifest": ((), "A route's files and its consent. Without consent it is held, and goes no further.", ()),
    "signals": (("route_manifest",), "The five streams, at their native rates.", tuple(TABLES[s] for s in STREAMS)),
    "can_signals": (("route_manifest",), "Every CAN signal that the car's DBCs describe.", (CAN,)),
    "quality": (("signals",), "Whether the route may enter a version.", ()),
    "events": (("signals",), "Handovers and takeovers.", (TABLES["events"],)),
    "actions": (("signals",), "The driving action of each second.", (TABLES["actions"],)),
    "grid": (("signals",), "Every channel at 50 Hz, with no look ahead.", (TABLES["grid"],)),
}


class RoutesConfig(dg.Config):
    only_stale: bool = False
    """Pass over the partitions that have no work outstanding."""
    retry_failed: bool = False
    """With only_stale, still try the routes that failed."""


def _specs(home: Home) -> list[dg.AssetSpec]:
    recipe = home.recipe()
    versions = {name: digest(DECODER_VERSION, recipe_digest(name, recipe)) for name in DERIVED} | {
        "route_manifest": "1"
    }
    return [
        dg.AssetSpec(
            name,
            deps=deps,
            description=description,
            metadata=column_schema(*tables) if tables else None,
            code_version=versions.get(name, DECODER_VERSION),
            group_name="routes",
            partitions_def=ROUTES,
            skippable=True,
        )
        for name, (deps, description, tables) in _ASSETS.items()
    ]


def _reports(outcome: "Outcome") -> dict[str, Report]:
    from baton_assets.corpus.decoding import Processed

    route, result = outcome.route, outcome.result
    status = "held" if result is None else "failed"
    reports: dict[str, Report] = {}
    if isinstance(result, Processed):
        quality, rows = result.quality, result.decoded.rows
        status, hours = "rejected" if quality.faults else "accepted", round(quality.duration_s / 3600, 4)
        metadata: dict[str, dict[str, Any]] = {
            "signals": {"hours": hours, **{f"{stream}_rows": rows[stream] for stream in STREAMS}},
            "can_signals": {"dagster/row_count": rows.get("can_signals", 0)},
            "quality": {"status": status, "faults": len(quality.faults), "hours": hours},
            **{name: {"dagster/row_count": count} for name, count in result.rows.items()},
        }
        stamps = dict(zip(DERIVED, outcome.stamp.split()[1:], strict=True))
        reports = {name: (digest(result.revision, stamps.get(name)), values) for name, values in metadata.items()}
    manifest = {"status": status, "contributor": route.contributor_id or "none"}
    return reports | {"route_manifest": (digest(route.source_digest, route.consented), manifest)}


def ingest_request(partitions: list[str], due: set[str], retry_failed: bool) -> tuple[dict[str, str], dict[str, Any]]:
    """The tags and the config of one run over the range that holds the routes that are due."""
    config = RoutesConfig(only_stale=True, retry_failed=retry_failed).model_dump()
    return range_tags([key for key in partitions if key in due]), {"ops": {"routes": {"config": config}}}


def definitions(home: Home) -> dg.Definitions:
    specs = _specs(home)

    @dg.multi_asset(specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.multi_run(ROUTES_PER_RUN))
    def routes(context: dg.AssetExecutionContext, config: RoutesConfig) -> Iterator[dg.AssetMaterialization]:
        from baton_assets.corpus.refresh import note_done, refresh

        finish_withdrawals(home)
        keys = set(context.partition_keys)
        due, outcomes = keys & outstanding(home, config.retry_failed) if config.only_stale else keys, []
        selected = {spec.key.to_user_string(): spec for spec in specs if spec.key in context.selected_asset_keys}
        for batch in refresh(home, sorted(due)):
            reports = {outcome.route.route_id: _reports(outcome) for outcome in batch}
            for name, spec in selected.items():
                own = {route_id: report[name] for route_id, report in reports.items() if name in report}
                yield from materializations(context, spec, own)
            outcomes += batch
        if len(selected) == len(specs):
            note_done(home, outcomes)
        finish_withdrawals(home)

    job = dg.define_asset_job("ingest", [routes], description="Decode routes, and derive their quality and labels.")
    return dg.Definitions(assets=[routes], jobs=[job])
