"""A version's features: those of its routes, once they pass their audit."""

import dagster as dg

from baton_assets.defs.calls import reply
from baton_assets.defs.metadata import markdown_table
from baton_assets.defs.partitions import VERSIONS
from baton_assets.features.settings import KINDS
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.store.folder import VersionFolder

# Dagster's UI warns before any run whose own parents were never materialized, and a corpus may have no features. It
# leaves out parents that can't be run, so this one keeps the lineage without the warning.
_OFFERED = dg.AssetSpec(
    "offered_features",
    deps=[f"{kind}_features" for kind in KINDS],
    description="Whichever features the routes have, extracted or imported. A version needs none.",
    group_name="features",
)
_CHECK = dg.AssetCheckSpec(
    "features_audit",
    asset="version_features",
    description="Schema, ranges, time stamps, and no absence that gives a label away. What fails is left out.",
    partitions_def=VERSIONS,
)


@dg.asset(
    deps=["benchmark", _OFFERED],
    check_specs=[_CHECK],
    partitions_def=VERSIONS,
    group_name="versions",
    code_version="1",
)
def version_features(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """The features of the route revisions that the version froze, each audited and with its own checksums."""
    from baton_assets.features.attaching import attach

    finish_withdrawals(home)
    attached = reply(attach(home, context.partition_key))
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
    version = dg.DataVersion(digest(revision, [(one.name, one.checksum) for one in attached]))
    return dg.MaterializeResult(
        metadata={"features": markdown_table(rows)}, check_results=[check], data_version=version
    )


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job(
        "attach_features", [version_features], description="Audit features, and add them to a version."
    )
    return dg.Definitions(assets=[_OFFERED, version_features], jobs=[job])
