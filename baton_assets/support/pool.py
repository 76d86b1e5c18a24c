"""Running per-route work: on this machine's cores or, with BATON_DASK_ADDRESS set, on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Literal, TypeVar

import loky
from tqdm import tqdm

from baton_assets.support.garbage_collector import collect_seldom
from baton_models.support.cluster import cluster_client, workers_asked_for
from baton_models.support.errors import BatonError

Job = TypeVar("Job")
Result = TypeVar("Result")
Where = Literal["here", "threads", "processes"]

_WORTH_PROCESSES = 80
"""Processes take two seconds to start. Over this many routes, threads lose more in waiting for the interpreter."""
_WORKER_SETTINGS = {
    "POLARS_MAX_THREADS": "1",
    # Polars' allocator and glibc's keep freed memory for the next route, which spares it the page faults.
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000",
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


def cores() -> int:
    return workers_asked_for() or loky.cpu_count()


def spread(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    title: str,
    on: Where = "threads",
    workers: list[str] | None = None,
) -> Iterator[Result]:
    """Each job's result, as it is ready. Workers share the file system with the caller, and never open the ledger.

    A cluster, if one is set, takes all work but that which must stay `here`. `workers` names those of its
    workers that may.
    """
    if not jobs:
        return
    with _executor(on, len(jobs), workers) as executor:
        futures = [executor.submit(work, job) for job in jobs]
        try:
            for future in tqdm(as_completed(futures), title, len(jobs), unit="route", leave=False, disable=None):
                yield result_of(future)
        finally:
            for future in futures:
                future.cancel()


def result_of(future: Future[Result]) -> Result:
    try:
        return future.result()
    except BrokenExecutor:
        raise BatonError("a worker died, perhaps for lack of memory: run it again with a lower BATON_WORKERS") from None


@contextmanager
def _executor(on: Where, jobs: int, workers: list[str] | None) -> Iterator[Executor]:
    if on != "here" and os.environ.get("BATON_DASK_ADDRESS"):
        with cluster_client() as client:
            yield client.get_executor(pure=False, workers=workers)
    elif on == "processes" and cores() > 1 and jobs >= max(_WORTH_PROCESSES, cores()):
        # With the time-out, the workers of a command that was killed end by themselves.
        with loky.ProcessPoolExecutor(
            cores(), timeout=10, initializer=collect_seldom, env=_WORKER_SETTINGS
        ) as processes:
            yield processes
    else:
        with ThreadPoolExecutor(cores()) as threads:
            yield threads
