"""Overlapping decoding with a model, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, Queue
from threading import Event
from typing import Any, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")
_END = object()


def ordered_map(work: Callable[[In], Out], items: Iterable[In], threads: int) -> Generator[Out, None, None]:
    """Like an executor's `map`, but it takes items only as fast as results are used."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Out]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        for future in running:
            yield future.result()


def read_ahead(sources: Iterable[Iterator[Out]], threads: int, depth: int) -> Generator[Out, None, None]:
    """The sources' items in order, while up to `threads` sources each run up to `depth` items ahead."""
    stop = Event()
    running: deque[tuple[Queue[Any], Future[None]]] = deque()

    def fill(source: Iterator[Out], queue: Queue[Any]) -> None:
        try:
            for item in source:
                queue.put(item)
                if stop.is_set():
                    break
        finally:
            queue.put(_END)

    def drain() -> Iterator[Out]:
        queue, future = running[0]
        while (item := queue.get()) is not _END:
            yield item
        running.popleft()
        future.result()

    with ThreadPoolExecutor(threads) as pool:
        try:
            for source in sources:
                queue: Queue[Any] = Queue(depth)
                running.append((queue, pool.submit(fill, source, queue)))
                if len(running) == threads:
                    yield from drain()
            while running:
                yield from drain()
        finally:
            stop.set()
            for queue, future in running:
                while not future.done():
                    with suppress(Empty):
                        queue.get(timeout=0.01)
