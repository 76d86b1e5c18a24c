"""The events that Baton reports itself: for each route of a range, and for what changed outside an asset's run."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import dagster as dg

# Without it Dagster leaves a partition's check out of its counts, and it has no public name.
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData

Event = dg.AssetMaterialization | dg.AssetCheckEvaluation
Report = tuple[str, Mapping[str, Any]]
"""A partition's data version, and its metadata."""


def materializations(
    instance: dg.DagsterInstance, spec: dg.AssetSpec, reports: Mapping[Any, Report]
) -> Iterator[dg.AssetMaterialization]:
    """One for each partition. Report upstream assets first.

    Dagster would give every partition of a range one data version. A partition is stale once an input's data
    version differs from what it was at the event pointer, so the newest event so far serves as every pointer.
    """
    if not reports:
        return
    pointer = str(instance.event_log_storage.get_maximum_record_id() or 0)
    provenance = {"dagster/code_version": str(spec.code_version), "dagster/data_version_is_user_provided": "true"}
    for upstream in (dep.asset_key.to_user_string() for dep in spec.deps):
        provenance |= {
            f"dagster/input_event_pointer/{upstream}": pointer,
            f"dagster/input_data_version/{upstream}": "-",
        }
    for partition, (version, metadata) in reports.items():
        tags = provenance | {"dagster/data_version": version}
        yield dg.AssetMaterialization(spec.key, partition=partition, metadata=metadata, tags=tags)


def evaluations(
    instance: dg.DagsterInstance, check: dg.AssetCheckKey, results: Mapping[Any, dg.AssetCheckResult]
) -> Iterator[dg.AssetCheckEvaluation]:
    """One for each partition, of the materializations that have just been reported."""
    if not results:
        return
    latest = instance.fetch_materializations(
        dg.AssetRecordsFilter(check.asset_key, None if None in results else list(results)), len(results)
    )
    targets = {
        one.partition_key: AssetCheckEvaluationTargetMaterializationData(
            storage_id=one.storage_id, run_id=one.run_id, timestamp=one.timestamp
        )
        for one in reversed(latest.records)
    }
    for partition, result in results.items():
        yield dg.AssetCheckEvaluation(
            check.asset_key,
            check.name,
            result.passed,
            result.metadata,
            targets.get(partition),
            result.severity,
            result.description,
            partition=partition,
        )


def report(instance: dg.DagsterInstance, events: Iterable[Event]) -> None:
    """Outside a run. In one, yield them."""
    for event in events:
        instance.report_runless_asset_event(event)


def history(instance: dg.DagsterInstance, asset: str, partition: str, limit: int = 1) -> list[dg.EventLogRecord]:
    """A partition's materializations, the newest first."""
    return list(instance.fetch_materializations(dg.AssetRecordsFilter(dg.AssetKey(asset), [partition]), limit).records)


def metadata_of(record: dg.EventLogRecord) -> dict[str, Any]:
    made = record.asset_materialization
    return {name: one.value for name, one in made.metadata.items()} if made else {}
