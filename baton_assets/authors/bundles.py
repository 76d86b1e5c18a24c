"""An export's signals, as the CSV bundles that the authors' scripts read beside the tables. GPS stays in the home."""

import json
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_models.schema.channels import STREAMS
from baton_models.support.errors import BatonError
from baton_models.support.files import read_table, write_text


def bundle_folder(bundles: Path, their_id: str) -> Path:
    folder = bundles / their_id
    if not folder.resolve().is_relative_to(bundles.resolve()) or folder.resolve() == bundles.resolve():
        raise BatonError(f"the route id {their_id!r} is no path inside {bundles.name}/")
    return folder


def unshifted(column: str, shift_s: pl.Expr) -> pl.Expr:
    return pl.when(shift_s == 0).then(column).otherwise(pl.col(column) + shift_s)


def write_bundles(decoded: Mapping[str, DecodedRoute], routes: pl.DataFrame, who: pl.DataFrame, bundles: Path) -> None:
    """Times get their route's `shift_s` back."""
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
            rows = read_table(decoded[route["route_id"]].file(stream))
            states = [
                pl.col(channel.name).replace_strict(dict(enumerate(channel.states)), return_dtype=pl.String)
                for channel in channels
                if channel.states
            ]
            if len(rows):
                rows.with_columns(*states, unshifted("time_s", pl.lit(names["shift_s"]))).write_csv(
                    folder / f"{stream}.csv"
                )
