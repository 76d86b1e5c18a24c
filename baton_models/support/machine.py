"""How much of this machine a fit may use."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import polars as pl

from baton_models.support.cluster import workers_asked_for


@dataclass(frozen=True)
class Share:
    cores: int
    gpu: bool = True
    """Whether a GPU may be used, if there is one."""


_given: ContextVar[Share | None] = ContextVar("share", default=None)


def share() -> Share:
    """The whole machine, or BATON_WORKERS of its cores, unless the caller is inside `limited_to`."""
    return _given.get() or Share(workers_asked_for() or pl.thread_pool_size())


@contextmanager
def limited_to(given: Share) -> Iterator[None]:
    token = _given.set(given)
    try:
        yield
    finally:
        _given.reset(token)


def torch_has_gpu() -> bool:
    return bool(importlib.util.find_spec("torch")) and importlib.import_module("torch").cuda.is_available()
