"""The per-version assets, from the manifest to the published benchmark. None changes a published version."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import dagster as dg

from baton_assets.defs.events import Event
from baton_assets.defs.liveness import RUNNING, fail_dead_runs
from baton_assets.defs.metadata import column_schema, in_home, table
from baton_assets.defs.mirror import changes
from baton_assets.defs.partitions import VERSIONS
from baton_assets.defs.results import check_selected
from baton_assets.defs.steps import step
from baton_assets.home.folder import Home
from baton_assets.home.versions import check_name, is_published, read_plan
from baton_assets.protocol.audit.findings import CHECKS, read_findings
from baton_assets.support.digests import digest
from baton_assets.training.running import note_reported
from baton_assets.versions.auditing import current_findings
from baton_assets.versions.building import AuditFailed, Stage, build
from baton_assets.versions.changes import totals
from baton_assets.versions.planning import plan_version
from baton_assets.withdrawal.finishing import after_withdrawals
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import CHECKSUMS
from baton_models.support.errors import UsageError
from baton_models.support.files import sha256
from baton_models.tables import TABLES

_COMMON: dict[str, Any] = {"partitions_def": VERSIONS, "group_name": "versions", "code_version": "1"}
# A version is frozen, so no later change of a route makes it stale: it depends on these assets, not on a partition.
_ROUTES = [
    dg.AssetDep(name, partition_mapping=dg.SpecificPartitionsPartitionMapping([]))
    for name in ("quality", "events", "actions", "grid", "windows")
]
_TABLES = ("events", "actions", "transition_windows", "action_windows", "statistics")


@dataclass(frozen=True)
class Freezing:
    parent: str | None = None
    """The version to inherit from; the latest by default."""
    recipe: str | None = None
    """A recipe as JSON; by default the home's recipe.toml, else the parent's."""
    no_parent: bool = False
    """Draw the splits anew. Its scores can then not be set beside earlier ones."""


def _build(home: Home, name: str, stage: Stage) -> VersionFolder:
    return after_withdrawals(home, partial(build, home, name, stage))


def _made(version: str, **metadata: Any) -> dg.MaterializeResult:
    return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(version))


@dg.asset(deps=_ROUTES, metadata=column_schema(TABLES["routes"]), **_COMMON)
@step("parent", "recipe")
def version_manifest(context: dg.AssetExecutionContext, home: Home, request: Freezing) -> dg.MaterializeResult:
    """The routes that the version freezes: its parent's, and every other accepted one."""
    name = context.partition_key
    try:
        check_name(name)
    except UsageError:
        context.instance.delete_dynamic_partition("versions", name)
        raise
    if not (request.parent or request.no_parent or is_published(home, name)):
        _wait_for_earlier_freezes(context, home)
    recipe = Recipe.model_validate_json(request.recipe) if request.recipe else None
    plan = plan_version(home, name, request.parent, recipe, request.no_parent)
    folder = _build(home, name, Stage.MANIFEST)
    return _made(sha256(folder.path / "routes.parquet"), **totals(folder), parent=plan.parent or "none")


def _wait_for_earlier_freezes(context: dg.AssetExecutionContext, home: Home) -> None:
    """So that in a backfill each version inherits from the one before it."""
    while True:
        fail_dead_runs(home, context.instance)
        # The cursor leaves the runs that were made before this one.
        earlier = context.instance.get_runs(dg.RunsFilter(statuses=RUNNING), cursor=context.run.run_id)
        if not any(run.job_name == "freeze" or context.asset_key in (run.asset_selection or ()) for run in earlier):
            return
        time.sleep(0.5)


@dg.asset(deps=[version_manifest], metadata=column_schema(TABLES["splits"]), **_COMMON)
@step()
def splits(context: dg.AssetExecutionContext, home: Home) -> dg.MaterializeResult:
    """Train, val and test under each scheme. The parent's assignments are kept."""
    folder = _build(home, context.partition_key, Stage.SPLITS)
    counts = folder.splits().group_by("scheme", "part").len("routes").sort("scheme", "part").to_dicts()
    unusable = [{"scheme": scheme, "why": why} for scheme, why in folder.info().unusable_schemes.items()]
    return _made(sha256(folder.path / "splits.parquet"), parts=table(counts), unusable=table(unusable))


@dg.asset(deps=[splits], **_COMMON)
@step()
def version_tables(context: dg.AssetExecutionContext, home: Home) -> dg.MaterializeResult:
    """Gathers the routes' tables. Those that the version's recipe or errata change are derived anew."""
    folder, plan = _build(home, context.partition_key, Stage.STATISTICS), read_plan(home, context.partition_key)
    routes = folder.routes()["route_id"]
    return _made(digest(plan and (plan.members, plan.recipe)), **{name: folder.count(name, routes) for name in _TABLES})


_CHECKS = [
    dg.AssetCheckSpec(name, asset="audit", description=text, blocking=True, partitions_def=VERSIONS)
    for name, text in CHECKS.items()
]


@dg.asset(deps=[version_tables], check_specs=_CHECKS, **_COMMON)
@step()
def audit(context: dg.AssetExecutionContext, home: Home) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """Great Expectations suites for coverage, disjointness, leakage and causality."""
    name = context.partition_key
    if published := is_published(home, name):
        findings = current_findings(home, name)
    else:
        findings = read_findings(_build(home, name, Stage.AUDIT).path)
    yield _made(
        digest(findings), checks=table([one.model_dump(include={"check", "status", "summary"}) for one in findings])
    )
    for finding in (one for one in findings if check_selected(context, "audit", one.check)):
        # What could not be judged has not passed, but does not block. Nothing is left to block once it is published.
        blocks = finding.status == "failed" and not published
        yield dg.AssetCheckResult(
            check_name=finding.check,
            passed=finding.status == "passed",
            severity=dg.AssetCheckSeverity.ERROR if blocks else dg.AssetCheckSeverity.WARN,
            description=f"{finding.status}: {finding.summary}",
            metadata={"rows": table(finding.rows)} if finding.rows else None,
        )
    if not published and (failed := [finding for finding in findings if finding.status == "failed"]):
        raise AuditFailed(name, failed)


@dg.asset(deps=[audit], **_COMMON)
@step()
def benchmark(context: dg.AssetExecutionContext, home: Home) -> Iterator[Event | dg.MaterializeResult]:
    """The published version. This step enforces the audit itself, however it was launched."""
    folder = _build(home, context.partition_key, Stage.PUBLISH)
    info = folder.info()
    yield from changes(home, context.instance)
    note_reported(home, info.name)
    changelog = dg.MetadataValue.md((folder.path / "CHANGELOG.md").read_text(encoding="utf-8"))
    about = {"parent": info.parent or "none", "revision": info.revision, "simulated": info.simulated}
    own = sha256(folder.path / CHECKSUMS)
    yield _made(own, path=in_home(home, folder.path), **totals(folder), **about, changelog=changelog)


_ASSETS = [version_manifest, splits, version_tables, audit, benchmark]
_STEPS = dg.AssetSelection.assets(*_ASSETS, "version_features")
FREEZE = dg.define_asset_job("freeze", _STEPS, description="Build, audit and publish a version.")


def definitions(home: Home) -> dg.Definitions:
    attach = dg.define_asset_job("attach_features", ["version_features"], description="Give a version its features.")
    return dg.Definitions(assets=_ASSETS, jobs=[FREEZE, attach])
