"""Whether a version still holds the feature rows that a run read."""

import hashlib
from collections.abc import Iterable
from typing import Any

from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import CHECKSUMS, read_checksums
from baton_models.support.files import sha256


def feature_digest(folder: VersionFolder, name: str, route_ids: Iterable[str]) -> str:
    """Of these routes' rows alone. The feature's own checksums spare reading gigabytes."""
    place = folder.path / "features" / name
    listed = read_checksums(place) if (place / CHECKSUMS).is_file() else {}
    files = (place / f"{route_id}.parquet" for route_id in route_ids)
    sums = (listed.get(file.name) or sha256(file) if file.is_file() else "" for file in files)
    return hashlib.sha256("\n".join(sums).encode()).hexdigest()[:16]


def features_read(record: dict[str, Any]) -> dict[str, str]:
    """From a run's run.json: the full name of each feature that it read, with the digest of its rows."""
    return record.get("features", {})


def changed_features(folder: VersionFolder, record: dict[str, Any]) -> list[str]:
    read = features_read(record)
    return [name for name in read if feature_digest(folder, name, record["routes"]) != read[name]]
