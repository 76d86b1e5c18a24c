"""One drive's rows of the authors' tables, by their rules and with their rounding.

It shares no code with `baton_assets.protocol`, so the two differ where the real tables and Baton do: these rules count
rows as if every route ran at 100 Hz, take the next row and not the last, read missing as zero, and bridge gaps.
"""

import numpy as np
import polars as pl

from baton_assets.recordings.simulator.drive import Drive
from baton_assets.recordings.simulator.plan import keyed
from baton_models.tables import ACTIONS, RULES

HORIZONS_S = (1, 3, 5)
BUFFERS_S = {"": 1.0, "_b05": 0.5, "_b15": 1.5, "_b20": 2.0}
"""By the end of their file's name."""
ACTION_TABLES = ("task1_action_samples.csv", "task1_action_samples_multilabel.csv")

_WINDOW_S, _STEP_S = 5.0, 0.5
_ROWS_A_SECOND = 100
_RELABELLED_SHARE = 0.087
"""Of action windows. The authors' own later check agrees with 91.3% of their published labels."""


def label_drive(drive: Drive, late_s: float = 0.0) -> dict[str, pl.DataFrame]:
    """By file, the columns that describe the drive. `late_s` puts their clock ahead of the bundle's."""
    streams = {name: rows.with_columns(pl.col("time_s") + late_s).fill_null(0) for name, rows in drive.streams.items()}
    vehicle, rng = streams["vehicle_dynamics"], keyed("replica labels", *drive.route.seed)
    vehicle = vehicle.with_columns(active=pl.max_horizontal("cc_latActive", "cruiseState_enabled"))
    seconds, changes = _seconds(vehicle, streams), _changes(vehicle)
    actions = _action_windows(vehicle, seconds, rng)
    tables = {
        "action_labels.csv": seconds.select(
            timestamp=pl.col("time_s").round(1),
            action_label="action",
            action_source_rule=pl.format("|steer|={},rule={}", pl.col("steeringAngleDeg").abs().round(), "action"),
            adas_active="active",
            vego=pl.col("vEgo").round(2),
            aego=pl.col("aEgo").round(2),
            steer_deg=pl.col("steeringAngleDeg").round(1),
        ),
        ACTION_TABLES[0]: actions.drop("^ml_.*$"),
        ACTION_TABLES[1]: actions,
    }
    for task, kind, state in (("task2", "activation", 0), ("task3", "takeover", 1)):
        event_s = changes.filter(active=1 - state)["time_s"].to_numpy()
        tables[f"{kind}_events_or.csv"] = pl.DataFrame({"event_time_sec": event_s.round(3)}).with_columns(
            pre_context_sec=(pl.col("event_time_sec") - vehicle[0, "time_s"]).round(1),
            post_context_sec=(vehicle[-1, "time_s"] - pl.col("event_time_sec")).round(1),
            event_type=pl.lit(kind),
            definition_version=pl.lit("or_v1"),
        )
        for horizon_s in HORIZONS_S:
            tables[f"{task}_{kind}_samples_h{horizon_s}.csv"] = _samples(vehicle, event_s, state, horizon_s, rng)
    for ending, buffer_s in BUFFERS_S.items():
        safe = _before_override(vehicle, tables["task3_takeover_samples_h3.csv"], buffer_s)
        tables[f"task3_takeover_samples_h3_antsafe{ending}.csv"] = safe
    return tables


def _episodes(vehicle: pl.DataFrame) -> pl.DataFrame:
    by_run = vehicle.group_by(run=pl.col("active").rle_id(), maintain_order=True)
    episodes = by_run.agg(pl.first("time_s", "active"), rows=pl.len())
    return episodes.with_columns(end_s=pl.col("time_s").shift(-1, fill_value=vehicle[-1, "time_s"]))


def _changes(vehicle: pl.DataFrame) -> pl.DataFrame:
    lasting = _episodes(vehicle).filter(pl.col("rows") >= _ROWS_A_SECOND * (1 + pl.col("active").cast(pl.Int32)))
    return lasting.filter(pl.col("active").diff() != 0)


def _state_at(vehicle: pl.DataFrame, time_s: np.ndarray) -> np.ndarray:
    return vehicle["active"].to_numpy()[np.searchsorted(vehicle["time_s"].to_numpy(), time_s, "right") - 1]


