"""The Dagster column: each run in a fresh process that loads the code location, as the UI's and the daemon's do.

This process stands in for the code server, which is already up when someone clicks, and evaluates the schedule and
the sensors. The daemon's waits between its polls are not counted: `startup` times a run through the real one.
"""

import io
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import dagster as dg

from baton_assets.defs import build_definitions
from baton_assets.defs.launch import open_instance
from baton_assets.defs.partitions import range_tags
from baton_assets.home.folder import Home
from benchmarks.commands import run


@dataclass(frozen=True)
class Job:
    """Launched by hand."""

    name: str
    version: str | None = "v1"
    """None for every route."""
    config: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By op."""


@dataclass(frozen=True)
class Tick:
    """One evaluation of a schedule or a sensor, and the runs that it asks for."""

    name: str


def jobs_of(step: Job | Tick, definitions: dg.Definitions) -> set[str]:
    if isinstance(step, Job):
        return {step.name}
    found = _instigator(step, definitions)
    return {found.job_name} if isinstance(found, dg.ScheduleDefinition) else {one.job_name for one in found.targets}


@contextmanager
def launching(steps: Sequence[Job | Tick]) -> Iterator[Callable[[], str]]:
    """A function that takes the steps in the working directory's home, and gives what they said."""
    home = Home.open(Path("home").resolve())
    definitions = build_definitions(home)
    definitions.get_repository_def().load_all_definitions()
    with open_instance(home) as instance:

        def take(step: Job | Tick) -> str:
            return _launch(step, instance) if isinstance(step, Job) else _tick(step, instance, definitions)

        yield lambda: "\n".join(map(take, steps))


def _launch(job: Job, instance: dg.DagsterInstance) -> str:
    if job.version:
        instance.add_dynamic_partitions("versions", [job.version])
    tags = (
        {"dagster/partition": job.version} if job.version else range_tags([*instance.get_dynamic_partitions("routes")])
    )
    said = _execute(job.name, {"ops": {op: {"config": config} for op, config in job.config.items()}}, tags)
    (latest,) = instance.get_run_ids(limit=1)
    events = instance.all_logs(latest, dg.DagsterEventType.ASSET_MATERIALIZATION)
    return f"{said}\nMaterialized by {' '.join(sorted({str(event.step_key) for event in events}))}"


def _instigator(tick: Tick, definitions: dg.Definitions) -> dg.ScheduleDefinition | dg.SensorDefinition:
    repository = definitions.get_repository_def()
    scheduled = repository.has_schedule_def(tick.name)
    return repository.get_schedule_def(tick.name) if scheduled else repository.get_sensor_def(tick.name)


def _tick(tick: Tick, instance: dg.DagsterInstance, definitions: dg.Definitions) -> str:
    found, repository = _instigator(tick, definitions), definitions.get_repository_def()
    shared: dict[str, Any] = {"resources": definitions.resources, "repository_def": repository}
    result: Any
    said = io.StringIO()
    if isinstance(found, dg.ScheduleDefinition):
        with redirect_stderr(said), dg.build_schedule_context(instance, datetime.now(UTC), **shared) as context:
            result = found.evaluate_tick(context)
    else:
        sensor_context = dg.build_sensor_context(instance, instance_ref=instance.get_ref(), **shared)
        with redirect_stderr(said), sensor_context:
            result = found.evaluate_tick(sensor_context)
    outputs = [_execute(one.job_name or str(found.job_name), one.run_config, one.tags) for one in result.run_requests]
    return "\n".join([said.getvalue(), result.skip_message or "", *outputs])


def _execute(job: str, config: Mapping[str, Any], tags: Mapping[str, str]) -> str:
    Path("run_config.json").write_text(json.dumps(config))
    command = [sys.executable, "-m", "dagster", "job", "execute", "-m", "baton_assets.defs.location", "-j", job]
    return run([*command, "-c", "run_config.json", "--tags", json.dumps(tags)]).output
