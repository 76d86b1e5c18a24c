"""The drivable roads of a local OpenStreetMap extract, as straight edges between nodes."""

import re
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baton_models.store.feature_tables import MAX_INTERSECTION_M, ROAD_TYPES
from baton_models.support.errors import UsageError
from baton_models.support.extras import needs_extra

with needs_extra("media"):
    import osmium
    import pyproj
    import shapely

WGS84 = pyproj.Geod(ellps="WGS84")
_LINKS = tuple(f"{name}_link" for name in ROAD_TYPES[:5])
_DRIVABLE = (*ROAD_TYPES[:-1], *_LINKS, "unclassified", "living_street", "road")
_KMH_PER_MPH = 1.609344


@dataclass(frozen=True)
class RoadMap:
    ends: np.ndarray
    """(edges, 2, 2): longitude and latitude of each edge's first and second node."""
    nodes: np.ndarray
    """(edges, 2): the nodes' numbers."""
    way: np.ndarray
    """(edges,): the row of `ways` that an edge belongs to."""
    ways: dict[str, np.ndarray]
    """type, ramp, lanes, oneway (1 with the nodes' order, −1 against it) and limit, (ways, 2) by direction."""
    beyond_m: np.ndarray
    """(edges, 2): from an edge's end to the next intersection, with and against the nodes' order; NaN at a dead end."""
    crossings: np.ndarray
    """(intersections, 2): longitude and latitude."""
    edge_tree: shapely.STRtree
    crossing_tree: shapely.STRtree


def speed_limit(text: str | None) -> float:
    """In km/h; NaN for `none`, `signals`, a zone's name and the like."""
    found = re.fullmatch(r"(\d{1,3}(?:\.\d+)?)\s*(mph|km/h|kmh|kph)?", (text or "").strip().lower())
    limit = float(found[1]) * (_KMH_PER_MPH if found[2] == "mph" else 1) if found else np.nan
    return limit if 0 < limit <= 300 else np.nan


def _attributes(tags: osmium.osm.TagList) -> tuple[float, ...]:
    highway = tags["highway"]
    kind = highway.removesuffix("_link")
    implied = highway == "motorway" or tags.get("junction") == "roundabout"
    oneway = {"yes": 1, "true": 1, "1": 1, "-1": -1, "no": 0}.get(tags.get("oneway") or "", int(implied))
    lanes = tags.get("lanes") or ""
    return (
        ROAD_TYPES.index(kind if kind in ROAD_TYPES else "other"),
        highway in _LINKS,
        int(lanes) if re.fullmatch(r"[12]?[0-9]", lanes) else np.nan,
        oneway,
        *(speed_limit(tags.get(f"maxspeed:{side}") or tags.get("maxspeed")) for side in ("forward", "backward")),
    )


def _read(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """A row (way, node id, longitude, latitude) for each node of each drivable way, and the ways' attributes."""
    points, ways = array("d"), array("d")
    drivable = osmium.filter.TagFilter(*(("highway", name) for name in _DRIVABLE))
    # An absolute path, since libosmium would hand a name that looks like a URL to curl.
    file = file.resolve()
    # Nodes get a pass of their own, since an export from Overpass lists them after their ways.
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    with osmium.io.Reader(file, osmium.osm.NODE) as nodes:
        osmium.apply(nodes, locations)
    count = 0
    for way in osmium.FileProcessor(file, osmium.osm.WAY).with_filter(drivable).with_filter(locations):
        if isinstance(way, osmium.osm.Way) and way.tags.get("area") != "yes":
            for node in way.nodes:
                points.extend((count, node.ref, *((node.lon, node.lat) if node.location.valid() else (np.nan, np.nan))))
            ways.extend(_attributes(way.tags))
            count += 1
    return np.frombuffer(points).reshape(-1, 4), np.frombuffer(ways).reshape(-1, 6)


def _beyond(nodes: np.ndarray, length_m: np.ndarray) -> np.ndarray:
    """Follow each edge, both ways, through the nodes where only two edges meet. Each round doubles the stride."""
    # Step 2e runs along edge e and step 2e + 1 against it, so step ^ 1 is the way back.
    steps, starts, heads = np.arange(nodes.size), nodes.ravel(), nodes[:, ::-1].ravel()
    degree = np.bincount(starts)[heads]
    onward = np.where(degree == 2, np.bincount(starts, steps)[heads].astype(np.int64) - (steps ^ 1), steps)
    distance = np.where(degree == 2, length_m[onward // 2], 0)
    for _ in range(12):
        distance, onward = distance + distance[onward], onward[onward]
    dead_end = (degree[onward] == 1) & (distance < MAX_INTERSECTION_M)
    return np.where(dead_end, np.nan, distance).reshape(-1, 2)


def read_map(file: Path) -> RoadMap:
    """Read an `.osm.pbf` or `.osm` file."""
    try:
        points, ways = _read(file)
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{file} is no readable OpenStreetMap extract: {error}") from None
    pairs = np.stack([points[:-1], points[1:]], axis=1)
    located = ~np.isnan(pairs).any(axis=(1, 2)) & (pairs[:, 0, 1] != pairs[:, 1, 1])
    pairs = pairs[located & (pairs[:, 0, 0] == pairs[:, 1, 0])]
    if not len(pairs):
        raise UsageError(f"{file} holds no drivable road")
    way, ends = pairs[:, 0, 0].astype(np.int64), pairs[:, :, 2:].copy()
    _, first, nodes = np.unique(pairs[:, :, 1], return_index=True, return_inverse=True)
    length_m = WGS84.inv(*ends[:, 0].T, *ends[:, 1].T)[2]
    # Driveways and parking aisles make no intersection, except for a car that is on one.
    street = ways[way, 0] != ROAD_TYPES.index("service")
    beyond_m = _beyond(nodes, length_m)
    beyond_m[street] = _beyond(nodes[street], length_m[street])
    crossings = ends.reshape(-1, 2)[first[np.bincount(nodes[street].ravel(), minlength=len(first)) >= 3]]
    columns = dict(zip(("type", "ramp", "lanes", "oneway"), ways.T, strict=False)) | {"limit": ways[:, 4:]}
    trees = shapely.STRtree(shapely.linestrings(ends)), shapely.STRtree(shapely.points(crossings))
    return RoadMap(ends, nodes, way, columns, beyond_m, crossings, *trees)
