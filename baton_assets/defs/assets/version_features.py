"""A version's features: those of its routes, once they pass their audit."""

import dagster as dg

from baton_assets.defs.assets.features import OFFERED
from baton_assets.defs.metadata import in_home, table
from baton_assets.defs.partitions import VERSIONS
from baton_assets.defs.results import FOLLOWS, check_selected
from baton_assets.defs.scrubbing import Scrubber
from baton_assets.defs.steps import reply, step
from baton_assets.features.attaching import attach
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest

_CHECK = dg.AssetCheckSpec(
    "features_audit",
    asset="version_features",
    description="Schema, ranges, time stamps, and no absence that gives a label away. What fails is left out.",
    partitions_def=VERSIONS,
)
_PUBLISHED = ~dg.AutomationCondition.any_deps_missing().allow(dg.AssetSelection.assets("benchmark"))


@dg.asset(
    deps=["benchmark", OFFERED],
    check_specs=[_CHECK],
    automation_condition=FOLLOWS & _PUBLISHED,
    partitions_def=VERSIONS,
    group_name="versions",
    code_version="1",
)
@step()
def version_features(context: dg.AssetExecutionContext, home: Home) -> dg.MaterializeResult:
    """The features of the routes as the version froze them, each audited and with its own checksums."""
    attached, scrub = reply(attach(home, context.partition_key)), Scrubber(home)
    rows = [{"feature": one.name, "routes": one.routes, "audit": one.audit} for one in attached]
    faults = [scrub(fault) for one in attached for fault in one.faults]
    verdicts = [f"{one.name}: {one.audit}" for one in attached]
    check = dg.AssetCheckResult(
        passed=not faults and all(one.audit == "passed" for one in attached),
        severity=dg.AssetCheckSeverity.ERROR if faults else dg.AssetCheckSeverity.WARN,
        description="; ".join([*verdicts, *faults[:10]]) or "no route has features",
    )
    return dg.MaterializeResult(
        metadata={"features": table(rows), "path": in_home(home, home.versions / context.partition_key / "features")},
        check_results=[check] if check_selected(context, "version_features", _CHECK.name) else [],
        data_version=dg.DataVersion(digest([(one.name, one.checksum) for one in attached])),
    )


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[version_features])
