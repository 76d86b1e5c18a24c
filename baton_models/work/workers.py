"""Where tasks run: in processes on this machine or, with BATON_DASK_ADDRESS set, on the workers of a Dask cluster."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import loky
from tqdm import tqdm

from baton_models.support.cluster import cluster_client
from baton_models.support.machine import Share, share, torch_has_gpu
from baton_models.trees import boosting
from baton_models.work.planning import Hardware

MIN_CPU_PROCESSES, CORES_A_PROCESS = 4, 4
"""A task seldom keeps all cores busy, so several run at once. Each holds its inputs in memory."""
GPU_PROCESSES = 2
"""One reads its inputs while the other trains."""
_SETTINGS = {
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",  # loky would take torch and a run's inputs for a leak
    "OMP_WAIT_POLICY": "PASSIVE",  # the processes share the cores, so none may spin on one
}


@dataclass(frozen=True)
class Worker:
    """It takes one task at a time."""

    name: str
    share: Share


class Crew(Protocol):
    @property
    def hardware(self) -> Hardware: ...

    def workers(self) -> list[Worker]:
        """Those that are alive now."""

    def submit(self, worker: Worker, work: Callable[..., Any], *arguments: Any) -> Future[Any]: ...


@contextmanager
def open_crew(look_for_gpu: bool = True) -> Iterator[Crew]:
    """Looking for a GPU takes seconds, which quick runs have no use for."""
    with cluster_client() as client:
        if client:
            yield Cluster(client, look_for_gpu)
        else:
            with closing(Processes(look_for_gpu and share().gpu and has_gpu())) as processes:
                yield processes


def has_gpu() -> bool:
    """For trees or for networks."""
    return boosting.has_gpu() or torch_has_gpu()


class Processes:
    """Each starts with its first task, and anew if it dies."""

    def __init__(self, gpu: bool) -> None:
        cores = share().cores
        self.hardware = Hardware(cores, int(gpu))
        on_cpu = min(cores, max(MIN_CPU_PROCESSES, cores // CORES_A_PROCESS))
        kinds = [True] * GPU_PROCESSES * gpu + [False] * on_cpu
        self._workers = [Worker(str(number), Share(cores, gpu)) for number, gpu in enumerate(kinds)]
        self._pools: dict[Worker, tuple[loky.ProcessPoolExecutor, Future[Any]]] = {}

    def workers(self) -> list[Worker]:
        return self._workers

    def submit(self, worker: Worker, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        pool, last = self._pools.get(worker, (None, None))
        if not pool or not last or isinstance(last.exception(), loky.BrokenProcessPool):
            pool = loky.ProcessPoolExecutor(1, initializer=_start, env=_SETTINGS)
        self._pools[worker] = pool, (future := pool.submit(work, *arguments))
        return future

    def close(self) -> None:
        for pool, _ in self._pools.values():
            pool.shutdown(kill_workers=True)


def _start() -> None:
    # tqdm's own lock is a semaphore, of which Python warns when its process is killed.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A command that was killed must not leave hours of training behind."""
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


class Cluster:
    """A worker has a GPU if it sees one, or if it was started with `--resources GPU=1`."""

    def __init__(self, client: Any, look_for_gpu: bool) -> None:
        self._client, self._look_for_gpu = client, look_for_gpu
        self._known: dict[str, Worker] = {}

    @property
    def hardware(self) -> Hardware:
        shares = [worker.share for worker in self.workers()] or [Share(1, False)]
        return Hardware(sum(one.cores for one in shares), sum(one.gpu for one in shares), len(shares))

    def workers(self) -> list[Worker]:
        alive = self._client.scheduler_info(n_workers=-1)["workers"]
        if new := [address for address in alive if address not in self._known]:
            for address, seen in self._client.run(
                _sees_gpu, self._look_for_gpu, workers=new, on_error="ignore"
            ).items():
                about = alive[address]
                self._known[address] = Worker(address, Share(about["nthreads"], seen or "GPU" in about["resources"]))
        return [self._known[address] for address in alive if address in self._known]

    def submit(self, worker: Worker, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._client.get_executor(pure=False, workers=[worker.name]).submit(work, *arguments)


async def _sees_gpu(look: bool) -> bool:
    """In a thread, so that the worker goes on answering while it imports torch."""
    return look and await asyncio.to_thread(has_gpu)
