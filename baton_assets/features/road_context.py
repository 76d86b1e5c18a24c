"""Road context from GPS fixes and a map. A row uses only the fixes up to its stamp, and holds no place or heading."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from baton_assets.features.road_map import WGS84, RoadMap
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.store.feature_tables import MAX_INTERSECTION_M, ROAD, ROAD_TYPES, STEP_S
from baton_models.support.extras import needs_extra

with needs_extra("media"):
    import shapely

ROWS_VERSION = 1
RADIUS_M = 300
MAX_OFF_ROAD_M = 30
MAX_GAP_S = 2.5
STOPPED_SPEED = 0.5
COURSE_SPEED = 1.5
"""Below this (m/s) a receiver's course is noise, and the last one stands."""
_SIGMA_M, _SIGMA_DEG = 8, 25
_CHANGE_COST, _JUMP_COST, _SERVICE_COST = 0.3, 4, 0.5
_BLOCK = 512
_MAP_COLUMNS = ROAD.schema.names()[1:11]


def _wrap(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180


def course(gps: pl.DataFrame) -> pl.DataFrame:
    """The latest fix of each half second, with its heading and the columns that need no map."""
    fixes = (
        gps.with_columns(stamp=((pl.col("time_s") - TOLERANCE_S) / STEP_S).ceil() * STEP_S + 0.0)
        .sort("time_s", maintain_order=True)
        .unique("stamp", keep="last", maintain_order=True)
    )
    time_s, lon, lat = (fixes[name].to_numpy() for name in ("time_s", "longitude", "latitude"))
    before = np.maximum(np.arange(len(fixes)) - 1, 0)
    elapsed = np.diff(time_s, prepend=np.nan)
    elapsed[elapsed > MAX_GAP_S] = np.nan
    azimuth, _, moved_m = WGS84.inv(lon[before], lat[before], lon, lat)
    run = np.cumsum(np.isnan(elapsed))
    speed = pl.col("speed").fill_nan(None).fill_null(pl.Series(moved_m / elapsed, nan_to_null=True))
    bearing = pl.col("bearing_deg").fill_nan(None).fill_null(pl.Series(azimuth + 0 * elapsed, nan_to_null=True))
    moving, stopped = pl.col("gps_speed") >= COURSE_SPEED, pl.col("gps_speed") < STOPPED_SPEED
    turned = (180 - pl.col("heading").diff()) % 360 - 180
    rolling = ~stopped.fill_null(False) | pl.col("elapsed").is_null()
    stopped_since = pl.when(rolling).then("time_s").forward_fill()
    return (
        fixes.with_columns(elapsed=pl.Series(elapsed, nan_to_null=True), run=run, gps_speed=speed, heading=bearing)
        .with_columns(gps_speed=pl.when(pl.col("gps_speed").is_between(0, 150)).then("gps_speed"))
        .with_columns(heading=pl.when(moving).then("heading").forward_fill().over("run"))
        .with_columns(turn_rate=(turned / pl.col("elapsed")).clip(-360, 360))
        .with_columns(
            curvature=pl.when(moving).then(pl.col("turn_rate").radians() / pl.col("gps_speed")),
            time_stopped=pl.when(pl.col("gps_speed").is_not_null()).then(pl.col("time_s") - stopped_since),
        )
    )


def _near(tree: shapely.STRtree, shapes: np.ndarray, places: np.ndarray, radius_m: float) -> tuple[np.ndarray, ...]:
    """Pairs of a place and a shape that may be within the radius, and the shape in metres east and north of it."""
    sine = np.sin(np.radians(places[:, 1]))
    bend = 1 - WGS84.es * sine**2
    per_degree = np.radians(WGS84.a) * np.c_[np.sqrt((1 - sine**2) / bend), (1 - WGS84.es) / bend**1.5].clip(1e-9)
    reach = radius_m / per_degree
    place, shape = tree.query(shapely.box(*(places - reach).T, *(places + reach).T))
    return place, shape, (shapes[shape] - places[place, None]) * per_degree[place, None]


def _foot(local: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's length, how far along its line the place lies, and how far beside that line."""
    (x, y), (dx, dy) = local[:, 0].T, (local[:, 1] - local[:, 0]).T
    length = np.maximum(np.hypot(dx, dy), 1e-6)
    along = -(x * dx + y * dy) / length
    return length, along, np.sqrt(np.maximum(x * x + y * y - along * along, 0))


def _surroundings(roads: RoadMap, places: np.ndarray) -> np.ndarray:
    place, edge, local = _near(roads.edge_tree, roads.ends, places, RADIUS_M)
    length, along, beside = _foot(local)
    chord = np.sqrt(np.maximum(RADIUS_M**2 - beside**2, 0))
    inside_m = np.clip(along + chord, 0, length) - np.clip(along - chord, 0, length)
    density = np.bincount(place, inside_m, len(places)) * 1000 / (np.pi * RADIUS_M**2)
    on_ramp = (inside_m > 0) & (roads.ways["ramp"][roads.way[edge]] == 1)
    ramps = np.unique(np.c_[place[on_ramp], roads.way[edge[on_ramp]]], axis=0)[:, 0]
    place, _, local = _near(roads.crossing_tree, roads.crossings[:, None], places, RADIUS_M)
    crossings = place[np.hypot(*local[:, 0].T) <= RADIUS_M]
    counts = [np.bincount(found, minlength=len(places)) for found in (crossings, ramps)]
    # Rounded, since exact figures would be a fingerprint of the place.
    return np.c_[*counts, density.round()]


def _candidates(roads: RoadMap, places: np.ndarray, heading: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For each place, the edges near it, how badly each fits, and the map columns if it were the one."""
    place, edge, local = _near(roads.edge_tree, roads.ends, places, MAX_OFF_ROAD_M)
    length, along, beside = _foot(local)
    on = np.clip(along, 0, length)
    distance = np.hypot(beside, along - on)
    way = {name: values[roads.way[edge]] for name, values in roads.ways.items()}
    offset = _wrap(np.degrees(np.arctan2(*(local[:, 1] - local[:, 0]).T)) - heading[place])
    back = np.where(way["oneway"] == 0, np.abs(offset) > 90, way["oneway"] < 0).astype(int)
    offset = _wrap(offset + 180 * back)
    cost = (distance / _SIGMA_M) ** 2 / 2 + np.minimum(np.nan_to_num(offset / _SIGMA_DEG) ** 2 / 2, 8)
    cost += _SERVICE_COST * (way["type"] == ROAD_TYPES.index("service"))
    # Before the car has moved, its direction on a two-way road is unknown.
    aimless = np.isnan(offset) & (way["oneway"] == 0)
    ahead_m = np.minimum(np.where(back, on, length - on) + roads.beyond_m[edge, back], MAX_INTERSECTION_M)
    limit = np.where(aimless & (way["limit"][:, 0] != way["limit"][:, 1]), np.nan, np.choose(back, way["limit"].T))
    highway = way["type"] <= ROAD_TYPES.index("trunk")
    values = np.c_[
        way["type"], limit, way["lanes"], highway, way["ramp"], np.where(aimless, np.nan, ahead_m.round()), offset
    ]
    order = np.lexsort((edge, place))
    order = order[distance[order] <= MAX_OFF_ROAD_M]
    for own in np.split(order, np.searchsorted(place[order], np.arange(1, len(places)))):
        yield edge[own], cost[own], values[own]


def _match(roads: RoadMap, places: np.ndarray, heading: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """The forward pass of a hidden Markov matcher, which is never revised by later fixes."""
    rows = np.full((len(places), len(_MAP_COLUMNS)), np.nan)
    earlier, totals = np.empty(0, np.int64), np.empty(0)
    for start in range(0, len(places), _BLOCK):
        block = slice(start, start + _BLOCK)
        around = _surroundings(roads, places[block])
        for index, (edges, cost, values) in enumerate(_candidates(roads, places[block], heading[block]), start):
            if len(earlier) and len(edges) and not fresh[index]:
                touching = (roads.nodes[earlier][:, None, :, None] == roads.nodes[edges][:, None]).any(axis=(2, 3))
                move = np.where(
                    roads.way[earlier][:, None] == roads.way[edges], 0, np.where(touching, _CHANGE_COST, _JUMP_COST)
                )
                cost = cost + (totals[:, None] - totals.min() + move).min(axis=0)
            earlier, totals = edges, cost
            if len(edges):
                best = values[cost.argmin()]
                rows[index] = *best[:-1], *around[index - start], best[-1]
    return rows


def road_context(gps: pl.DataFrame, roads: RoadMap | None) -> tuple[np.ndarray, np.ndarray]:
    """The stamps and the rows of ROAD. Without a map, or off it, the map's columns are NaN."""
    fixes = course(gps)
    mapped = np.full((len(fixes), len(_MAP_COLUMNS)), np.nan)
    if roads is not None:
        places = fixes.select("longitude", "latitude").to_numpy(order="c")
        mapped = _match(roads, places, fixes["heading"].to_numpy(), fixes["elapsed"].is_null().to_numpy())
    return fixes["stamp"].to_numpy(), np.c_[mapped, fixes.select(ROAD.schema.names()[11:]).to_numpy()]
