"""Doing what the UI and the daemon do, in this process, and reading what Dagster would show."""

import os
import time
from contextlib import ExitStack

import dagster as dg
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from baton_assets.defs import build_definitions
from baton_assets.defs.events import metadata_of
from baton_assets.defs.launch import open_instance
from baton_assets.defs.partitions import mirror_partitions, range_tags


def launch(cli, job, version=None, assets=None, **config):
    """As from the UI: the run has its config, by step, and nothing else."""
    run_config = {"ops": {step: {"config": own} for step, own in config.items()}}
    with open_instance(cli.home) as instance:
        if version:
            instance.add_dynamic_partitions("versions", [version])
        tags = range_tags(mirror_partitions(cli.home, instance)) if job in ("ingest", "extract_features") else {}
        selection = assets and [dg.AssetKey(name) for name in assets]
        definition = build_definitions(cli.home).resolve_job_def(job)
        return definition.execute_in_process(run_config, instance, version, False, asset_selection=selection, tags=tags)


def last_run(cli, job):
    with open_instance(cli.home) as instance:
        return instance.get_runs(dg.RunsFilter(job_name=job), limit=1)[0]


def execute_again(cli, job):
    run = last_run(cli, job)
    config = {step: own["config"] for step, own in run.run_config["ops"].items()}
    return launch(cli, job, run.tags.get("dagster/partition"), **config)


def cause(result):
    assert not result.success
    (event,) = result.get_step_failure_events()
    return event.event_specific_data.error.message


def tick(cli, name):
    """Evaluate a schedule or a sensor, and run what it asks for. Give the jobs, or else its reason to skip."""
    definitions = build_definitions(cli.home)
    repository = definitions.get_repository_def()
    # The context enters the instance itself, and Dagster can't leave one that was entered twice.
    with ExitStack() as stack:
        instance = open_instance(cli.home)
        stack.callback(instance.dispose)
        shared = {"resources": {"home": cli.home}, "repository_def": repository}
        if repository.has_schedule_def(name):
            definition, context = repository.get_schedule_def(name), dg.build_schedule_context(instance, **shared)
        else:
            definition, context = repository.get_sensor_def(name), dg.build_sensor_context(instance, **shared)
        with context, dg.partition_loading_context(dynamic_partitions_store=instance):
            result = definition.evaluate_tick(context)
        for request in result.run_requests:
            job = repository.get_job(request.job_name)
            job.execute_in_process(request.run_config, instance, request.partition_key, False, tags=request.tags)
    return [request.job_name for request in result.run_requests] or result.skip_message


def shown(cli, asset, partition=None):
    """The metadata of the latest materialization, with each table as its rows. None if there is none."""
    with open_instance(cli.home) as instance:
        records = instance.fetch_materializations(
            dg.AssetRecordsFilter(dg.AssetKey(asset), partition and [partition]), 1
        ).records
    if not records:
        return None
    entries = records[0].asset_materialization.metadata.items()
    tables = {
        name: [row.data for row in one.records] for name, one in entries if isinstance(one, dg.TableMetadataValue)
    }
    return metadata_of(records[0]) | tables


def checks(cli, asset, name):
    """By partition, whether the check's latest evaluation passed, and what it said."""
    with open_instance(cli.home) as instance:
        key = dg.AssetCheckKey(dg.AssetKey(asset), name)
        history = instance.event_log_storage.get_asset_check_execution_history(key, 1000)
    found = {one.partition: one for one in reversed(history)}
    return {
        key: one.status.name != "PLANNED" and (one.evaluation.passed, one.evaluation.description)
        for key, one in found.items()
    }


def stale(cli):
    """Per asset, the partitions that Dagster shows as stale."""
    graph, found = build_definitions(cli.home).resolve_asset_graph(), {}
    with open_instance(cli.home) as instance:
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        for node in graph.asset_nodes:
            made = instance.get_materialized_partitions(node.key)
            keys = instance.get_dynamic_partitions(node.partitions_def.name) if node.partitions_def else []
            keys = [key for key in keys if key in made] if node.partitions_def else [None]
            found[node.key.path[0]] = [key for key in keys if resolver.get_status(node.key, key).name == "STALE"]
    return {name: keys for name, keys in found.items() if keys}


def age(folder):
    for file in folder.rglob("*"):
        os.utime(file, (time.time() - 600,) * 2)
