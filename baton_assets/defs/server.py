"""Serving Dagster's UI and its daemon, and ending them with every run that they started."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import dagster as dg
import psutil

from baton_assets.defs.launch import dagster_home, open_instance
from baton_assets.defs.liveness import RUNNING, fail_dead_runs
from baton_assets.home.folder import Home
from baton_models.support.errors import BatonError

LOOPBACK = "127.0.0.1"
_PATIENCE_S = 20
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(home: Home, port: int) -> None:
    """Until Ctrl-C, SIGTERM or the terminal's end."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise BatonError(f"port {port} can't be used ({cause}): choose another with --port") from None
    with open_instance(home) as instance:
        # Dagster gives up on a tick after a minute, and the first look into large archives takes longer.
        patient = {f"DAGSTER_{kind}_GRPC_TIMEOUT_SECONDS": "3600" for kind in ("SCHEDULE", "SENSOR")}
        settings = patient | os.environ | {"BATON_HOME": str(home.path), "PWD": str(dagster_home(home))}
        command = f"-W ignore -m dagster dev -m baton_assets.defs.location -h {LOOPBACK} -p {port} --log-level warning"
        print(f"Baton's UI for {home.path} will be at http://{LOOPBACK}:{port}", flush=True)
        for stop in _STOPS:
            signal.signal(stop, signal.default_int_handler)
        # From there Dagster finds no .env or dagster.yaml that belongs to something else.
        server = subprocess.Popen([sys.executable, *command.split()], cwd=dagster_home(home), env=settings)
        try:
            raise BatonError(f"Dagster has stopped, with exit code {server.wait()}")
        except KeyboardInterrupt:
            for stop in _STOPS:
                signal.signal(stop, signal.SIG_IGN)
            _end(instance, server)
            fail_dead_runs(home, instance)


def _end(instance: dg.DagsterInstance, server: subprocess.Popen[bytes]) -> None:
    started = psutil.Process().children(recursive=True)
    for run in _own_runs(instance):
        with suppress(dg.DagsterError):
            instance.run_launcher.terminate(run.run_id)
    server.terminate()
    deadline = time.monotonic() + _PATIENCE_S
    while (server.poll() is None or _own_runs(instance)) and time.monotonic() < deadline:
        time.sleep(0.2)
    # The code servers would wait for their clients, and a run that is deep in a library hears no signal.
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for one in (*process.children(recursive=True), process):
                one.kill()
    psutil.wait_procs(started, 2)


def _own_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """A command's run has no code server, and is not the UI's to end."""
    return [run for run in instance.get_runs(dg.RunsFilter(statuses=RUNNING)) if ".dagster/grpc_info" in run.tags]
