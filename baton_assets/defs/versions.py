"""The per-version assets, from the manifest to the published benchmark. None changes a published version."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from baton_assets.defs.metadata import column_schema, markdown_table
from baton_assets.defs.partitions import VERSIONS
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan
from baton_assets.protocol.audit.findings import CHECKS, read_findings
from baton_assets.support.digests import digest
from baton_assets.versions.changes import totals
from baton_assets.withdrawal.finishing import after_withdrawals, finish_withdrawals
from baton_models.schema.recipe import Recipe
from baton_models.support.files import sha256
from baton_models.tables import TABLES

if TYPE_CHECKING:
    from baton_models.store.folder import VersionFolder

_COMMON: dict[str, Any] = {"partitions_def": VERSIONS, "group_name": "versions", "code_version": "1"}
# A version is frozen, so no later change of a route makes it stale: it depends on these assets, not on a partition.
_ROUTES = [
    dg.AssetDep(name, partition_mapping=dg.SpecificPartitionsPartitionMapping([]))
    for name in ("quality", "events", "actions", "grid")
]


class FreezeConfig(dg.Config):
    parent: str | None = None
    """The version to inherit from; the latest by default."""
    recipe: str | None = None
    """A recipe as JSON; by default the home's recipe.toml, else the parent's."""


def _build(context: dg.AssetExecutionContext, home: Home, stage: str) -> "VersionFolder":
    from baton_assets.versions.building import Stage, build

    return after_withdrawals(home, lambda: build(home, context.partition_key, Stage[stage]))


def _result(
    home: Home, context: dg.AssetExecutionContext, folder: "VersionFolder", **metadata: Any
) -> dg.MaterializeResult:
    """What a version holds follows from its plan and its routes, so those are every stage's data version."""
    plan = read_plan(home, context.partition_key)
    recipe = plan and plan.recipe.model_dump_json()
    version = dg.DataVersion(digest(sha256(folder.path / "routes.parquet"), recipe))
    return dg.MaterializeResult(asset_key=context.asset_key, metadata=metadata, data_version=version)


@dg.asset(deps=_ROUTES, metadata=column_schema(TABLES["routes"]), **_COMMON)
def version_manifest(
    context: dg.AssetExecutionContext, config: FreezeConfig, home: dg.ResourceParam[Home]
) -> dg.MaterializeResult:
    """The routes that the version freezes: its parent's, and every other accepted one."""
    from baton_assets.versions.planning import plan_version

    finish_withdrawals(home)
    recipe = Recipe.model_validate_json(config.recipe) if config.recipe else None
    plan = plan_version(home, context.partition_key, config.parent, recipe)
    folder = _build(context, home, "MANIFEST")
    return _result(home, context, folder, **totals(folder), parent=plan.parent or "none")


@dg.asset(deps=[version_manifest], metadata=column_schema(TABLES["splits"]), **_COMMON)
def splits(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """Train, val and test under each scheme. The parent's assignments are kept."""
    folder = _build(context, home, "SPLITS")
    counts = folder.splits().group_by("scheme", "part").len("routes").sort("scheme", "part").to_dicts()
    return _result(home, context, folder, parts=markdown_table(counts), unusable=folder.info().unusable_schemes)


@dg.asset(deps=[splits], metadata=column_schema(TABLES["transition_windows"]), **_COMMON)
def windows(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """The windows of every task, horizon and sampling."""
    folder = _build(context, home, "WINDOWS")
    routes = folder.routes()["route_id"]
    counts = {table: folder.count(table, routes) for table in ("transition_windows", "action_windows")}
    return _result(home, context, folder, **counts)


@dg.asset(deps=[windows], metadata=column_schema(TABLES["statistics"]), **_COMMON)
def window_statistics(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """Seven statistics of each channel, for every sampled window."""
    folder = _build(context, home, "STATISTICS")
    return _result(
        home, context, folder, **{"dagster/row_count": folder.count("statistics", folder.routes()["route_id"])}
    )


_CHECKS = [
    dg.AssetCheckSpec(name, asset="audit", description=text, blocking=True, partitions_def=VERSIONS)
    for name, text in CHECKS.items()
]


@dg.asset(deps=[window_statistics], check_specs=_CHECKS, **_COMMON)
def audit(
    context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """Great Expectations suites for coverage, disjointness, leakage and causality."""
    folder = _build(context, home, "AUDIT")
    findings = read_findings(folder.path)
    yield _result(home, context, folder, checks=markdown_table([one.model_dump(exclude={"rows"}) for one in findings]))
    for finding in findings:
        # What could not be judged has not passed, and shows as a warning, which does not block.
        yield dg.AssetCheckResult(
            check_name=finding.check,
            passed=finding.status == "passed",
            severity=dg.AssetCheckSeverity.ERROR if finding.status == "failed" else dg.AssetCheckSeverity.WARN,
            description=f"{finding.status}: {finding.summary}",
            metadata={"rows": markdown_table(finding.rows)} if finding.rows else None,
        )


@dg.asset(deps=[audit], **_COMMON)
def benchmark(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """The published version. This step enforces the audit itself, however it was launched."""
    from baton_assets.training.running import note_reported

    folder = _build(context, home, "PUBLISH")
    info = folder.info()
    note_reported(home, info.name)
    changelog = dg.MetadataValue.md((folder.path / "CHANGELOG.md").read_text(encoding="utf-8"))
    return _result(
        home, context, folder, **totals(folder), revision=info.revision, simulated=info.simulated, changelog=changelog
    )


ASSETS = [version_manifest, splits, windows, window_statistics, audit, benchmark]
_STEPS = dg.AssetSelection.assets(*ASSETS, "version_features")
FREEZE = dg.define_asset_job("freeze", _STEPS, description="Build, audit and publish a version.")


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=ASSETS, jobs=[FREEZE])
