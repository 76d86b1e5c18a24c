"""Reading the authors' tables. Every cell stays text, so that an export can give it back as it came."""

import json
from pathlib import Path

import polars as pl

from baton_assets.protocol import authors_layout
from baton_assets.support.verification import verify
from baton_models.schema.recipe import Recipe
from baton_models.support.checksums import CHECKSUMS
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import sha256
from baton_models.support.sheets import SheetError, column_key, numbers, read_sheet, shows_decimal_comma
from baton_models.tables import ACTIONS, PARTS, SCHEMES

MAX_BYTES = 2 << 30
Published = dict[str, pl.DataFrame]
"""By their file's name. A split's file has the columns route_id and part."""

_NUMBERS = (
    *authors_layout.TIMES,
    *("duration_sec", "pre_context_sec", "post_context_sec", "input_window_sec", "horizon_sec"),
    *("adas_frac_or", "vego", "aego", "steer_deg"),
)
_ACTIONS = {column_key(action): action for action in ACTIONS}
_FLAGS = {"true": "1", "false": "0", **{f"{flag}{end}": flag for flag in "01" for end in ("", ".0", ",0")}}


def as_action(column: str) -> pl.Expr:
    return pl.col(column).str.to_lowercase().str.replace_all(r"[\W_]", "").replace_strict(_ACTIONS, default=None)


def as_flag(column: str) -> pl.Expr:
    return pl.col(column).str.to_lowercase().replace_strict(_FLAGS, default=None) == "1"


def read_published(folder: Path, recipe: Recipe) -> Published:
    """The files that are there. All of them are checked before any is used."""
    sheets, files = authors_layout.readable_sheets(recipe), table_files(folder, recipe)
    faults = verify(folder).faults if (folder / CHECKSUMS).exists() else []
    if changed := [name for what, name in faults if what == "changed" and folder / name in files.values()]:
        raise BatonError(f"{folder}: {CHECKSUMS} does not match {', '.join(changed)}; if you meant that, delete it")
    published = {
        name: _read_csv(file, sheets[name]) if name in sheets else read_split(file) for name, file in files.items()
    }
    listed = published[authors_layout.ROUTES]["route_id"]
    _refuse(files[authors_layout.ROUTES], listed, listed.is_duplicated(), "is listed twice")
    for name, rows in published.items():
        _refuse(files[name], rows["route_id"], ~rows["route_id"].is_in(listed.implode()), "is not in routes.csv")
    return published


def read_routes(folder: Path, recipe: Recipe) -> pl.DataFrame:
    """routes.csv alone, once it is clear that the folder holds the tables."""
    file = table_files(folder, recipe)[authors_layout.ROUTES]
    return _read_csv(file, authors_layout.sheets(recipe)[authors_layout.ROUTES])


def is_benchmark_v2(folder: Path) -> bool:
    """Whether these are the very tables that the paper's figures come from."""
    known = authors_layout.BENCHMARK_V2
    return all((folder / name).is_file() and sha256(folder / name) == known[name] for name in known)


def table_files(folder: Path, recipe: Recipe) -> dict[str, Path]:
    """By Baton's name for it, each file that adoption reads."""
    found = {file.name.lower(): file for file in sorted(folder.iterdir()) if file.is_file()}
    if authors_layout.TEMPORAL_SPLIT in found:
        found[authors_layout.split_file("within_driver")] = found[authors_layout.TEMPORAL_SPLIT]
    names = [*authors_layout.readable_sheets(recipe), *map(authors_layout.split_file, SCHEMES)]
    files = {name: found[name] for name in names if name in found}
    if authors_layout.ROUTES not in files or not any(name.startswith("task") for name in files):
        raise UsageError(f"{folder} does not hold the authors' tables: they are routes.csv and task*_samples*.csv")
    for file in files.values():
        if (size := file.stat().st_size) > MAX_BYTES:
            raise BatonError(f"{file}: refused: it is over the limit of {MAX_BYTES >> 30} GiB")
        if size < 1024 and file.read_bytes().startswith(b"version https://git-lfs"):
            raise BatonError(f"{file}: it is a Git LFS pointer, and not the file itself; run `git lfs pull`")
    return files


def _read_csv(file: Path, sheet: authors_layout.Sheet) -> pl.DataFrame:
    columns = (*sheet.columns, *sheet.optional)
    rows = read_sheet(file, sheet.needed, [column for column in columns if column not in sheet.needed])
    rows = rows.select(column for column in columns if column in rows.columns)
    numeric = [column for column in _NUMBERS if column in rows.columns]
    with_comma = shows_decimal_comma(rows.select(numeric))
    for column in numeric:
        if with_comma or rows[column].cast(pl.Float64, strict=False).null_count() > rows[column].null_count():
            rows = rows.with_columns(numbers(rows[column], str(file), with_comma).cast(pl.String))
    for column in sheet.needed:
        _refuse(file, rows[column], rows[column].is_null(), "is empty")
        if column in numeric:
            _refuse(file, rows[column], ~rows[column].cast(pl.Float64).is_finite(), "is no time")
        elif column == "action_label" or (column == "label" and "horizon_sec" not in sheet.columns):
            unknown = rows.select(as_action(column)).to_series().is_null()
            _refuse(file, rows[column], unknown, f"is not one of {', '.join(ACTIONS)}")
        elif column != "route_id":
            _refuse(file, rows[column], rows.select(as_flag(column)).to_series().is_null(), "is neither 0 nor 1")
    return rows


def read_split(file: Path) -> pl.DataFrame:
    try:
        lists = json.loads(file.read_bytes())
        parts = {part: lists[f"{part}_routes"] for part in PARTS}
    except (ValueError, RecursionError, LookupError, TypeError):
        parts = {}
    if not parts or not all(
        isinstance(ids, list) and all(isinstance(one, str) for one in ids) for ids in parts.values()
    ):
        raise SheetError(f"{file}: it must be JSON with the lists of text train_routes, val_routes and test_routes")
    rows = [(route_id.strip(), part) for part, route_ids in parts.items() for route_id in route_ids]
    return pl.DataFrame(rows, {"route_id": pl.String, "part": pl.String}, orient="row")


def _refuse(file: Path, column: pl.Series, is_bad: pl.Series, cause: str) -> None:
    if is_bad.any():
        row = is_bad.arg_true()[0]
        value = "" if column[row] is None else f" {column[row][:120]!r}"
        raise SheetError(f"{file}: {column.name}{value} in data row {row + 1} {cause}")
