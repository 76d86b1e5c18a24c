"""Every stored table, each declared once. Writers, checks, views and the data dictionary derive from this."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import get_args

import polars as pl

from baton_models.schema.catalogue import Catalogue, catalogue_of
from baton_models.schema.channels import Channel
from baton_models.schema.recipe import Recipe
from baton_models.schema.tasks import TASKS, Kind, Trigger

KINDS: tuple[str, ...] = get_args(Kind)
TRIGGERS: tuple[str, ...] = get_args(Trigger)
TRANSITION_TASKS = tuple(name for name, task in TASKS.items() if task.event)
SUBTYPES = ("lateral", "longitudinal", "both")
SAMPLINGS = ("sampled", "continuous")
SCHEMES = ("cross_driver", "cross_vehicle", "random", "within_driver")
PARTS = ("train", "val", "test")
ACTIONS = ("Stopped", "LaneChange", "Turning", "Braking", "Accelerating", "CarFollowing", "Cruising")
RULES = ACTIONS[:-1]
STACKS = ("openpilot_steering", "openpilot_both", "stock", "never_assisted")
STATISTICS = ("mean", "std", "min", "max", "first", "last", "slope")
CAMERAS = ("road", "cabin")


@dataclass(frozen=True)
class Column:
    name: str
    dtype: type[pl.DataType] | pl.DataType
    meaning: str
    unit: str = ""
    nullable: bool = False
    bounds: tuple[float, float] | None = None
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    columns: tuple[Column, ...]

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.dtype for column in self.columns})

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The declared columns, in their order and types."""
        chosen = frame[self.schema.names()]
        # Casting costs time for each column, even where it changes nothing.
        return chosen if chosen.dtypes == self.schema.dtypes() else chosen.cast(self.schema)


def _channel(channel: Channel) -> Column:
    dtype = pl.Int8 if channel.discrete else pl.Float32
    return Column(channel.name, dtype, channel.meaning, channel.unit, True, (channel.low, channel.high))


def _seconds(name: str, meaning: str, nullable: bool = False) -> Column:
    return Column(name, pl.Float64, meaning, "s", nullable)


ROUTE_ID = Column("route_id", pl.String, "the route's pseudonym")
TIME = _seconds("time_s", "time on the route's clock")
_WINDOW = Column("window_id", pl.String, "the same in every version that holds the window")
_END = _seconds("end_s", "the window's end; its input holds nothing from this instant on")
_SUBTYPE = Column("subtype", pl.String, "which flags changed at the event", nullable=True, values=SUBTYPES)
_ONSET = _seconds("override_onset_s", "a takeover's first driver input; null if none was recorded", True)
_TRIGGER = Column(
    "trigger",
    pl.String,
    "what began a takeover: the driver's first input, or the system if there was none; null if that is unknown",
    nullable=True,
    values=TRIGGERS,
)
_RULES = tuple(Column(f"ml_{rule}", pl.Boolean, f"the {rule} rule holds, whatever its priority") for rule in RULES)


@lru_cache(64)
def tables_of(catalogue: Catalogue) -> dict[str, Table]:
    """The tables of a version with these channels and tasks."""
    streams = catalogue.streams
    tasks = tuple(name for name, task in catalogue.tasks.items() if task.event)
    tables = (
        *(
            Table(name, f"the {name} stream at its native rate", (TIME, *map(_channel, channels)))
            for name, channels in streams.items()
        ),
        Table(
            "stretches",
            "spans of vehicle rows with no gap, and where each lies in the grid",
            (
                _seconds("start_s", "its first vehicle row, t0"),
                _seconds("end_s", "its last vehicle row"),
                Column("first_point", pl.Int64, "the grid row at t0"),
                Column("points", pl.Int64, "its number of grid rows"),
            ),
        ),
        Table(
            "grid",
            "every channel at t0 + k/50, stretch after stretch; `stretches` gives each row's time",
            tuple(map(_channel, catalogue.channels)),
        ),
        Table(
            "events",
            "handovers and takeovers",
            (ROUTE_ID, TIME, Column("kind", pl.String, "who gets control", values=KINDS), _SUBTYPE, _ONSET, _TRIGGER),
        ),
        Table(
            "actions",
            "the driving action of each second",
            (ROUTE_ID, TIME, Column("action", pl.String, "the first rule that holds", values=ACTIONS), *_RULES),
        ),
        Table(
            "transition_windows",
            "the windows of the transition tasks",
            (
                _WINDOW,
                ROUTE_ID,
                Column("task", pl.String, "what is predicted", values=tasks),
                _seconds("horizon_s", "how far ahead an event counts"),
                Column("sampling", pl.String, "how the windows were chosen", values=SAMPLINGS),
                _END,
                Column("label", pl.Int8, "an event follows within the horizon", "0 or 1", bounds=(0, 1)),
                _seconds("event_s", "a positive's event, the nearest if there are several", True),
                _SUBTYPE,
                _ONSET,
            ),
        ),
        Table(
            "action_windows",
            "the windows of the action task",
            (
                _WINDOW,
                ROUTE_ID,
                _END,
                Column("label", pl.String, "the window's commonest action", values=ACTIONS),
                *_RULES,
            ),
        ),
        Table(
            "statistics",
            "window statistics of every channel, for each end of a sampled window",
            (
                _END,
                *(
                    Column(f"{name}_{statistic}", pl.Float32, f"{statistic} of {name}, ignoring nulls", nullable=True)
                    for name in catalogue.names
                    for statistic in STATISTICS
                ),
            ),
        ),
        Table(
            "routes",
            "a version's routes, and what each one covers",
            (
                ROUTE_ID,
                Column("contributor_id", pl.String, "the contributor's pseudonym"),
                Column("vehicle_model", pl.String, "opendbc's current name for the car", nullable=True),
                _seconds("duration_s", "the time that its stretches cover"),
                Column("stack", pl.String, "what assisted the driver", values=STACKS),
                Column("assisted_share", pl.Float64, "the share of its time that is active", bounds=(0, 1)),
                Column("handovers", pl.Int64, "its number of handovers"),
                Column("takeovers", pl.Int64, "its number of takeovers"),
                Column("software", pl.String, "the version of openpilot or its fork", nullable=True),
                Column("device_type", pl.String, "the kind of comma device", nullable=True),
                Column("unknown_flag", pl.String, "an engagement flag that the source never gives", nullable=True),
                *(Column(f"{name}_hz", pl.Float64, f"rate of {name}; null without it", "Hz", True) for name in streams),
                *(Column(f"has_{name}", pl.Boolean, f"it has {name} data") for name in ("gps", "can", "forecast")),
                *(Column(f"has_{camera}_video", pl.Boolean, f"it has {camera} video") for camera in CAMERAS),
            ),
        ),
        Table(
            "splits",
            "the part of each route under each scheme; a route that a scheme leaves out has no row",
            (
                Column("scheme", pl.String, "what is held out", values=SCHEMES),
                ROUTE_ID,
                Column("part", pl.String, "the route's part", values=PARTS),
            ),
        ),
        Table(
            "forecast",
            "openpilot's own forecast of a disengagement",
            (
                TIME,
                *(
                    Column(f"{name}_prob", pl.Float32, f"probability of {what} within 4 s", "", True, (0, 1))
                    for name, what in (("brake", "braking"), ("gas", "gas"), ("steer", "a steering override"))
                ),
            ),
        ),
    )
    return {table.name: table for table in tables}


TABLES = tables_of(catalogue_of(Recipe()))
"""With the protocol's channels and tasks."""
