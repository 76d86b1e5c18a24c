"""Video, pose and road features: made for each route, then audited and added to each version."""

import os
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg

from baton_assets.corpus.dependencies import digest
from baton_assets.defs.metadata import column_schema, markdown_table
from baton_assets.defs.partitions import ROUTES, ROUTES_PER_RUN, VERSIONS, mirror_partitions, range_tags
from baton_assets.defs.route_events import Report, materializations
from baton_assets.governance.versions import published
from baton_assets.governance.withdrawal import finish_withdrawals
from baton_assets.home import Home
from baton_assets.media.settings import KINDS, POSE_HZ, Settings
from baton_models.errors import BatonError, UsageError
from baton_models.feature_tables import POSE, ROAD
from baton_models.folder import VersionFolder

if TYPE_CHECKING:
    from baton_assets.defs.launch import Launcher
    from baton_assets.media.attaching import Attached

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
    misuse: UsageError | None = None
    attached: "dict[str, list[Attached]]" = field(default_factory=dict)


_COMMAND: ContextVar[Command | None] = ContextVar("command", default=None)
"""None in a run from the UI."""


class FeaturesConfig(dg.Config):
    encoder: str | None = None
    """dinov2-small, vjepa2-vitl or vjepa2-vitg; by default ViT-L with a GPU, else the first."""
    pose_hz: int = POSE_HZ


def _reports(home: Home, route_ids: set[str], kind: str) -> dict[str, Report]:
    from baton_assets.media import store

    reports: dict[str, Report] = {}
    with home.writing():
        for route_id, (route, *_) in store.wanted_revisions(home).items():
            records = store.records(route) if route_id in route_ids else {}
            if own := {name: record for name, record in records.items() if name.startswith(kind)}:
                reports[route_id] = (
                    digest(route.pinned.revision, own),
                    {f"{name} rows": one.rows for name, one in own.items()},
                )
    return reports


def _extract(home: Home, keys: set[str], settings: Settings, kind: str, command: Command) -> set[str]:
    from baton_assets.media.corpus import extract_features

    outcomes, cause = extract_features(home, sorted(keys), settings, kind)
    command.failures += [failure for one in outcomes for failure in one.failures] + ([cause] if cause else [])
    return {one.route_id for one in outcomes if one.made}


@dg.multi_asset(
    specs=list(_SPECS.values()), can_subset=True, backfill_policy=dg.BackfillPolicy.multi_run(ROUTES_PER_RUN)
)
def route_features(
    context: dg.AssetExecutionContext, config: FeaturesConfig, home: dg.ResourceParam[Home]
) -> Iterator[dg.AssetMaterialization]:
    finish_withdrawals(home)
    keys, command = set(context.partition_keys), _COMMAND.get() or Command()
    try:
        if _COMMAND.get() is None:
            named_map = os.environ.get("BATON_MAP")
            only = tuple(kind for kind in KINDS if _SPECS[kind].key in context.selected_asset_keys)
            command = Command(
                Settings(only, config.encoder, Path(named_map) if named_map else None, config.pose_hz), keys
            )
        shown = set(command.changed)
        # Road context first: it is quick, and a bad map should not be found after hours of video.
        for kind in (kind for kind in KINDS[::-1] if kind in command.settings.only):
            made = set() if command.imported else _extract(home, keys, command.settings, kind, command)
            command.changed = command.changed | made
            yield from materializations(context, _SPECS[kind], _reports(home, shown | made, kind))
    except UsageError as error:
        command.misuse = error
    if command.failures or command.misuse:
        raise dg.Failure(
            "Some features could not be made. The causes name files, so only `baton features` prints them."
        )


_ROUTE_DEPS = [
    dg.AssetDep(spec.key, partition_mapping=dg.SpecificPartitionsPartitionMapping([])) for spec in _SPECS.values()
]
_CHECK = dg.AssetCheckSpec(
    "features_audit",
    asset="version_features",
    description="Schema, ranges, time stamps, and no absence that gives a label away. What fails is left out.",
    partitions_def=VERSIONS,
)


@dg.asset(
    deps=["benchmark", *_ROUTE_DEPS],
    check_specs=[_CHECK],
    partitions_def=VERSIONS,
    group_name="versions",
    code_version="1",
)
def version_features(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """The features of the route revisions that the version froze, each audited and with its own checksums."""
    from baton_assets.media.attaching import attach

    finish_withdrawals(home)
    attached = attach(home, context.partition_key)
    if command := _COMMAND.get():
        command.attached[context.partition_key] = attached
    rows = [
        {"feature": one.name, "routes": one.routes, "audit": one.audit, "faults": len(one.faults)} for one in attached
    ]
    failed = any(one.faults for one in attached)
    check = dg.AssetCheckResult(
        passed=not failed and all(one.audit == "passed" for one in attached),
        severity=dg.AssetCheckSeverity.ERROR if failed else dg.AssetCheckSeverity.WARN,
        description="; ".join(f"{one.name}: {one.audit}" for one in attached) or "no route has features",
    )
    revision = VersionFolder(home.versions / context.partition_key).info().revision
    version = dg.DataVersion(digest(revision, [(one.name, one.routes) for one in attached]))
    return dg.MaterializeResult(
        metadata={"features": markdown_table(rows)}, check_results=[check], data_version=version
    )


def run_features(launcher: "Launcher", command: Command) -> None:
    """Run the routes' assets, and then every version's. The outcome is left in `command`."""
    from baton_assets.media.store import wanted_revisions

    wanted = command.changed if command.imported else wanted_revisions(launcher.home)
    token = _COMMAND.set(command)
    try:
        if keys := [key for key in mirror_partitions(launcher.home, launcher.instance) if key in wanted]:
            with suppress(dg.Failure):
                launcher.run("extract_features", tags=range_tags(keys))
        if command.misuse:
            raise command.misuse
        for version in published(launcher.home):
            launcher.run("attach_features", version)
    finally:
        _COMMAND.reset(token)


def import_demo_features(launcher: "Launcher", fleet: Path) -> None:
    """Import a simulated fleet's features, and add them to the published versions. No model is loaded."""
    from baton_assets.media.importing import import_simulated

    command = Command(changed=set(import_simulated(launcher.home, fleet)), imported=True)
    run_features(launcher, command)
    if faults := [fault for attached in command.attached.values() for one in attached for fault in one.faults]:
        raise BatonError(faults[0])


def definitions(home: Home) -> dg.Definitions:
    jobs = [
        dg.define_asset_job("extract_features", [route_features], description="Make the features that routes lack."),
        dg.define_asset_job(
            "attach_features", [version_features], description="Audit features, and add them to a version."
        ),
    ]
    return dg.Definitions(assets=[route_features, version_features], jobs=jobs)
