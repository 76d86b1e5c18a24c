"""The runs that are due. Commands and the daemon both take them from here, so that neither can skip a step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from baton_assets.corpus.staleness import outstanding
from baton_assets.defs.erased_results import readable_revisions
from baton_assets.defs.events import history, metadata_of
from baton_assets.defs.partitions import range_tags
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_assets.home.withdrawals import rebuilds, withdrawals_pending
from baton_assets.support.digests import digest

_REQUESTS_KEPT = 200


@dataclass(frozen=True)
class Due:
    job: str
    version: str | None = None
    config: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By step."""
    tags: Mapping[str, str] = field(default_factory=dict)
    inputs: str = ""
    """A digest of what the run would read. While it stays the same, another try is unlikely to end differently."""

    @property
    def run_config(self) -> dict[str, Any]:
        return {"ops": {step: {"config": config} for step, config in self.config.items()}} if self.config else {}


def due_ingest(home: Home, partitions: list[str], retry_failed: bool) -> Due | None:
    """One run over the range of partitions that holds every route with work outstanding."""
    stale = outstanding(home, retry_failed)
    if not (keys := [key for key in partitions if key in stale]):
        return None
    inputs = digest([(one.route_id, one.source_digest, one.settled) for one in all_routes(home, keys)], home.recipe())
    return Due("ingest", None, {"routes": {"only_stale": True, "retry_failed": retry_failed}}, range_tags(keys), inputs)


def due_rebuilds(home: Home, instance: dg.DagsterInstance) -> Iterator[Due]:
    """Report each version as it now is, and then make again the models, studies and report that each had.

    The reports come first and together, since their audits then share one process, which is slow to start.
    """
    versions = {} if withdrawals_pending(home) else readable_revisions(home)
    for version, revision in versions.items():
        rebuild = rebuilds(home).get(version)
        shown = [metadata_of(one) for one in history(instance, "benchmark", version)]
        # What Baton 0.2.0 reported has no path, and names inputs that are gone.
        is_shown = any(one.get("revision") == revision and "path" in one for one in shown)
        if not is_shown or (rebuild and not rebuild.reported):
            yield Due("freeze", version, inputs=str(revision))
    for version, revision in versions.items():
        if version in rebuilds(home):
            yield Due("train", version, {"models": {"only_erased": True}}, inputs=str(revision))
        if revision > 1:
            for config in _erased_requests(instance, "studies", version, revision):
                yield Due("study", version, {"studies": config}, inputs=str(revision))
            yield from due_score(instance, version)
            for config in _erased_requests(instance, "paper", version, revision):
                yield Due("write_paper", version, {"paper": config}, inputs=str(revision))
            for config in _erased_requests(instance, "report", version, revision, latest_only=True):
                yield Due("write_report", version, {"report": config}, inputs=str(revision))


def due_score(instance: dg.DagsterInstance, version: str) -> Iterator[Due]:
    """After a study, or after a training that failed in part, the metrics lack the new runs."""
    scored = max((one.storage_id for one in history(instance, "metrics", version)), default=0)
    inputs = [one for asset in ("models", "study_runs") for one in history(instance, asset, version)]
    if newer := [one.storage_id for one in inputs if one.storage_id > scored and "erased" not in metadata_of(one)]:
        yield Due("score", version, inputs=str(max(newer)))


def _erased_requests(
    instance: dg.DagsterInstance, asset: str, version: str, revision: int, latest_only: bool = False
) -> list[dict[str, Any]]:
    """The configs with which the asset was made at an earlier revision, and not since."""
    made = [
        (metadata["revision"], run.run_config.get("ops", {}).get(asset, {}).get("config", {}))  # type: ignore[attr-defined]
        for record in history(instance, asset, version, _REQUESTS_KEPT)
        if "path" in (metadata := metadata_of(record)) and (run := instance.get_run_by_id(record.run_id))
    ][: 1 if latest_only else None]
    again = [config for at, config in made if at == revision]
    lost = {digest(sorted(config.items())): config for _, config in reversed(made) if config not in again}
    return [config for config in lost.values() if not config.get("withheld")]
