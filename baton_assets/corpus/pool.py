"""Running per-route work: on this machine's cores or, with BATON_DASK_ADDRESS set, on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

from baton_models.extras import needs_extra

Job = TypeVar("Job")
Result = TypeVar("Result")


def cores() -> int:
    return int(os.environ.get("BATON_WORKERS") or 0) or os.cpu_count() or 1


def spread(work: Callable[[Job], Result], jobs: Sequence[Job], title: str, local: bool = False) -> Iterator[Result]:
    """Each job's result, as it is ready. Workers share the file system with the caller, and never open the ledger."""
    if not jobs:
        return
    with _executor(None if local else os.environ.get("BATON_DASK_ADDRESS")) as executor:
        futures = [executor.submit(work, job) for job in jobs]
        try:
            for future in tqdm(as_completed(futures), title, len(jobs), unit="route", leave=False, disable=None):
                yield future.result()
        finally:
            for future in futures:
                future.cancel()


@contextmanager
def _executor(address: str | None) -> Iterator[Executor]:
    if not address:
        # The readers, Polars and the Numba kernels all release the interpreter lock.
        with ThreadPoolExecutor(cores()) as threads:
            yield threads
        return
    with needs_extra("cluster"):
        from distributed import Client
    with Client(address, set_as_default=False) as client:
        yield client.get_executor(pure=False)
