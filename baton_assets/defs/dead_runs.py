"""A run whose process was killed stays started for good, and would keep its place in the daemon's queue."""

import dagster as dg
import psutil


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.RUN_START):
            pid = entry.get_dagster_event().pid
            if pid and not psutil.pid_exists(pid):
                # Asked again, since it may have ended well in the meantime.
                latest = instance.get_run_by_id(run.run_id)
                if latest and not latest.is_finished:
                    instance.report_run_failed(latest, "Its process is gone. Run it again to do what is missing.")
