"""Which CAN messages each vehicle channel is computed from, found by running the car's interface on made-up values.

An interface reads a message that never came as zeros, and says "not pressed" or "not engaged". Knowing what feeds a
channel lets Baton say null instead, with no table of makes.
"""

import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np
from opendbc.car.carlog import carlog

from baton_assets.recordings.can.car import Car

CHANNELS = (
    *("vEgo", "aEgo", "steeringAngleDeg", "steeringTorque", "brake"),
    *("steeringPressed", "gasPressed", "brakePressed", "cruiseState_enabled", "leftBlinker", "rightBlinker"),
)
read_channels = attrgetter(*(name.replace("_", ".") for name in CHANNELS))

Feed = tuple[Any, int]
"""One of the interface's parsers, by its key, and the address of a message that it reads."""
Script = list[dict[Feed, dict[str, float]]]

_FEEDS: dict[str, dict[str, set[Feed]]] = {}
"""By the car's parameters. Finding them takes as long as replaying ten seconds."""
_DRAWS = 48
_HELD_STEPS = 12
"""Some flags are set only once their cause has lasted."""


@contextmanager
def quiet() -> Iterator[None]:
    """opendbc logs each bad frame to the terminal; Baton counts them instead."""
    level = carlog.level
    carlog.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        carlog.setLevel(level)


def listening(car: Car) -> Any:
    """A fresh interface. Its parsers take up a message only once it has been asked for."""
    interface = car.interface()
    interface.update([])
    return interface


def given_channels(car: Car) -> tuple[str, ...]:
    """The channels that the car's interface fills."""
    with quiet():
        parsers = listening(car).can_parsers
        outputs = _run(car, parsers, _script(parsers), None)
    return tuple(name for name, column in zip(CHANNELS, outputs.T, strict=True) if np.nanmax(np.abs(column)) > 0)


def channel_feeds(car: Car) -> dict[str, set[Feed]]:
    """A channel's feeds are the messages whose absence changes it. With none, the car doesn't give it."""
    if (variant := str(car.params)) not in _FEEDS:
        _FEEDS[variant] = _find_feeds(car)
    return _FEEDS[variant]


def _find_feeds(car: Car) -> dict[str, set[Feed]]:
    feeds: dict[str, set[Feed]] = {name: set() for name in CHANNELS}
    with quiet():
        parsers = listening(car).can_parsers
        script = _script(parsers)
        outputs = _run(car, parsers, script, None)
        for feed in script[0]:
            differs = np.abs(_run(car, parsers, script, feed) - outputs) > 0
            for channel in np.flatnonzero(differs.any(axis=0)):
                feeds[CHANNELS[channel]].add(feed)
    return feeds


def _script(parsers: dict[Any, Any]) -> Script:
    """Every signal's value at each step: first held at its extremes, then drawn with an eye to small enums."""
    generator = random.Random(0)

    def draw(signal: Any) -> int:
        return generator.choice((0, 0, 1, generator.randrange(4), generator.randrange(9), generator.getrandbits(16)))

    def step(raw_of: Any) -> dict[Feed, dict[str, float]]:
        return {
            (key, address): {
                signal.name: raw_of(signal) % 2 ** (signal.size - signal.is_signed) * signal.factor + signal.offset
                for signal in state.signals
            }
            for key, parser in parsers.items()
            for address, state in parser.message_states.items()
        }

    # Each small value comes once for all signals together, so that no state of an enum is left to chance.
    uniform = [step(lambda _, raw=raw: raw) for raw in range(9)]
    return [*uniform, *(step(draw) for _ in range(_DRAWS)), *[step(lambda _: -1)] * _HELD_STEPS]


def _run(car: Car, parsers: dict[Any, Any], script: Script, absent: Feed | None) -> np.ndarray:
    state, outputs = car.state(), np.full((len(script), len(CHANNELS)), np.nan)
    for at, step in enumerate(script):
        for (key, address), values in step.items():
            shown = dict.fromkeys(values, 0.0) if (key, address) == absent else values
            parsers[key].vl[address].update(shown)
        outputs[at] = read_channels(state.update(parsers))
    return outputs
