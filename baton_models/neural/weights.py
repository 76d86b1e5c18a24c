"""Weights and checkpoints as safetensors bytes, which load without running code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from baton_models.support.errors import BatonError

State = dict[str, Tensor]


def state_of(network: nn.Module) -> State:
    """A copy, which later training leaves alone."""
    return {name: value.detach().clone() for name, value in network.state_dict().items()}


def to_bytes(state: State) -> bytes:
    return safetensors.torch.save({name: value.cpu().contiguous() for name, value in state.items()})


def from_bytes(content: bytes) -> State:
    try:
        return safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise BatonError(f"stored weights are damaged ({error}): delete their run's folder and train again") from None


def load(network: nn.Module, state: State) -> None:
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()[:200]
        raise BatonError(f"stored weights don't fit the network ({cause}): delete their run's folder") from None


def pack(network: nn.Module, best: State, optimiser: torch.optim.Optimizer, record: Any) -> bytes:
    """All that training needs to go on. `record` is any JSON value."""
    parts = {"network": state_of(network), "best": best, **optimiser.state_dict()["state"]}
    flat = {f"{part}/{name}": value for part, state in parts.items() for name, value in state.items()}
    return to_bytes(flat | {"record/json": torch.tensor(list(json.dumps(record).encode()), dtype=torch.uint8)})


def unpack(content: bytes, network: nn.Module, optimiser: torch.optim.Optimizer) -> tuple[State, Any]:
    """Restore the network and the optimiser, and give the best weights and the record."""
    parts: dict[str, State] = {}
    for key, value in from_bytes(content).items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = value
    load(network, parts["network"])
    moments = {int(part): state for part, state in parts.items() if part.isdigit()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return parts["best"], json.loads(parts["record"]["json"].numpy().tobytes())


@contextmanager
def restored_afterwards(network: nn.Module, optimiser: torch.optim.Optimizer) -> Iterator[None]:
    """Undo the steps taken inside. Every tensor stays where it is in memory, as a CUDA graph needs."""
    before = state_of(network)
    moments = {id(value): value.clone() for state in optimiser.state.values() for value in state.values()}
    yield
    load(network, before)
    for value in (value for state in optimiser.state.values() for value in state.values()):
        value.copy_(moments[id(value)]) if id(value) in moments else value.zero_()
