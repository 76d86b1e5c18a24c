"""Compiling the layers that training on a GPU spends its time in.

Compiling a whole network takes about as long as training it. Its layers repeat, so compiling those is far quicker.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])

_active = ContextVar("fusing", default=False)


def fused(function: Function) -> Function:
    """Inside `fusing()`, the function runs through `torch.compile`. Anywhere else it runs as written."""
    compiled = cache(lambda: torch.compile(function, dynamic=False))

    @wraps(function)
    def either(*arguments: Any, **keywords: Any) -> Any:
        return (compiled() if _active.get() else function)(*arguments, **keywords)

    return cast(Function, either)


@contextmanager
def fusing() -> Iterator[None]:
    token = _active.set(True)
    try:
        # Past the limit a layer would run uncompiled, and its result would depend on what the process did before.
        # Where nothing can be compiled, as without a C compiler, torch warns and runs the layer as written.
        with torch._dynamo.config.patch(recompile_limit=9999, accumulated_recompile_limit=9999, suppress_errors=True):
            yield
    finally:
        _active.reset(token)
