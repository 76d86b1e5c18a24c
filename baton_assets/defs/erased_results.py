"""The results that Dagster still shows though a withdrawal has erased them, and the notes that take their place."""

from collections.abc import Iterator
from contextlib import suppress

import dagster as dg

from baton_assets.defs.events import Event, evaluations, history, materializations, metadata_of
from baton_assets.defs.results import COMPLETE
from baton_assets.home.folder import Home
from baton_assets.home.versions import published
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.errors import BatonError

ERASABLE = (
    *("models", "studies", "metrics", "paper", "report", "release", "zero_shot_answers", "zero_shot_metrics"),
    *("transfer_plan", "transfer_trunks", "transfer_comparison", "transfer_report"),
)
"""The assets that are computed from a version, upstream first."""


def readable_revisions(home: Home) -> dict[str, int]:
    """By published version. One that is damaged is left out, so that it fails only what reads it."""
    found = {}
    for name in published(home):
        with suppress(BatonError, OSError, ValueError):
            found[name] = VersionFolder(home.versions / name).info().revision
    return found


def erased_but_shown(home: Home, instance: dg.DagsterInstance) -> Iterator[tuple[str, str]]:
    """Each version and asset whose result is still shown, though a withdrawal has erased it."""
    for name, revision in readable_revisions(home).items():
        if revision > 1:
            # The results of Baton 0.2.0 don't say their revision.
            unsaid = next((metadata_of(one).get("revision", 1) for one in history(instance, "benchmark", name)), 1)
            for asset in ERASABLE:
                if any(metadata_of(one).get("revision", unsaid) < revision for one in history(instance, asset, name)):
                    yield name, asset


def erased_events(instance: dg.DagsterInstance, info: VersionInfo, asset: str) -> Iterator[Event]:
    """Dagster can't empty one partition, so the result is replaced by a note."""
    note = f"A withdrawal brought {info.name} to revision {info.revision}, and this has not been made again since."
    note += "".join(f" {scheme} is unusable: {why}." for scheme, why in info.unusable_schemes.items())
    # No code has this version, so the partition is stale too.
    spec, shown = dg.AssetSpec(asset, code_version="erased"), {"erased": note, "revision": info.revision}
    yield from materializations(instance, spec, {info.name: (f"erased-{info.revision}", shown)})
    failed = dg.AssetCheckResult(passed=False, description=note)
    yield from evaluations(instance, dg.AssetCheckKey(spec.key, COMPLETE), {info.name: failed})
