"""The quality filter, and what a route covers."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from pydantic import BaseModel

from baton_assets.protocol.resampling import Streams
from baton_assets.protocol.stretches import FLAGS, HAS_FLAG, Stretch, last_rows
from baton_models.schema.channels import CHANNELS
from baton_models.schema.recipe import TOLERANCE_S, Quality

_LONGEST_CLOCK_S = 2**32
"""Beyond this, a Float64 no longer tells microseconds apart."""
_SPAN_S = 2
"""Speed and acceleration are compared over spans of this length."""
_LIKELY_UNITS = {3.6: "vEgo may be in km/h", 2.237: "vEgo may be in mph", 9.81: "aEgo may be in g"}


class Assessment(BaseModel):
    faults: list[str]
    """Why the route is rejected; empty if it is accepted."""
    duration_s: float
    assisted_share: float
    stack: str
    unknown_flag: str | None
    rates_hz: dict[str, float | None]


def assess(
    streams: Streams,
    stretches: list[Stretch],
    vehicle_model: str | None,
    rules: Quality,
    bad_values: Mapping[str, int] | None = None,
) -> Assessment:
    """`bad_values` counts each channel's impossible or unreadable values, which decoding has made null."""
    vehicle = streams["vehicle_dynamics"]
    duration_s = sum(stretch.end_s - stretch.start_s for stretch in stretches)
    assisted_s = sum((s.runs.end_s - s.runs.start_s)[s.runs.active].sum() for s in stretches)
    complete = vehicle.select((pl.col("vEgo").is_not_null() & HAS_FLAG).mean()).item()
    faults = []
    if complete is not None and complete < rules.min_complete_share - 1e-12:
        faults.append(
            f"only {complete:.1%} of vehicle rows have speed and an engagement flag "
            f"({rules.min_complete_share:.0%} needed)"
        )
    if duration_s < rules.min_duration_s - TOLERANCE_S or not stretches:
        faults.append(f"too short: {duration_s:.2f} s of usable vehicle rows ({rules.min_duration_s:g} s needed)")
        if len(stretches) > max(len(vehicle) / 2, 10):
            faults.append("a gap follows most rows: time_s must be in seconds")
    if stretches and max(-stretches[0].start_s, stretches[-1].end_s) > _LONGEST_CLOCK_S:
        faults.append(f"time_s spans {stretches[0].start_s:g} to {stretches[-1].end_s:g}, which can't be seconds")
    if (vehicle_model or "").upper() == "MOCK":
        faults.append("its car is MOCK: openpilot did not recognise it")
    return Assessment(
        faults=[*faults, *_value_faults(streams, bad_values or {}, rules), *_unit_faults(vehicle)],
        duration_s=duration_s,
        assisted_share=min(assisted_s / duration_s, 1) if duration_s else 0,
        stack=_stack(vehicle, stretches),
        unknown_flag=next((flag for flag in FLAGS if vehicle[flag].null_count() == len(vehicle)), None),
        rates_hz={name: _rate(stream) for name, stream in streams.items()},
    )


def _value_faults(streams: Streams, bad_values: Mapping[str, int], rules: Quality) -> list[str]:
    faults = []
    for stream in streams.values():
        for column in stream.drop("time_s"):
            channel, bad = CHANNELS[column.name], bad_values.get(column.name, 0)
            span = f"{channel.low:g} to {channel.high:g}"
            # A state that Baton doesn't know, such as a fork's, is no sign of damage.
            if bad > rules.max_bad_share * len(stream) + 1e-9 and not channel.states:
                faults.append(
                    f"{bad / len(stream):.1%} of {column.name}'s values are unreadable or outside {span} "
                    f"({rules.max_bad_share:.0%} allowed)"
                )
            # Only a route that an earlier Baton decoded, and whose recording is gone, still holds such values.
            elif any(not channel.low <= value <= channel.high for value in _extremes(column)):
                faults.append(f"{column.name} has values outside {span}; ingest its recording again")
    return faults


def _extremes(column: pl.Series) -> list[float]:
    return [value for value in (column.min(), column.max()) if isinstance(value, int | float)]


def _unit_faults(vehicle: pl.DataFrame) -> list[str]:
    """A wrong unit shows where speed and acceleration move together, but at another ratio than 1."""
    time_s, speed, acceleration = (vehicle[name].to_numpy() for name in ("time_s", "vEgo", "aEgo"))
    starts = np.flatnonzero(np.diff(time_s // _SPAN_S, prepend=np.nan) != 0)
    if len(starts) < 2:
        return []
    mean = np.add.reduceat(acceleration, starts, dtype=np.float64)[:-1] / np.diff(starts)
    seconds = np.diff(time_s[starts])
    ratios = np.diff(speed[starts]) / seconds / np.where((np.abs(mean) > 0.1) & (seconds < 2 * _SPAN_S), mean, np.nan)
    ratios = ratios[~np.isnan(ratios)]
    if len(ratios) < 5:
        return []
    ratio = float(np.median(ratios))
    is_steady = np.mean(np.abs(ratios - ratio) < 0.25 * ratio) >= 0.7
    if not is_steady or not (ratio > 1.5 or 0.2 < ratio < 0.5):
        return []
    hints = [f": {hint}" for factor, hint in _LIKELY_UNITS.items() if abs(ratio / factor - 1) < 0.15]
    return [f"a wrong unit: vEgo (m/s) changes {ratio:.1f} times as fast as aEgo (m/s²) says{''.join(hints)}"]


def _rate(stream: pl.DataFrame) -> float | None:
    """From the usual step between rows, so gaps don't count. Null if the stream holds no value."""
    if all(column.null_count() == len(stream) for column in stream.drop("time_s")):
        return None
    pauses = np.diff(stream["time_s"].head(20_000).to_numpy())
    pauses = pauses[pauses > TOLERANCE_S]
    return round(1 / float(np.median(pauses)), 1) if len(pauses) else 0.0


def _stack(vehicle: pl.DataFrame, stretches: list[Stretch]) -> str:
    if not any(stretch.runs.active.any() for stretch in stretches):
        return "never_assisted"
    if not any(stretch.lateral.any() for stretch in stretches):
        return "stock"
    cruising_s = np.concatenate([stretch.time_s[stretch.longitudinal] for stretch in stretches])
    # A thousand instants, evenly spread over the cruising time, settle which controller held the speed.
    rows = last_rows(vehicle["time_s"].to_numpy(), cruising_s[:: len(cruising_s) // 1000 + 1])
    controlled = (vehicle["cs_longControlState"].gather(rows) > 0).sum()
    return "openpilot_both" if 2 * controlled > len(rows) else "openpilot_steering"
