"""One simulated drive in memory: the five streams at their native rates, and the truth behind them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from baton_assets.recordings.simulator.cabin import simulate_cabin
from baton_assets.recordings.simulator.channels import Curves, State, actual_speed, simulate_channels
from baton_assets.recordings.simulator.control import simulate_control
from baton_assets.recordings.simulator.curves import HZ, ahead, pulses, step_at, trailing, wander
from baton_assets.recordings.simulator.plan import THINNED_HZ, Route, keyed
from baton_assets.recordings.simulator.road import follow, simulate_road
from baton_models.schema.channels import STREAMS, Channel
from baton_models.tables import TABLES

_METRES_PER_DEGREE = 111_320.0
_NOISE = (
    {"vEgo": 0.01, "aEgo": 0.04, "steeringAngleDeg": 0.05, "steeringTorque": 3.0}
    | {channel.name: 0.01 for channel in STREAMS["driver_state"]}
    | {channel.name: 0.1 if channel.name.startswith("accel") else 0.003 for channel in STREAMS["imu"]}
)
_DECIMALS = {"1/m": 6, "rad/s": 4}


@dataclass(frozen=True)
class Drive:
    route: Route
    streams: dict[str, pl.DataFrame]
    """All five, in the schemas of `TABLES`. One that the route lacks has no rows."""
    gps: pl.DataFrame
    """time_s, latitude, longitude, speed and bearingDeg, once a second, on the open Atlantic."""
    forecast: pl.DataFrame
    """What openpilot's model would have expected, in the schema of `TABLES`."""
    state: State
    recorded: np.ndarray
    """False at the steps that fall in a gap."""


def simulate_drive(route: Route) -> Drive:
    road = simulate_road(route)
    control = simulate_control(route, road)
    cabin = simulate_cabin(route, control)
    speed = actual_speed(road, cabin)
    state = State(road, control, cabin, speed, np.where(road.has_lead, follow(speed, road.headway_s)[0], np.inf))

    rng = keyed("sampling", *route.seed)
    gaps = route.duration_s * rng.uniform(0.2, 0.8, route.gaps)
    recorded = pulses(len(speed), gaps, rng.uniform(3, 15, route.gaps)) == 0
    curves = simulate_channels(route, state)
    times = {name: _times(route, name, recorded) for name in (*STREAMS, "gps")}
    streams = {name: _stream(route, name, times[name], curves) for name in STREAMS}
    if route.fault == "no_speed":
        early = pl.col("time_s") < route.duration_s / 5
        streams["vehicle_dynamics"] = streams["vehicle_dynamics"].with_columns(pl.when(early).then("vEgo"))
    return Drive(
        route, streams, _gps(state, times["gps"], rng), _forecast(state, times["planning"], rng), state, recorded
    )


def stream_hz(route: Route, name: str) -> int:
    if name == "gps":
        return 1
    if route.vehicle_hz <= THINNED_HZ:
        return route.vehicle_hz if name == "vehicle_dynamics" else 4
    return route.vehicle_hz if name in ("vehicle_dynamics", "imu") else 20


def _times(route: Route, name: str, recorded: np.ndarray) -> np.ndarray:
    """Rows come a little late, as logged ones do. The first vehicle row is time 0."""
    hz = stream_hz(route, name)
    rows = 0 if name in route.missing else round(route.duration_s * hz)
    times = np.round(np.arange(rows) / hz + keyed(f"{name} clock", *route.seed).uniform(0.0001, 0.002, rows), 4)
    if name == "vehicle_dynamics":
        times[:1] = 0.0
    return times[recorded[step_at(times, len(recorded))]]


def _stream(route: Route, name: str, times: np.ndarray, curves: Curves) -> pl.DataFrame:
    rng = keyed(name, *route.seed)
    step = step_at(times, len(curves["vEgo"]) - 1)
    share = times * HZ - step

    def sample(channel: Channel) -> pl.Series:
        curve = curves[channel.name]
        if channel.name in route.driver.retired:
            return pl.repeat(None, len(times), dtype=pl.Float32, eager=True)
        if channel.discrete:
            return pl.Series(curve[step].astype(np.int8))
        # A pedal or a lead appears at the same instant as its flag, so those hold their value through a step.
        held = channel.name in ("gas", "brake") or name == "radar"
        values = curve[step] if held else curve[step] + np.diff(curve)[step] * share
        if channel.name in _NOISE:
            values += _NOISE[channel.name] * rng.standard_normal(len(times), np.float32)
        low = 0 if channel.name == "vEgo" else channel.low
        rounded = np.round(np.clip(values, low, channel.high), _DECIMALS.get(channel.unit, 3))
        if name == "radar":
            rounded[~curves[channel.name.partition("_")[0] + "_status"][step]] = np.nan
        return pl.Series((rounded + 0.0).astype(np.float32), nan_to_null=True)

    return pl.DataFrame({"time_s": times} | {channel.name: sample(channel) for channel in STREAMS[name]})


def _gps(state: State, times: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    bearing = rng.uniform(0, 2 * np.pi) - np.cumsum(state.road.curvature * state.speed) / HZ
    degrees = state.speed / HZ / _METRES_PER_DEGREE
    step = step_at(times, len(bearing))
    return pl.DataFrame(
        {
            "time_s": times,
            "latitude": np.round(rng.uniform(5, 6) + np.cumsum(degrees * np.cos(bearing))[step], 7),
            "longitude": np.round(rng.uniform(-31, -30) + np.cumsum(degrees * np.sin(bearing))[step], 7),
            "speed": np.round(state.speed[step], 2),
            "bearingDeg": np.round(np.degrees(bearing[step]), 1) % 360,
        }
    )


def _forecast(state: State, times: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    """A rough reading of the road ahead, which knows nothing of the driver."""
    steps = len(state.speed)
    logit = np.log(0.05 + ahead(trailing(state.control.demand, 3), 3)) - 2
    columns = {
        name: np.round(1 / (1 + np.exp(-logit - wander(rng, steps, 3)))[step_at(times, steps)], 4)
        for name in TABLES["forecast"].schema.names()[1:]
    }
    return TABLES["forecast"].conform(pl.DataFrame({"time_s": times} | columns))
