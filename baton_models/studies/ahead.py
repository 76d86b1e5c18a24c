"""Fitting a quick study's runs side by side. A small network uses one core, where a full-size one uses them all."""

import contextlib
import threading
from collections.abc import Iterable
from concurrent.futures import as_completed
from pathlib import Path

import loky
import polars as pl
from tqdm import tqdm

from baton_models import runs
from baton_models.spec import RunSpec
from baton_models.support.errors import BatonError
from baton_models.training.run_folder import RunFolder

MAX_WORKERS = 4
"""Each holds torch and a run's inputs."""
MIN_RUNS = 8
"""Fewer don't repay the workers' start."""


def fit_ahead(folder: Path, specs: Iterable[RunSpec], guard: runs.Guard) -> None:
    """Train and score new quick runs, if that pays. A run that is not there afterwards is the caller's to try."""
    new = [spec for spec in dict.fromkeys(specs) if spec.quick and not RunFolder(folder, spec).record()]
    workers = min(pl.thread_pool_size(), MAX_WORKERS)
    if workers < 2 or len(new) < MIN_RUNS:
        return
    # With the time-out, the workers of a command that was killed end by themselves. Loading torch is no leak.
    pool = loky.ProcessPoolExecutor(workers, timeout=10, initializer=_start, env={"LOKY_MAX_MEMORY_LEAK_SIZE": "8e9"})
    try:
        # A worker may be killed for its memory. One run at a time may still fit.
        with contextlib.suppress(loky.BrokenProcessPool):
            for done in as_completed([pool.submit(_fit, folder, spec, guard) for spec in new]):
                with guard():
                    done.result()
    finally:
        pool.shutdown(kill_workers=True)


def _start() -> None:
    """tqdm's own lock is a semaphore, of which Python warns when its worker is killed."""
    tqdm.set_lock(threading.RLock())


def _fit(folder: Path, spec: RunSpec, guard: runs.Guard) -> None:
    with contextlib.suppress(BatonError):
        runs.train(folder, spec, guard)
        runs.score(folder, spec, guard)
