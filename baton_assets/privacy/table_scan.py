"""The scan of a release's Parquet files. Many files of one table are read at once, since each read has a fixed cost."""

import base64
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from baton_assets.privacy.allowed import RELEASED_FRAME_TIMES, released_feature, released_tables
from baton_assets.privacy.forbidden import NEAR_DEG, WALL_CLOCK_S, Box, Forbidden
from baton_models.schema.catalogue import Catalogue
from baton_models.store.feature_tables import feature_of
from baton_models.tables import Table

MIN_POSITIONS = 10
_SAMPLED_ROWS = 4
_WRITERS = re.compile(r"(Polars( \(python\))?|parquet-cpp-arrow)( version [\w.-]+)?( \(build \w+\))?")
_ARROW_SCHEMA = b"ARROW:schema"
_SHAPES = {
    "route_id": r"^r[0-9a-f]{16}$",
    "contributor_id": r"^c[0-9a-f]{16}$",
    "window_id": r"^r[0-9a-f]{16}-(action|[A-Z]+[0-9.]+[sc])--?[0-9]+$",
}


def in_tables(files: Sequence[Path], table: str, catalogue: Catalogue, forbidden: Forbidden) -> Iterator[str]:
    """What is forbidden in any of these files of one table. Files whose columns differ raise a PolarsError."""
    rows = []
    for file in files:
        with pa.OSFile(str(file)) as opened:
            # read_metadata would also index every column, in Python.
            (reader := pq.ParquetReader()).open(opened)
            footer = reader.metadata
        rows.append(footer.num_rows)
        notes = footer.metadata or {}
        if notes.keys() - {_ARROW_SCHEMA} or (notes and _is_annotated(notes[_ARROW_SCHEMA])):
            yield "Parquet metadata, which could hold anything"
        if not _WRITERS.fullmatch(footer.created_by or ""):
            yield "Parquet metadata that names another writer"
    frame = pl.scan_parquet(list(files), glob=False, hive_partitioning=False).collect()
    declared = _declared(table, frame, catalogue)
    if frame.schema != declared.schema:
        odd = sorted({column for column, _ in set(frame.schema.items()) ^ set(declared.schema.items())})
        yield f"columns that are not the declared ones ({', '.join(odd[:5])})"
        return
    yield from _in_strings(frame, declared, forbidden)
    if forbidden.tier == "public":
        yield from (
            f"{column} holds a date: its clock is a wall clock" for column in _dated(frame, declared, catalogue)
        )
        identifying = feature_of(declared.name).identifying if table.startswith("features/") else ()
        yield from (f"{column} could tell who or where" for column in identifying if frame[column].count())
    yield from _coordinates(frame, rows, [forbidden.boxes.get(file.name[:17]) for file in files])


@lru_cache(64)
def _is_annotated(arrow_schema: bytes) -> bool:
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(arrow_schema)))
    return bool(schema.metadata) or any(field.metadata for field in schema)


def _declared(table: str, frame: pl.DataFrame, catalogue: Catalogue) -> Table:
    if table.startswith("features/"):
        return released_feature(table.removeprefix("features/"), getattr(frame.schema.get("values"), "size", 1))
    return RELEASED_FRAME_TIMES if table == "frames" else released_tables(catalogue).get(table, Table(table, "", ()))


def _in_strings(frame: pl.DataFrame, declared: Table, forbidden: Forbidden) -> Iterator[str]:
    for column in (column for column in declared.columns if column.dtype == pl.String):
        values = frame[column.name].drop_nulls()
        if column.name in _SHAPES:
            if not values.str.contains(_SHAPES[column.name]).all():
                yield f"{column.name} holds something other than a pseudonym"
        elif odd := sorted(set(values.unique()) - set(column.values)):
            yield from (f"{column.name} holds {what}" for what in forbidden.in_text("\n".join(odd), free=True))


def _dated(frame: pl.DataFrame, declared: Table, catalogue: Catalogue) -> list[str]:
    dated = {column.name: pl.col(column.name) > WALL_CLOCK_S for column in declared.columns if column.unit == "s"}
    from_can = (channel.name for channel in catalogue.channels if channel.stream == "can" and channel.name in frame)
    dated |= {name: pl.col(name) > WALL_CLOCK_S for name in from_can}
    if "window_id" in frame.columns:
        # It ends in microseconds.
        dated["window_id"] = pl.col("window_id").str.contains(rf"-[0-9]{{{len(str(int(WALL_CLOCK_S * 1e6)))},}}$")
    return [column.name for column in frame.select(**dated) if column.any()]


def _coordinates(frame: pl.DataFrame, rows: Sequence[int], boxes: Sequence[Box | None]) -> Iterator[str]:
    """`rows` and `boxes` are those of each file in the frame."""
    floats = [column for column in frame if column.dtype.is_float() and column.count() >= MIN_POSITIONS]
    ends = np.cumsum(rows)
    files = [(end - size, size, box) for end, size, box in zip(ends, rows, boxes, strict=True) if size and box]
    if not (floats and files):
        return
    # A column with one value outside the box holds no coordinate, and a few rows show that for nearly all.
    picks = [start + size * step // _SAMPLED_ROWS for start, size, _ in files for step in range(_SAMPLED_ROWS)]
    sampled = pl.DataFrame(floats)[picks].to_numpy().reshape(len(files), _SAMPLED_ROWS, -1)
    for (start, size, box), seen in zip(files, sampled, strict=True):
        outside = [((seen < low - NEAR_DEG) | (seen > high + NEAR_DEG)).any(axis=0) for low, high in box]
        suspects = (floats[at].slice(start, size) for at in np.flatnonzero(~np.all(outside, axis=0)))
        spans = {one.name: (one.min(), one.max()) for one in suspects if one.count() >= MIN_POSITIONS}
        if columns := _positions(spans, box):  # type: ignore[arg-type]
            yield f"the route's coordinates, in {' and '.join(columns)}"


def _positions(spans: dict[str, tuple[float, float]], box: Box) -> list[str]:
    """Columns that stay within the route's box: one for each axis, or one that spans an axis from end to end.

    Less than that happens by chance: gravity, 9.8, is also Hamburg's longitude.
    """
    within: list[list[str]] = [[], []]
    for axis, (low, high) in enumerate(box):
        for name, (least, most) in spans.items():
            if low - NEAR_DEG <= least and most <= high + NEAR_DEG and not (least == most == round(most)):
                within[axis].append(name)
                if abs(least) > 1 and least <= low + NEAR_DEG and most >= high - NEAR_DEG and high - low > 2 * NEAR_DEG:
                    return [name]
    away_from_zero = all(min(abs(low), abs(high)) > 1 for low, high in box)
    pairs = ([one, other] for one in within[0] for other in within[1] if one != other)
    return next(pairs, []) if away_from_zero else []
