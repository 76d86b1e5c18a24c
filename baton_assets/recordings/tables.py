"""The private tables of a decoded route. None of them enters any tier."""

import polars as pl

from baton_models.schema.channels import STREAMS
from baton_models.tables import TABLES, Column, Table

_TIME = Column("time_s", pl.Float64, "time on the route's clock", "s")

GPS = Table(
    "gps",
    "positions with a fix",
    (
        _TIME,
        Column("latitude", pl.Float64, "WGS 84 latitude", "°", bounds=(-90, 90)),
        Column("longitude", pl.Float64, "WGS 84 longitude", "°", bounds=(-180, 180)),
        Column("speed", pl.Float32, "speed over ground", "m/s", True),
        Column("bearing_deg", pl.Float32, "heading, clockwise from north", "°", True),
        Column("unix_s", pl.Float64, "the receiver's time since 1970", "s", True),
    ),
)

FRAME_TIMES = Table(
    "frame_times",
    "when each video frame was taken; empty for a bundle, whose videos start at time 0",
    (
        Column("role", pl.String, "the video file's role", values=("qcamera", "fcamera", "ecamera", "dcamera")),
        Column("segment", pl.Int32, "the video file's segment"),
        Column("frame", pl.Int32, "the frame's place in that file, from 0"),
        _TIME,
    ),
)

CAN = Table(
    "can",
    "decoded CAN, a row for each segment, bus and message; the `can_signals` view spreads it to a row a value",
    (
        Column("bus", pl.Int16, "the bus; 128 and up are echoes of what the device sent"),
        Column("address", pl.Int64, "the message's identifier"),
        Column("message", pl.String, "the message's name in its DBC"),
        Column("times", pl.List(pl.Float64), "each frame's time on the route's clock", "s"),
        Column("signals", pl.List(pl.String), "the names of its signals"),
        Column("values", pl.List(pl.List(pl.Float64)), "for each signal, its value in each frame; NaN if not in it"),
        Column("bad_checksums", pl.List(pl.Int32), "the frames, from 0, whose checksum is wrong"),
        Column("bad_counters", pl.List(pl.Int32), "the frames, from 0, whose counter doesn't follow the last one"),
    ),
)

ROUTE_TABLES: dict[str, Table] = {
    table.name: table for table in (*(TABLES[name] for name in (*STREAMS, "forecast")), GPS, FRAME_TIMES, CAN)
}
"""What decoding writes for every route, with no rows where the source has none."""
