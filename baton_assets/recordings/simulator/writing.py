"""Writing a fleet to a folder, route by route, so that each route is there whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from tqdm.contrib.concurrent import thread_map

from baton_assets.recordings.simulator.bundles import write_bundle
from baton_assets.recordings.simulator.drive import simulate_drive
from baton_assets.recordings.simulator.features import write_features
from baton_assets.recordings.simulator.fleet import Fleet
from baton_assets.recordings.simulator.layout import bundle_folder, route_folder
from baton_assets.recordings.simulator.logs import write_logs
from baton_assets.recordings.simulator.plan import Route, plan_fleet
from baton_assets.recordings.simulator.videos import write_videos
from baton_assets.recordings.source import SIMULATED_MARKER
from baton_assets.support.locks import file_lock
from baton_models.support.errors import UsageError
from baton_models.support.files import PARTIAL, write_text

_LOCK = ".lock"
_MOST_WORKERS = 8
"""Each holds a whole route in memory."""


def write_fleet(fleet: Fleet, folder: Path, only: Iterable[int] | None = None) -> None:
    """Write the routes that `folder` still lacks: all of them, or `only` these places in `plan_fleet(fleet)`."""
    plan = plan_fleet(fleet)
    wanted = range(len(plan)) if only is None else sorted(set(only))
    if wanted and not 0 <= wanted[0] <= wanted[-1] < len(plan):
        raise UsageError(f"this fleet has routes 0 to {len(plan) - 1}")
    _check_folder(fleet, folder)
    folder.mkdir(parents=True, exist_ok=True)
    with file_lock(folder / _LOCK):
        _check_folder(fleet, folder)
        if not (folder / SIMULATED_MARKER).exists():
            write_text(folder / SIMULATED_MARKER, _marker(fleet))
        shutil.rmtree(folder / PARTIAL, ignore_errors=True)
        lacking = [plan[k] for k in wanted if not route_folder(plan[k], folder).exists()]
        if lacking:
            thread_map(
                lambda route: _write_route(route, folder, fleet.features),
                lacking,
                max_workers=min(os.cpu_count() or 1, _MOST_WORKERS),
                desc="simulate",
                unit="route",
                disable=None,
            )
            shutil.rmtree(folder / PARTIAL)


def _marker(fleet: Fleet) -> str:
    settings = json.dumps(asdict(fleet) | {"hours": float(fleet.hours)}, indent=2)
    return f"Every drive in this folder is simulated. No person, device or place in it is real.\n\n{settings}\n"


def _check_folder(fleet: Fleet, folder: Path) -> None:
    """The marker covers the whole folder, so it must never land beside real drives or another fleet's."""
    marker = folder / SIMULATED_MARKER
    if marker.is_file():
        if marker.read_bytes() != _marker(fleet).encode():
            raise UsageError(f"{folder} holds a fleet with other settings (see {SIMULATED_MARKER}); use a new folder")
    elif folder.exists() and (not folder.is_dir() or any(not _ours(path) for path in folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder, and all it holds would count as simulated; use a new one")


def _ours(path: Path) -> bool:
    return path.name == _LOCK or path.name.endswith(PARTIAL)


def _write_route(route: Route, folder: Path, features: bool) -> None:
    drive = simulate_drive(route)
    scratch = folder / PARTIAL / f"{route.driver.device}.{route.name}"
    if route.raw_log:
        write_logs(drive, scratch)
    else:
        write_bundle(drive, scratch / bundle_folder(route), forecast=features)
    if route.video:
        write_videos(drive, scratch / bundle_folder(route))
    if features:
        write_features(drive, folder)
    # The rename comes last: a route that is there has its features too.
    target = route_folder(route, folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch.rename(target)