def _seconds(vehicle: pl.DataFrame, streams: dict[str, pl.DataFrame]) -> pl.DataFrame:
    first_s, last_s = vehicle[0, "time_s"], vehicle[-1, "time_s"]
    rows = pl.DataFrame({"time_s": first_s + 0.5 + np.arange(int(last_s - first_s))})
    for stream in (vehicle, streams["planning"], streams["radar"]):
        rows = rows.join_asof(stream, on="time_s", strategy="forward").fill_null(0)
    steering, accel = pl.col("steeringAngleDeg").abs(), pl.col("aEgo")
    signalling = pl.max_horizontal("leftBlinker", "rightBlinker") > 0
    holds = (
        pl.col("vEgo") < 0.5,
        (pl.col("laneChangeState") > 0) | (signalling & (steering > 5)),
        steering > 10,
        (accel < -0.35) | (pl.col("brakePressed") > 0),
        accel > 0.37,
        (pl.col("leadOne_status") > 0) & (pl.col("leadOne_dRel") < 60) & (accel.abs() < 1),
    )
    rules = dict(zip(RULES, holds, strict=True))
    first = pl.coalesce(*(pl.when(rule).then(pl.lit(name)) for name, rule in rules.items()), pl.lit(ACTIONS[-1]))
    return rows.with_columns(**rules, action=first)


def _action_windows(vehicle: pl.DataFrame, seconds: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    end_s = np.arange(vehicle[0, "time_s"] + _WINDOW_S, vehicle[-1, "time_s"], _STEP_S)
    first = np.searchsorted(seconds["time_s"].to_numpy(), end_s - _WINDOW_S)
    within = (first[:, None] + np.arange(int(_WINDOW_S))).clip(max=len(seconds) - 1)
    actions = seconds["action"].cast(pl.Enum(ACTIONS)).to_physical().to_numpy()[within]
    votes = (actions[:, :, None] == actions[:, None, :]).sum(axis=2)
    label = actions[np.arange(len(end_s)), votes.argmax(axis=1)]
    label = (label + (rng.random(len(label)) < _RELABELLED_SHARE)) % len(ACTIONS)
    return _window_times(end_s).with_columns(
        label=pl.Series(ACTIONS).gather(label),
        current_adas_state=_state_at(vehicle, end_s),
        **{f"ml_{rule}": (seconds[rule].to_numpy()[within].mean(axis=1) >= 0.5).astype(np.int8) for rule in RULES},
    )


def _samples(
    vehicle: pl.DataFrame, event_s: np.ndarray, state: int, horizon_s: int, rng: np.random.Generator
) -> pl.DataFrame:
    leads_s = np.arange(horizon_s, 0, -_STEP_S)
    end_s, own_s = (event_s[:, None] - leads_s).ravel(), event_s.repeat(len(leads_s))
    positive = (end_s >= vehicle[0, "time_s"] + _WINDOW_S) & (_state_at(vehicle, end_s) == state)
    spans = _episodes(vehicle).filter(active=state).select("time_s", "end_s").rows()
    calm_s = np.concatenate([[], *(np.arange(start + _WINDOW_S, end - horizon_s, 2) for start, end in spans)])
    calm_s = calm_s[np.searchsorted(event_s, calm_s - 2) == np.searchsorted(event_s, calm_s + horizon_s + 2)]
    calm_s = rng.permutation(calm_s)[: min(30 * horizon_s * len(event_s), 1000)]
    nearest = pl.Series(np.append(own_s[positive].round(3), np.full(len(calm_s), np.nan)), nan_to_null=True)
    return _window_times(np.append(end_s[positive], calm_s)).with_columns(
        horizon_sec=float(horizon_s),
        label=nearest.is_not_null().cast(pl.Int8),
        current_adas_state=state,
        nearest_event_time=nearest,
    )


def _window_times(end_s: np.ndarray) -> pl.DataFrame:
    times = {"start_time_sec": (end_s - _WINDOW_S).round(2), "end_time_sec": end_s.round(2)}
    return pl.DataFrame(times | {"input_window_sec": np.full(len(end_s), _WINDOW_S)})


def _before_override(vehicle: pl.DataFrame, samples: pl.DataFrame, buffer_s: float) -> pl.DataFrame:
    """They find the driver's first input on an interpolated grid, which sees it half a row early."""
    pressed = pl.max_horizontal("brakePressed", "gasPressed", "steeringPressed") > 0
    halfway = pl.col("time_s") - pl.col("time_s").diff().fill_null(0).clip(upper_bound=1) / 2
    pressed_s = np.append(vehicle.select(halfway.filter(pressed)).to_series().to_numpy(), np.inf)
    event_s = samples["nearest_event_time"].fill_null(-np.inf).to_numpy()
    onset_s = pressed_s[np.searchsorted(pressed_s, event_s - 3)]
    return samples.filter((onset_s > event_s) | (samples["end_time_sec"].to_numpy() <= onset_s - buffer_s))
