"""Where a network runs, and torch's settings for speed and repeatability there."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from baton_models.support.machine import share

# torch 2.9 reads this once, at its first matrix product, and without it refuses to multiply inside `deterministic`.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

SMALL = 300_000
"""A network with fewer parameters runs on one thread. More gain it nothing, and its weights would depend on them."""


def device() -> torch.device:
    return torch.device("cuda" if share().gpu and torch.cuda.is_available() else "cpu")


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def free_memory() -> None:
    """Give back the GPU memory that torch keeps for later, which trees and other processes can't use."""
    gc.collect()
    torch.cuda.empty_cache()


def half_type() -> torch.dtype | None:
    """The 16-bit type of mixed precision. None on a CPU, which trains in 32 bits."""
    if device().type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


@contextmanager
def threads_for(network: nn.Module) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1 if count_parameters(network) < SMALL else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def tensor_cores() -> Iterator[None]:
    """A GPU then multiplies 32-bit matrices several times faster, to three digits."""
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before


@contextmanager
def deterministic(warn_only: bool = False) -> Iterator[None]:
    """Only kernels that add up in a fixed order, so that a resumed fit ends with the same bytes.

    An operation that has no such kernel is an error, or with `warn_only` a warning. A CPU needs none of this.
    """
    if device().type != "cuda":
        yield
        return
    settings: Any = torch.utils.deterministic
    enabled = torch.are_deterministic_algorithms_enabled()
    lenient = torch.is_deterministic_algorithms_warn_only_enabled()
    filled, settings.fill_uninitialized_memory = settings.fill_uninitialized_memory, False
    torch.use_deterministic_algorithms(True, warn_only=warn_only)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(enabled, warn_only=lenient)
        settings.fill_uninitialized_memory = filled
