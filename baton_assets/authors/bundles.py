"""An export's signals, as the CSV bundles that the authors' scripts read beside the tables. GPS stays in the home."""

import json
from pathlib import Path

import polars as pl

from baton_assets.authors.stored import routes_of
from baton_assets.governance.versions import read_plan
from baton_assets.home import Home
from baton_models.channels import STREAMS
from baton_models.errors import BatonError
from baton_models.files import read_table, write_text


def bundle_folder(bundles: Path, their_id: str) -> Path:
    folder = bundles / their_id
    if not folder.resolve().is_relative_to(bundles.resolve()) or folder.resolve() == bundles.resolve():
        raise BatonError(f"the route id {their_id!r} is no path inside {bundles.name}/")
    return folder


def write_bundles(home: Home, version: str, routes: pl.DataFrame, who: pl.DataFrame, bundles: Path) -> None:
    plan = read_plan(home, version)
    assert plan is not None
    revisions = {route.route_id: route for route in routes_of(home, plan)}
    for route, names in zip(routes.to_dicts(), who.to_dicts(), strict=True):
        folder = bundle_folder(bundles, names["route_id"])
        metadata = {
            "dongle_id": names["driver_id"],
            "route_id": names["route_id"],
            "car_model": route["vehicle_model"],
            "total_duration_s": route["duration_s"],
            "initData": {"version": route["software"], "deviceType": route["device_type"]},
        }
        write_text(folder / "metadata.json", json.dumps(metadata, indent=2) + "\n")
        for stream, channels in STREAMS.items():
            rows = read_table(revisions[route["route_id"]].file(stream))
            states = [
                pl.col(channel.name).replace_strict(dict(enumerate(channel.states)), return_dtype=pl.String)
                for channel in channels
                if channel.states
            ]
            if len(rows):
                rows.with_columns(states).write_csv(folder / f"{stream}.csv")
