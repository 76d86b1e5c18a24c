"""CSV files as people save them: any separator, encoding and letter case, with title rows and empty rows."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import charset_normalizer
import polars as pl

from baton_models.support.errors import BatonError

HEADER_WITHIN_LINES = 100
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "none", "null", "\\n"]
_EXPONENT = r"([eE][+-]?\d+)?"
_WITH_POINT = rf"(?i)^[+-]?((\d+|[1-9]\d{{0,2}}([, ']\d{{3}})+)(\.\d*)?{_EXPONENT}|\.\d+{_EXPONENT}|inf(inity)?)$"
_WITH_COMMA = rf"(?i)^[+-]?((\d+|[1-9]\d{{0,2}}([. ']\d{{3}})+)(,\d*)?{_EXPONENT}|,\d+{_EXPONENT}|inf(inity)?)$"


class SheetError(BatonError):
    """A CSV file can't be read. The message names the file and the cause."""


def column_key(name: str) -> str:
    """What two spellings of one column name share: `Window ID`, `window-id` and `window_id`."""
    return re.sub(r"[\W_]+", "", name).casefold()


def read_sheet(
    source: Path | BinaryIO,
    wanted: Sequence[str],
    optional: Sequence[str] = (),
    name: str | None = None,
    others: bool = False,
) -> pl.DataFrame:
    """The `wanted` columns and those of `optional` that are there, as stripped text; an empty cell is null.

    `name` is what an error calls the file. With `others`, its other columns come too: under their own names,
    or as `column N` where a name is empty or taken.
    """
    name = name or str(source if isinstance(source, Path) else getattr(source, "name", "the file"))
    try:
        data = source.read_bytes() if isinstance(source, Path) else source.read()
    except OSError as error:
        raise SheetError(f"{name}: {error.strerror or error}") from error
    if data.startswith(b"version https://git-lfs"):
        raise SheetError(f"{name}: it is a Git LFS pointer, and not the file itself; run `git lfs pull`")
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
    text = next((one for one in readings if one.encoding == "utf_8" and b"\0" not in data), readings.best())
    if text is None or data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SheetError(f"{name}: not a text file; save it as CSV")
    # A StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(str(text).encode()), "utf-8")
    separator, header = _find_header(lines, wanted, name)
    places = _places(header, [*wanted, *optional], name)
    if others:
        for at in sorted(set(range(len(header))) - set(places.values())):
            own = header[at].strip()
            places[own if own and own not in places else f"column {at + 1}"] = at
    cells = _cells(lines, separator, len(header), places, name)
    sheet = cells.select(pl.all().str.strip_chars().replace("", None))
    is_empty = pl.all_horizontal(pl.all().is_null())
    repeats_header = pl.all_horizontal(pl.col(to).eq_missing(header[at].strip() or None) for to, at in places.items())
    return sheet.filter(~is_empty & ~repeats_header)


def shows_decimal_comma(sheet: pl.DataFrame) -> bool:
    """Some cell, such as 0,25, can be read in no other way."""
    return any((column.str.contains(_WITH_COMMA) & ~column.str.contains(_WITH_POINT)).any() for column in sheet)


def numbers(column: pl.Series, name: str, decimal_comma: bool = False) -> pl.Series:
    """A text column of the file `name` as Float64, whether it has decimal points or decimal commas.

    `decimal_comma` is what the rest of the file shows; it settles a column of cells like 1,250.
    """
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count() and not decimal_comma:
        return plain
    text = _tidied(column)
    has_point, has_comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    as_point = text.str.replace_all("[, ']", "").cast(pl.Float64, strict=False)
    is_settled = decimal_comma and has_comma.all()
    if has_point.all() and has_comma.all() and not is_settled and text.str.contains(",").any():
        raise _bad_cell(column, text.str.contains(","), name, "may have a decimal or a thousands comma; use points")
    if has_point.all() and not is_settled:
        return as_point
    if has_comma.all():
        return text.str.replace_all("[. ']", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    if (has_point | has_comma).all():
        raise _bad_cell(column, ~has_point, name, "has a decimal comma, and other rows a decimal point")
    raise _bad_cell(column, ~has_point & ~has_comma, name, "is not a number")


def is_unreadable(column: pl.Series) -> pl.Series:
    """Which cells of a text column hold neither a number, however it is written, nor a word for "missing"."""
    text = _tidied(column)
    is_number = text.str.contains(_WITH_POINT) | text.str.contains(_WITH_COMMA)
    return ~is_number.fill_null(True)


def _tidied(column: pl.Series) -> pl.Series:
    text = column.str.replace_all("−", "-").str.replace_all(r"[\s’]", " ").str.strip_chars_start("'")
    return text.set(text.str.to_lowercase().is_in(_MISSING), None)


def _bad_cell(column: pl.Series, is_bad: pl.Series, name: str, cause: str) -> SheetError:
    row = is_bad.arg_true()[0]
    return SheetError(f"{name}: {column.name} in data row {row + 1}: {column[row][:40]!r} {cause}")


def _find_header(lines: TextIO, wanted: Sequence[str], name: str) -> tuple[str, list[str]]:
    missing = list(wanted)
    for _ in range(HEADER_WITHIN_LINES):
        line = lines.readline(2**16)
        if not any(column_key(column) in column_key(line) for column in wanted):
            continue
        try:
            separator = csv.Sniffer().sniff(line.replace('"', "").replace("'", ""), ",;\t|").delimiter
        except csv.Error:
            separator = ","  # A single column has none to find.
        header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        keys = set(map(column_key, header))
        missing = min(missing, [column for column in wanted if column_key(column) not in keys], key=len)
        if not missing:
            return separator, header
    raise SheetError(f"{name}: no header row names the column {', '.join(missing)}")


def _places(header: list[str], columns: list[str], name: str) -> dict[str, int]:
    keys = [column_key(cell) for cell in header]
    for column in columns:
        if keys.count(column_key(column)) > 1:
            raise SheetError(f"{name}: the header names the column {column} twice")
    return {column: keys.index(column_key(column)) for column in columns if column_key(column) in keys}


def _cells(body: TextIO, separator: str, width: int, places: dict[str, int], name: str) -> pl.DataFrame:
    """Only the columns at `places` are kept, a batch of rows at a time, so that a wide file costs no memory."""
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    batches = [pl.DataFrame(schema=dict.fromkeys(places, pl.String))]
    try:
        while rows := [_fitted(row, width) for row in islice(reader, 10_000)]:
            columns = {column: [row[place] for row in rows] for column, place in places.items()}
            batches.append(pl.DataFrame(columns, schema=batches[0].schema))
    except csv.Error as error:
        cause = str(error).replace("unexpected end of data", "a quote is opened and never closed")
        raise SheetError(f"{name}: data row {reader.line_num}: {cause}") from error
    return pl.concat(batches, rechunk=True)


def _fitted(row: list[str], width: int) -> list[str]:
    if len(row) > width and any(cell.strip() for cell in row[width:]):
        raise csv.Error(f"{len(row)} cells under {width} column names; an unquoted decimal comma does that")
    return row if len(row) >= width else row + [""] * (width - len(row))
