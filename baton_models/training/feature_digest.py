"""Whether a version still holds the feature rows that a run read."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import CHECKSUMS, read_checksums
from baton_models.support.files import sha256
from baton_models.training.registry import baseline_names


def feature_digest(folder: VersionFolder, name: str, route_ids: Iterable[str]) -> str:
    """Of these routes' rows alone. The feature's own checksums spare reading gigabytes."""
    place = folder.path / "features" / name
    listed = read_checksums(place) if (place / CHECKSUMS).is_file() else {}
    files = (place / f"{route_id}.parquet" for route_id in route_ids)
    sums = (listed.get(file.name) or sha256(file) if file.is_file() else "" for file in files)
    return hashlib.sha256("\n".join(sums).encode()).hexdigest()[:16]


def features_read(record: dict[str, Any]) -> list[str]:
    """The full names of a run's features, from its run.json. Baton 0.1.0 noted them only among what a fit chose."""
    return list(record["features"]) if "features" in record else list(dict.fromkeys(_named(record["chosen"])))


def changed_features(folder: VersionFolder, record: dict[str, Any]) -> list[str]:
    names, routes = features_read(record), record["routes"]
    if "features" in record:
        return [name for name in names if feature_digest(folder, name, routes) != record["features"][name]]
    # Baton 0.1.0 stored one stamp for everything. An outside model's holds its source too, so it can't be redone here.
    if not names or record["spec"]["model"] not in baseline_names():
        return []
    sums = [sha256(file) for name in names for file in (folder.path / "features" / name).glob("*.sha256")]
    stamp = hashlib.sha256("\n".join([str(record["revision"]), *routes, *names, *sums]).encode()).hexdigest()[:16]
    return [] if stamp == record["stamp"] else names


def _named(chosen: dict[str, Any]) -> Iterator[str]:
    if isinstance(features := chosen.get("features"), dict):
        yield from features.values()
    else:
        yield from (name for value in chosen.values() if isinstance(value, dict) for name in _named(value))
