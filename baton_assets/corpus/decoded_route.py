"""One decoding of a route: its decoded files, which never change, and the tables derived from them on demand.

routes/ROUTE_ID/DECODING/STREAM.parquet, …          what the reader wrote
routes/ROUTE_ID/DECODING/facts.json, source.json
routes/ROUTE_ID/DECODING/derived/NAME-DIGEST.parquet   one file per recipe that has been asked for
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from baton_assets.corpus.dependencies import recipe_digest
from baton_assets.corpus.integrity import intact_checksum, is_intact_decoding, store_table
from baton_assets.home.folder import Home
from baton_assets.home.versions import Pinned
from baton_assets.protocol.actions import label_actions, rule_inputs
from baton_assets.protocol.events import find_events
from baton_assets.protocol.grid import can_streams, grid_at
from baton_assets.protocol.quality import Assessment, assess
from baton_assets.protocol.relabelling import correct_actions, correct_events, without_overlaps
from baton_assets.protocol.resampling import grid_times
from baton_assets.protocol.statistics import statistics_table
from baton_assets.protocol.stretches import FLAGS, OVERRIDES, Stretch, find_stretches, stretch_table
from baton_assets.protocol.windows import Clock, action_windows, transition_windows
from baton_assets.recordings.drive_hashes import MOTION, motion_marks
from baton_assets.recordings.source import Decoded, Source
from baton_models.schema.channels import STREAMS
from baton_models.schema.recipe import Recipe
from baton_models.support.errors import BatonError
from baton_models.support.files import read_table, write_text


def is_written(file: Path) -> bool:
    """A power cut leaves the files of the last seconds in place, but empty."""
    return file.exists() and file.stat().st_size > 0


class Facts(BaseModel):
    decoded: Decoded


@dataclass
class DecodedRoute:
    """Derive only inside `home.writing()`, after checking that the route's folder is still there."""

    home: Home
    pinned: Pinned
    recipe: Recipe
    _tables: dict[str, pl.DataFrame] = field(default_factory=dict, init=False)

    @property
    def route_id(self) -> str:
        return self.pinned.route_id

    @cached_property
    def path(self) -> Path:
        return self.home.route(self.route_id) / self.pinned.decoding

    @cached_property
    def facts(self) -> Facts:
        return Facts.model_validate_json((self.path / "facts.json").read_bytes())

    @property
    def source(self) -> Source:
        """Where its recordings lay when they were last decoded."""
        return Source.model_validate_json((self.path / "source.json").read_bytes())

    def require_intact(self) -> None:
        if not is_intact_decoding(self.path):
            raise BatonError(f"a file in {self.path} has changed since it was decoded: restore it from a backup")

    @cached_property
    def streams(self) -> dict[str, pl.DataFrame]:
        self.require_intact()
        streams = {name: read_table(self.path / f"{name}.parquet") for name in STREAMS}
        return streams | {"vehicle_dynamics": self._own_rows(streams["vehicle_dynamics"])}

    def _own_rows(self, vehicle: pl.DataFrame) -> pl.DataFrame:
        corrections = self.pinned.corrections
        return without_overlaps(vehicle, corrections, self.recorded_origin_s) if corrections else vehicle

    @cached_property
    def stretches(self) -> list[Stretch]:
        if "streams" in vars(self):
            return find_stretches(self.streams["vehicle_dynamics"], self.recipe.signals)
        self.require_intact()
        vehicle = read_table(self.path / "vehicle_dynamics.parquet", ["time_s", *FLAGS, *OVERRIDES])
        return find_stretches(self._own_rows(vehicle), self.recipe.signals)

    def marks(self) -> tuple[str, ...]:
        """Of the rows that it gives to a version."""
        if not any(fix.what == "overlap" for fix in self.pinned.corrections):
            return self.facts.decoded.marks
        rows = self._own_rows(read_table(self.file("vehicle_dynamics"), ["time_s", *MOTION]))
        return motion_marks(rows["time_s"].to_numpy(), {name: rows[name].to_numpy() for name in MOTION})

    def _derived(self, name: str, suffix: str) -> Path:
        return self.path / f"derived/{name}-{recipe_digest(name, self.recipe, self.pinned.corrections)}{suffix}"

    def quality(self) -> Assessment:
        file = self._derived("quality", ".json")
        if not is_written(file):
            decoded, rules = self.facts.decoded, self.recipe.quality
            assessment = assess(self.streams, self.stretches, decoded.vehicle_model, rules, decoded.bad_values)
            if any(fix.what == "drop_route" for fix in self.pinned.corrections):
                assessment.faults.append("dropped by an erratum")
            write_text(file, assessment.model_dump_json())
        return Assessment.model_validate_json(file.read_bytes())

    def has(self, name: str) -> bool:
        return name not in _BUILDERS or bool(intact_checksum(self._derived(name, ".parquet")))

    def file(self, name: str) -> Path:
        """The table's file, made now if it is missing or has been changed."""
        if name not in _BUILDERS:
            return self.path / f"{name}.parquet"
        file = self._derived(name, ".parquet")
        if not intact_checksum(file):
            self._tables[name] = _BUILDERS[name](self)
            store_table(file, self._tables[name])
        return file

    def table(self, name: str) -> pl.DataFrame:
        file = self.file(name)
        if name not in self._tables:
            self._tables[name] = read_table(file)
        return self._tables[name]

    @property
    def recorded_origin_s(self) -> float:
        """The recording's own clock at time_s = 0. Errata are on that clock, so that they fit every decoding."""
        return self.facts.decoded.origin_s + self.facts.decoded.shift_s

    @property
    def clock(self) -> Clock:
        return Clock(self.route_id, self.facts.decoded.origin_s)


def _grid(route: DecodedRoute) -> pl.DataFrame:
    streams = route.streams | can_streams(route.path, route.recipe)
    return grid_at(streams, grid_times(route.table("stretches"), route.recipe.signals), route.recipe)


def _events(route: DecodedRoute) -> pl.DataFrame:
    rules, corrections = route.recipe.events, route.pinned.corrections
    events = find_events(route.route_id, route.stretches, rules)
    return correct_events(route.route_id, events, route.stretches, corrections, route.recorded_origin_s, rules)


def _actions(route: DecodedRoute) -> pl.DataFrame:
    inputs = rule_inputs(route.streams, route.table("stretches"), route.recipe.signals)
    actions = label_actions(route.route_id, inputs, route.recipe)
    return correct_actions(actions, route.pinned.corrections, route.recorded_origin_s)


def _transition_windows(route: DecodedRoute) -> pl.DataFrame:
    return transition_windows(route.clock, route.stretches, route.table("events"), route.recipe)


def _action_windows(route: DecodedRoute) -> pl.DataFrame:
    return action_windows(route.clock, route.stretches, route.table("actions"), route.recipe.windows)


def _statistics(route: DecodedRoute) -> pl.DataFrame:
    windows = route.table("transition_windows")
    return statistics_table(route.table("grid"), route.table("stretches"), windows, route.recipe)


_BUILDERS: dict[str, Callable[[DecodedRoute], pl.DataFrame]] = {
    "stretches": lambda route: stretch_table(route.stretches, route.recipe.signals),
    "grid": _grid,
    "events": _events,
    "actions": _actions,
    "transition_windows": _transition_windows,
    "action_windows": _action_windows,
    "statistics": _statistics,
}
