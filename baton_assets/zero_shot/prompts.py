"""The one prompt of each task. A message is a list of texts and of frames."""

from typing import NamedTuple

import numpy as np
import polars as pl

from baton_assets.zero_shot.request import INPUTS
from baton_models import Benchmark
from baton_models.schema.recipe import Recipe

FRAME_SHARES = (0.1, 0.5, 0.9)
"""Where in the window the frames lie: at 0.5, 2.5 and 4.5 s of 5."""

_VIEWS = {"road": "The road ahead of a car", "cabin": "The driver of the car"}
_PROBABILITY = "Answer with one number from 0.0 to 1.0, and nothing else."
QUESTIONS = {
    "action": (
        "What was the car mostly doing in this clip? The choices are Stopped, LaneChange, Turning, Braking, "
        "Accelerating, CarFollowing (keeping behind another vehicle) and Cruising (steady on a free road). "
        "Answer with one of these words, and nothing else."
    ),
    "handover": (
        "The driver is driving by hand. What is the probability that the driver switches the driving assistance on "
        "within {horizon_s:g} seconds after the clip ends? " + _PROBABILITY
    ),
    "takeover": (
        "The driving assistance is on. What is the probability that the driver has to or chooses to take back control "
        "within {horizon_s:g} seconds after the clip ends? " + _PROBABILITY
    ),
}


class Shot(NamedTuple):
    """Stands for a frame until it is decoded."""

    camera: str
    time_s: float


def template(window: dict, inputs: str, signals: str, length_s: float) -> list[str | Shot]:
    """The message about one window. `signals` is used by the input `full` alone."""
    offsets_s = [share * length_s for share in FRAME_SHARES]
    when = ", ".join(f"{offset_s:g}" for offset_s in offsets_s)
    parts: list[str | Shot] = []
    for camera in INPUTS[inputs]:
        parts.append(f"{_VIEWS[camera]}, at {when} s of a {length_s:g} s clip:")
        parts += [Shot(camera, window["end_s"] - length_s + offset_s) for offset_s in offsets_s]
    question = QUESTIONS[window["task"]].format(horizon_s=window.get("horizon_s"))
    return [*parts, f"{signals}\n{question}" if inputs == "full" else question]


def signal_texts(bench: Benchmark, windows: pl.DataFrame) -> list[str]:
    """Speed, steering, pedals and lead distance, at the frames' instants and at each window's last grid point."""
    channels = bench.channels(windows["task"][0])
    return [_signal_text(values, channels, bench.info.recipe) for values in bench.signals(windows)]


def _signal_text(values: np.ndarray, channels: list[str], recipe: Recipe) -> str:
    lines = ["The car's signals:"]
    for point in (*(round(share * len(values)) for share in FRAME_SHARES), len(values) - 1):
        now = dict(zip(channels, values[point].tolist(), strict=True))
        lead = "none" if now["leadOne_status"] == 0 else _number(now["leadOne_dRel"], "m")
        lines.append(
            f"At {point / recipe.signals.grid_hz:.1f} s: speed {_number(3.6 * now['vEgo'], 'km/h')}, "
            f"steering {_number(now['steeringAngleDeg'], 'degrees')} (left is positive), "
            f"accelerator {_pedal(now['gasPressed'])}, brake {_pedal(now['brakePressed'])}, vehicle ahead {lead}."
        )
    return "\n".join(lines)


def _number(value: float, unit: str) -> str:
    return "unknown" if np.isnan(value) else f"{round(value)} {unit}"


def _pedal(pressed: float) -> str:
    return "unknown" if np.isnan(pressed) else "pressed" if pressed else "released"
