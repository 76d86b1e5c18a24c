"""A run whose process was killed stays under way for good, and would hold up the daemon's next one."""

import time

import dagster as dg
import psutil

_UNFINISHED = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        if _is_dead(instance, record):
            # Asked again, since it may have ended well in the meantime.
            run = instance.get_run_by_id(record.dagster_run.run_id)
            if run and not run.is_finished:
                instance.report_run_failed(run, "Its process is gone. Run it again to do what is missing.")


def _is_dead(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    starts = instance.all_logs(record.dagster_run.run_id, of_type=dg.DagsterEventType.RUN_START)
    if not starts:
        return time.time() - record.update_timestamp.timestamp() > instance.run_monitoring_start_timeout_seconds
    try:
        process = psutil.Process(starts[-1].get_dagster_event().pid)
        # After a restart of the machine, another process may have its number.
        return process.create_time() > starts[-1].timestamp + 1 or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
