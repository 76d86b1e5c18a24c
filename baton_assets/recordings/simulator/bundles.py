"""A drive as one of the authors' CSV bundles."""

import json
from pathlib import Path

import polars as pl

from baton_assets.recordings.simulator.drive import Drive
from baton_assets.recordings.simulator.layout import segments
from baton_assets.recordings.simulator.plan import DEVICE_TYPE, Route, keyed
from baton_models.schema.channels import CHANNELS

# The real files hold more than the protocol reads.
_EXTRA_COLUMNS = {
    "vehicle_dynamics": {"standstill": (pl.col("vEgo") < 0.1).cast(pl.Int8), "gearShifter": pl.lit("drive")},
    "planning": {"frameId": pl.int_range(pl.len())},
    "radar": {"leadOne_radar": pl.col("leadOne_status")},
}


def write_bundle(drive: Drive, folder: Path, forecast: bool = False, always_metadata: bool = False) -> None:
    route = drive.route
    rng = keyed("bundle", *route.seed)
    flag_type = (pl.Int8, pl.Float32, pl.Boolean)[rng.integers(3)]
    # As in openpilot, the figures of a lead that is not tracked are zero.
    streams = drive.streams | {"radar": drive.streams["radar"].fill_null(0)}
    tables = {name: _spelled(name, frame, flag_type) for name, frame in streams.items()}
    tables |= {"gps": drive.gps, "localization": _localization(drive.gps)}
    if forecast:
        tables["forecast"] = drive.forecast
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in tables.items():
        if frame.height:
            frame.write_csv(folder / f"{name}.csv")
    # Without it, the car is known from the path, which in the sample set names none.
    if rng.random() < 0.8 or route.driver.numbered or always_metadata:
        (folder / "metadata.json").write_text(json.dumps(_metadata(route), indent=2), encoding="utf-8")


def _spelled(stream: str, frame: pl.DataFrame, flag_type: type[pl.DataType]) -> pl.DataFrame:
    """States as text, and flags as 0/1, 0.0/1.0 or True/False."""

    def spell(name: str) -> pl.Expr:
        column, states = pl.col(name), CHANNELS[name].states
        if states or flag_type == pl.Boolean:
            return column.replace_strict(dict(enumerate(states or ("False", "True"))), return_dtype=pl.String)
        return column.cast(flag_type)

    extras = _EXTRA_COLUMNS.get(stream, {})
    return frame.with_columns(*(spell(name) for name in frame.columns[1:] if CHANNELS[name].discrete), **extras)


def _localization(gps: pl.DataFrame) -> pl.DataFrame:
    bearing = pl.col("bearingDeg").radians()
    return gps.select(
        "time_s",
        velocity_north=(pl.col("speed") * bearing.cos()).round(2),
        velocity_east=(pl.col("speed") * bearing.sin()).round(2),
        yaw=bearing.round(3),
    )


def _metadata(route: Route) -> dict[str, object]:
    return {
        "dongle_id": route.driver.device,
        "route_id": route.name,
        "car_model": route.car,
        "total_duration_s": route.duration_s,
        "n_segments": segments(route),
        "initData": {"version": route.driver.software, "deviceType": DEVICE_TYPE},
    }
