"""Video, pose and road features, made for each route."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg

from baton_assets.defs.calls import call, serve
from baton_assets.defs.metadata import column_schema
from baton_assets.defs.partitions import ROUTES, ROUTES_PER_RUN, mirror_partitions, range_tags
from baton_assets.defs.route_events import Report, materializations
from baton_assets.features.settings import KINDS, POSE_HZ, Settings
from baton_assets.home.folder import Home
from baton_assets.home.versions import published
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.store.feature_tables import POSE, ROAD
from baton_models.support.errors import BatonError

if TYPE_CHECKING:
    from baton_assets.defs.launch import Launcher
    from baton_assets.features.attaching import Attached

_ASSETS = {
    "video": ("A frozen encoder's view of each camera, every 0.5 s.", None),
    "pose": ("The driver's keypoints, motion and kinematics.", column_schema(POSE)),
    "road": ("The road that the car is on, and its course.", column_schema(ROAD)),
}
_SPECS = {
    kind: dg.AssetSpec(
        f"{kind}_features",
        deps=["signals"],
        description=description,
        metadata=schema,
        code_version="1",
        group_name="features",
        partitions_def=ROUTES,
        skippable=True,
    )
    for kind, (description, schema) in _ASSETS.items()
}


@dataclass
class Command:
    """What a command tells its run, and hears back. It travels in memory, since both name files."""

    settings: Settings = field(default_factory=Settings)
    changed: set[str] = field(default_factory=set)
    """The routes that got features."""
    imported: bool = False
    """They got them by import, so the run only reports them."""
    failures: list[str] = field(default_factory=list)


class FeaturesConfig(dg.Config):
    encoder: str | None = None
    """dinov2-small, vjepa2-vitl or vjepa2-vitg; by default ViT-L with a GPU, else the first."""
    pose_hz: int = POSE_HZ


def _reports(home: Home, route_ids: set[str], kind: str) -> dict[str, Report]:
    from baton_assets.corpus import feature_store

    reports: dict[str, Report] = {}
    with home.writing():
        for route_id, (route, *_) in feature_store.wanted_revisions(home).items():
            records = feature_store.records(route) if route_id in route_ids else {}
            if own := {name: record for name, record in records.items() if name.startswith(kind)}:
                reports[route_id] = (
                    digest(route.pinned.revision, own),
                    {f"{name} rows": one.rows for name, one in own.items()},
                )
    return reports


def _from_config(context: dg.AssetExecutionContext, config: FeaturesConfig) -> Command:
    only = tuple(kind for kind in KINDS if _SPECS[kind].key in context.selected_asset_keys)
    named_map = os.environ.get("BATON_MAP")
    settings = Settings(only, config.encoder, Path(named_map) if named_map else None, config.pose_hz)
    return Command(settings, set(context.partition_keys))


def _extract(home: Home, keys: list[str], kind: str, command: Command) -> set[str]:
    from baton_assets.features.corpus import extract_features

    outcomes, cause = extract_features(home, keys, command.settings, kind)
    command.failures += [failure for one in outcomes for failure in one.failures] + ([cause] if cause else [])
    return {one.route_id for one in outcomes if one.made}


@dg.multi_asset(
    specs=list(_SPECS.values()), can_subset=True, backfill_policy=dg.BackfillPolicy.multi_run(ROUTES_PER_RUN)
)
def route_features(
    context: dg.AssetExecutionContext, config: FeaturesConfig, home: dg.ResourceParam[Home]
) -> Iterator[dg.AssetMaterialization]:
    finish_withdrawals(home)
    command: Command = serve(lambda request: request, partial(_from_config, context, config), "features")
    keys, shown = sorted(context.partition_keys), set(command.changed)
    # Road context first: it is quick, and a bad map should not be found after hours of video.
    for kind in (kind for kind in KINDS[::-1] if kind in command.settings.only):
        made = set() if command.imported else serve(partial(_extract, home, keys, kind), lambda: command, "features")
        command.changed |= made
        yield from materializations(context, _SPECS[kind], _reports(home, shown | made, kind))
    if command.failures:
        raise dg.Failure(
            "Some features could not be made. The causes name files, so only `baton features` prints them."
        )


def run_features(launcher: "Launcher", command: Command) -> "dict[str, list[Attached]]":
    """Run the routes' assets, whose outcome is left in `command`, and then every version's."""
    from baton_assets.corpus.feature_store import wanted_revisions

    wanted = command.changed if command.imported else wanted_revisions(launcher.home)
    if keys := [key for key in mirror_partitions(launcher.home, launcher.instance) if key in wanted]:
        call(launcher, "extract_features", None, command, range_tags(keys))
    return {version: call(launcher, "attach_features", version, None) for version in published(launcher.home)}


def import_demo_features(launcher: "Launcher", fleet: Path) -> None:
    """Import a simulated fleet's features, and add them to the published versions. No model is loaded."""
    from baton_assets.features.importing import import_simulated

    command = Command(changed=set(import_simulated(launcher.home, fleet)), imported=True)
    versions = run_features(launcher, command)
    if faults := [fault for attached in versions.values() for one in attached for fault in one.faults]:
        raise BatonError(faults[0])


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("extract_features", [route_features], description="Make the features that routes lack.")
    return dg.Definitions(assets=[route_features], jobs=[job])
