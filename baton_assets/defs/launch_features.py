"""Making or importing features from a command, and then giving them to every version."""

from pathlib import Path

from baton_assets.corpus.feature_store import wanted_decodings
from baton_assets.defs.assets.features import Extracted, feature_events
from baton_assets.defs.events import report
from baton_assets.defs.launch import Launcher
from baton_assets.defs.partitions import mirror_partitions, range_tags
from baton_assets.features.attaching import Attached
from baton_assets.features.importing import import_simulated
from baton_assets.features.settings import KINDS, Settings
from baton_assets.home.versions import published
from baton_models.support.errors import BatonError


def extract(launcher: Launcher, settings: Settings) -> Extracted:
    wanted = wanted_decodings(launcher.home)
    keys = [key for key in mirror_partitions(launcher.home, launcher.instance) if key in wanted]
    return launcher.run("extract_features", None, settings, range_tags(keys)) if keys else Extracted()


def report_imported(launcher: Launcher, route_ids: set[str]) -> None:
    report(launcher.instance, feature_events(launcher.home, launcher.instance, KINDS, route_ids))


def attach_everywhere(launcher: Launcher) -> dict[str, list[Attached]]:
    return {version: launcher.run("attach_features", version) for version in published(launcher.home)}


def import_demo_features(launcher: Launcher, fleet: Path) -> None:
    """Import a simulated fleet's features, and add them to the published versions. No model is loaded."""
    report_imported(launcher, set(import_simulated(launcher.home, fleet)))
    if faults := [
        fault for attached in attach_everywhere(launcher).values() for one in attached for fault in one.faults
    ]:
        raise BatonError(faults[0])
