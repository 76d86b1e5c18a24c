"""Video, pose and road features, made for each route."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import dagster as dg

from baton_assets.corpus import feature_store
from baton_assets.defs.events import Report, materializations
from baton_assets.defs.metadata import column_schema
from baton_assets.defs.partitions import ROUTES, ROUTES_PER_RUN
from baton_assets.defs.steps import Incomplete, reply, step
from baton_assets.features.corpus import extract_features
from baton_assets.features.settings import KINDS, Settings, feature_of_kind, kind_of
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest

_SPECS = {
    kind: dg.AssetSpec(
        f"{kind}_features",
        deps=["signals"],
        description=f"{feature.meaning[0].upper()}{feature.meaning[1:]}.",
        metadata=column_schema(feature.table()) if feature.columns else None,
        code_version="1",
        group_name="features",
        partitions_def=ROUTES,
        skippable=True,
    )
    for kind, feature in zip(KINDS, map(feature_of_kind, KINDS), strict=True)
}
# Dagster tells no staleness through 100 partitions or more, and warns before any run whose parents were never made.
# An asset that has no partitions and can't be run has neither fault.
OFFERED = dg.AssetSpec(
    "offered_features",
    deps=[spec.key for spec in _SPECS.values()],
    description="Whichever features the routes have, extracted or imported. A version needs none.",
    group_name="features",
)


@dataclass
class Extracted:
    changed: set[str] = field(default_factory=set)
    """The routes that got features."""
    failures: list[str] = field(default_factory=list)


def feature_events(
    home: Home, instance: dg.DagsterInstance, kinds: Collection[str], route_ids: Collection[str]
) -> Iterator[dg.AssetMaterialization]:
    """These routes' features as they are stored, and then the sum of all routes'."""
    with home.writing():
        routes = {route_id: route for route_id, (route, *_) in feature_store.wanted_decodings(home).items()}
        records = {route_id: feature_store.records(route) for route_id, route in sorted(routes.items())}
    for kind in kinds:
        reports: dict[str, Report] = {}
        for route_id in records.keys() & route_ids:
            if own := {name: record for name, record in records[route_id].items() if kind_of(name) == kind}:
                rows = {f"{name} rows": record.rows for name, record in own.items()}
                reports[route_id] = digest(routes[route_id].pinned.decoding, own), rows
        yield from materializations(instance, _SPECS[kind], reports)
    if having := {route_id: own for route_id, own in records.items() if own}:
        tags = {"dagster/data_version": digest(having)}
        yield dg.AssetMaterialization(OFFERED.key, metadata={"routes": len(having)}, tags=tags)


@dg.multi_asset(
    specs=list(_SPECS.values()), can_subset=True, backfill_policy=dg.BackfillPolicy.multi_run(ROUTES_PER_RUN)
)
@step("only", "encoder")
def route_features(
    context: dg.AssetExecutionContext, home: Home, request: Settings
) -> Iterator[dg.AssetMaterialization]:
    """The config has no place for a path, so a run from the UI takes its map from BATON_MAP."""
    if not request.map and (named := os.environ.get("BATON_MAP")):
        request = replace(request, map=Path(named))
    keys, done = sorted(context.partition_keys), reply(Extracted())
    # Road context first: it is quick, and a bad map should not be found after hours of video.
    for kind in KINDS[::-1]:
        if kind in request.only and _SPECS[kind].key in context.selected_asset_keys:
            outcomes, cause = extract_features(home, keys, request, kind)
            done.changed |= {one.route_id for one in outcomes if one.made}
            done.failures += [failure for one in outcomes for failure in one.failures] + ([cause] if cause else [])
            sound = {one.route_id for one in outcomes if one.made or not one.failures}
            yield from feature_events(home, context.instance, [kind], sound)
    if done.failures:
        raise Incomplete(done.failures)


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("extract_features", [route_features], description="Make the features that routes lack.")
    return dg.Definitions(assets=[route_features, OFFERED], jobs=[job])
