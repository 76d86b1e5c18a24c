"""What the assets that are computed from a published version share. A withdrawal erases their files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from baton_assets.defs.metadata import in_home
from baton_assets.defs.partitions import VERSIONS
from baton_assets.defs.scrubbing import Scrubber
from baton_assets.home.folder import Home
from baton_assets.home.versions import require_published
from baton_models.store.folder import VersionFolder

COMPLETE = "complete"
RESULT: dict[str, Any] = {"partitions_def": VERSIONS, "code_version": "2"}
FOLLOWS = (
    dg.AutomationCondition.any_deps_updated().since_last_handled()
    & ~dg.AutomationCondition.any_deps_in_progress()
    & ~dg.AutomationCondition.in_progress()
).with_label("an input has changed")
"""For the assets that are cheap, and that nobody has a reason to leave behind."""


def complete_check(asset: str) -> dg.AssetCheckSpec:
    about = "All that was asked for was made, and no withdrawal has erased it since."
    return dg.AssetCheckSpec(COMPLETE, asset=asset, description=about, partitions_def=VERSIONS)


class Results:
    """Make it before the work, so that what it reports is of the revision that was read."""

    def __init__(self, context: dg.AssetExecutionContext, home: Home) -> None:
        require_published(home, context.partition_key)
        self.context, self.home, self.version = context, home, context.partition_key
        self.folder = VersionFolder(home.versions / self.version)
        self.info = self.folder.info()

    def wanted(self, asset: str) -> bool:
        return dg.AssetKey(asset) in self.context.selected_asset_keys

    def made(
        self, asset: str, path: Path | None, digest: str, metadata: Mapping[str, Any], faults: Sequence[str] = ()
    ) -> dg.MaterializeResult:
        """`digest` is of the asset's own output, and `faults` say what is missing from it."""
        told = "; ".join(map(Scrubber(self.home), faults[:10]))
        check = dg.AssetCheckResult(passed=not faults, asset_key=asset, check_name=COMPLETE, description=told or None)
        about = {"revision": self.info.revision, "simulated": self.info.simulated}
        return dg.MaterializeResult(
            asset_key=asset,
            metadata={**({"path": in_home(self.home, path)} if path else {}), **metadata, **about},
            data_version=dg.DataVersion(digest),
            check_results=[check] if check_selected(self.context, asset, COMPLETE) else [],
        )


def check_selected(context: dg.AssetExecutionContext, asset: str, name: str) -> bool:
    return dg.AssetCheckKey(dg.AssetKey(asset), name) in context.selected_asset_check_keys
