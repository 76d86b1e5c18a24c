"""The scan that every release must pass. It reads the finished files, and trusts nothing about how they were made."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from baton_assets.corpus.pool import spread
from baton_assets.recordings.source import CAMERA_OF_ROLE
from baton_assets.recordings.tables import FRAME_TIMES
from baton_assets.release.forbidden import NEAR_DEG, Box, Forbidden
from baton_models import feature_tables
from baton_models.errors import BatonError
from baton_models.files import read_table
from baton_models.folder import ROUTE_TABLES, VersionFolder
from baton_models.tables import TABLES, Table

WALL_CLOCK_S = 1e9
"""No device stays on for thirty years, so a larger time is a date."""

_ID = r"(?P<route>r[0-9a-f]{16})"
_TEXT = re.compile(
    r"(sample/)?(version\.json|CHANGELOG\.md|CHECKSUMS\.sha256|(features/[^/]+/)?audit\.json)|(README|DATASHEET|DICTIONARY)\.md"
    r"|LICENSE|(release|daylight|croissant|\.zenodo)\.json|reproduce\.sh|constraints\.txt|results\.csv"
)
_TABLE = re.compile(
    rf"(sample/)?((?P<own>routes|splits)|(?P<table>{'|'.join(ROUTE_TABLES)}|features/(video_road|video_cabin|pose|road)(\.[^/]+)?)/{_ID})"
    r"\.parquet"
)
_VIDEO = re.compile(rf"video/{_ID}-((?P<role>{'|'.join(CAMERA_OF_ROLE)})-\d+\.mp4|frames\.parquet)")
_WRITERS = re.compile(r"(Polars( \(python\))?|parquet-cpp-arrow)( version [\w.-]+)?( \(build \w+\))?")
_MUXERS_OWN = {"major_brand", "minor_version", "compatible_brands", "encoder", "language", "handler_name", "vendor_id"}
_SHAPES = {
    "route_id": r"^r[0-9a-f]{16}$",
    "contributor_id": r"^c[0-9a-f]{16}$",
    "window_id": r"^r[0-9a-f]{16}-(action|[HTA][0-9.]+[sc])--?[0-9]+$",
}


class Blocked(BatonError):
    def __init__(self, findings: list[str]) -> None:
        more = [f"… and {len(findings) - 20} more"] if len(findings) > 20 else []
        advice = (
            "A published version never changes: put the cause right, or drop the route by `baton erratum`, "
            "and release a new version."
        )
        super().__init__(
            "\n  ".join(["the scan blocked it, and nothing was written:", *findings[:20], *more]) + f"\n{advice}"
        )


def scan(folder: Path, forbidden: Forbidden) -> list[str]:
    """Each thing that the tier forbids, as `FILE: what`."""
    names = [
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()
    ]
    members = set(VersionFolder(folder).routes()["route_id"])
    found = spread(partial(_scan_file, folder, forbidden, members), names, "scan", on="here")
    features = sorted(path.name for path in folder.glob("features/*"))
    named = [f"features/{name}: {what}" for name in features for what in forbidden.in_text(name, free=True)]
    return sorted({*named, *(finding for findings in found for finding in findings)})


def _scan_file(folder: Path, forbidden: Forbidden, members: set[str], name: str) -> list[str]:
    try:
        return [f"{name}: {what}" for what in _findings(folder / name, name, forbidden, members)]
    except (OSError, ValueError, pa.ArrowException, pl.exceptions.PolarsError, av.FFmpegError) as error:
        return [f"{name}: it can't be read as what its name says ({type(error).__name__})"]


def _findings(path: Path, name: str, forbidden: Forbidden, members: set[str]) -> Iterator[str]:
    match = _TABLE.fullmatch(name) or _VIDEO.fullmatch(name)
    if path.is_symlink() or not path.is_file() or not (match or _TEXT.fullmatch(name)):
        yield "a file that is not on the allow-list"
    elif match is None:
        yield from _in_document(path, name, forbidden)
    elif match["route"] and match["route"] not in members:
        yield "data of a route that the release does not hold"
    elif name.endswith(".mp4"):
        yield from _in_video(path, match["role"], forbidden)
    else:
        table = "frames" if match.re is _VIDEO else match["own"] or match["table"]
        yield from _in_table(path, table, forbidden, forbidden.boxes.get(match["route"]))


def _in_document(path: Path, name: str, forbidden: Forbidden) -> Iterator[str]:
    text = path.read_text(encoding="utf-8")
    if path.name == "version.json":
        info = json.loads(text)
        yield from forbidden.in_text(f"{info['name']} {info['parent'] or ''}", free=True)
    if path.name == "CHANGELOG.md":
        yield from forbidden.in_text("\n".join(re.findall("^Erratum: (.*)", text, re.MULTILINE)), free=True)
    yield from forbidden.in_text(text, weights="features/" in name)


def _in_table(path: Path, table: str, forbidden: Forbidden, box: Box | None) -> Iterator[str]:
    with path.open("rb") as file:
        footer = pq.ParquetFile(file)
        annotated = any(field.metadata for field in footer.schema_arrow) or footer.schema_arrow.metadata
        if annotated or set(footer.metadata.metadata or ()) - {b"ARROW:schema"}:
            yield "Parquet metadata, which could hold anything"
        if not _WRITERS.fullmatch(footer.metadata.created_by or ""):
            yield "Parquet metadata that names another writer"
    frame = read_table(path)
    declared = _declared(table, frame)
    if frame.schema != declared.schema:
        odd = sorted({column for column, _ in set(frame.schema.items()) ^ set(declared.schema.items())})
        yield f"columns that are not the declared ones ({', '.join(odd[:5])})"
        return
    for column in (column for column in declared.columns if column.dtype == pl.String):
        values = frame[column.name].drop_nulls()
        if column.name in _SHAPES:
            if not values.str.contains(_SHAPES[column.name]).all():
                yield f"{column.name} holds something other than a pseudonym"
        elif odd := sorted(set(values.unique()) - set(column.values)):
            yield from (f"{column.name} holds {what}" for what in forbidden.in_text("\n".join(odd), free=True))
    if forbidden.tier == "public":
        yield from (f"{column} holds a date: its clock is a wall clock" for column in _dated(frame, declared))
    if box and (columns := _positions(frame, box)):
        yield f"the route's coordinates, in {' and '.join(columns)}"


def _declared(table: str, frame: pl.DataFrame) -> Table:
    if table.startswith("features/"):
        return feature_tables.table(table.removeprefix("features/"), getattr(frame.schema.get("values"), "size", 1))
    return FRAME_TIMES if table == "frames" else TABLES[table]


def _dated(frame: pl.DataFrame, declared: Table) -> list[str]:
    times = {column.name: pl.col(column.name) for column in declared.columns if column.unit == "s"}
    if "window_id" in frame.columns:
        times["window_id"] = pl.col("window_id").str.extract(r"(\d+)$").cast(pl.Float64) / 1e6
    dated = frame.select(**{name: (time_s > WALL_CLOCK_S).any() for name, time_s in times.items()})
    return [column.name for column in dated if column.item()]


def _positions(frame: pl.DataFrame, box: Box) -> list[str]:
    """Columns that stay within the route's box: one for each axis, or one that spans an axis from end to end.

    Less than that happens by chance: gravity, 9.8, is also Hamburg's longitude.
    """
    floats = [column for column in frame if column.dtype.is_float() and column.count() >= 10]
    spans: dict[str, tuple[float, float]] = {column.name: (column.min(), column.max()) for column in floats}  # type: ignore[misc]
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


def _in_video(path: Path, role: str, forbidden: Forbidden) -> Iterator[str]:
    if CAMERA_OF_ROLE[role] == "cabin" and forbidden.tier != "restricted":
        yield "cabin video, which only the restricted tier may hold"
    with path.open("rb") as file, av.open(file, format="mp4") as container:
        if [stream.type for stream in container.streams] != ["video"]:
            yield "sound, or another track than one of pictures"
        for tags in (container.metadata, *(stream.metadata for stream in container.streams)):
            yield from (f"the metadata tag {key}" for key in tags.keys() - _MUXERS_OWN)
            yield from forbidden.in_text("\n".join(tags.values()))
