"""Reporting a range of routes to Dagster, each with its own metadata, data version and provenance."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

Report = tuple[str, Mapping[str, Any]]
"""A partition's data version, and its metadata."""


def materializations(
    context: dg.AssetExecutionContext, spec: dg.AssetSpec, reports: Mapping[str, Report]
) -> Iterator[dg.AssetMaterialization]:
    """Yield these from the asset's body, upstream assets first.

    Dagster would give every partition of a range one data version. A partition is stale once an input's data
    version differs from what it was at the event pointer, so the newest event so far serves as every pointer.
    """
    pointer = str(context.instance.event_log_storage.get_maximum_record_id())
    provenance = {"dagster/code_version": str(spec.code_version), "dagster/data_version_is_user_provided": "true"}
    for upstream in (dep.asset_key.to_user_string() for dep in spec.deps):
        provenance |= {
            f"dagster/input_event_pointer/{upstream}": pointer,
            f"dagster/input_data_version/{upstream}": "-",
        }
    for route_id, (version, metadata) in reports.items():
        tags = provenance | {"dagster/data_version": version}
        yield dg.AssetMaterialization(spec.key, partition=route_id, metadata=metadata, tags=tags)
